"""A goal as it is kept in the session's log."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from attrs import Factory, asdict, define

from deepcode_builtin.goal import GOAL
from deepcode_sdk import Context, from_plain

Status = Literal["pending", "in_progress", "completed", "blocked"]


@define
class Step:
    """`note` is the evidence of a completed step, or why a blocked one is blocked. `point` is the
    checkpoint at which its status was set."""

    text: str
    status: Status = "pending"
    note: str = ""
    point: int = 0


@define
class Goal:
    """`start` is the checkpoint at which it was set, and `folder` is where its checks run.
    `failures` counts the verifications that failed, and `missing` is what the last one found."""

    id: str
    text: str
    start: int
    folder: str
    status: Literal["active", "met", "unmet", "cleared"] = "active"
    steps: list[Step] = Factory(list)
    criteria: list[str] = Factory(list)
    commands: list[str] = Factory(list)
    withdrawn: list[str] = Factory(list)
    failures: int = 0
    missing: list[str] = Factory(list)


@define
class Attempt:
    """What is counted on the way to one verification. `objections` has the audit's, one for each
    answer that it turned back."""

    objections: list[str] = Factory(list)
    reviewed: bool = False
    researched: bool = False
    idle: int = 0


def load(ctx: Context) -> Goal:
    goal: Goal = from_plain(ctx.lineage[-1].log.recall(GOAL), Goal)
    return goal


def save(ctx: Context, goal: Goal) -> None:
    ctx.log.remember(GOAL, asdict(goal))


def checks(ctx: Context, goal: Goal) -> list[str]:
    """The commands that must pass: the user's, then the plan's."""
    own = (str(line).strip() for line in ctx.lineage[-1].settings["goal.checks"])
    return list(dict.fromkeys([*filter(None, own), *goal.commands]))


@contextmanager
def attempt(ctx: Context) -> Iterator[Attempt]:
    """The running attempt, which is saved afterwards."""
    log = ctx.lineage[-1].log
    counts: Attempt = from_plain(log.recall(f"{GOAL}:attempt") or {}, Attempt)
    try:
        yield counts
    finally:
        log.remember(f"{GOAL}:attempt", asdict(counts))


def new_attempt(ctx: Context) -> None:
    ctx.log.remember(f"{GOAL}:attempt", None)


def progressed(ctx: Context) -> None:
    with attempt(ctx) as counts:
        counts.idle = 0
