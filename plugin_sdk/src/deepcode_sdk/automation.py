"""What plugins need in a session that a program drives, with no person there."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from deepcode_kernel.context import Context
from deepcode_kernel.values import Call, Verdict

__all__ = ["Delegate", "Obligation", "delegate", "shortfall"]


class Delegate(NamedTuple):
    """A contribution: the program that answers in the user's place. Its front end offers it.

    `decide` gets each call that needs approval, with the `ask` verdict, and returns `allow` or
    `deny`. It also gets ExitPlanMode and AskUserQuestion. It answers the latter by allowing it
    with `arguments` that have `answers`: the text for each question, by the question's text.
    """

    name: str
    decide: Callable[[Context, Call, Verdict], Awaitable[Verdict]]


class Obligation(NamedTuple):
    """A contribution: work without which a run must not report success.

    `unmet` is asked after a turn that did not fail. It says what is left undone, or nothing.
    """

    name: str
    unmet: Callable[[Context], str]


def delegate(ctx: Context) -> Delegate | None:
    """The program that answers for this session and its children, if there is one."""
    return next(iter(ctx.lineage[-1].registry.all(Delegate).values()), None)


def shortfall(ctx: Context) -> str:
    """What the obligations say is left undone; empty if all are met."""
    return " ".join(
        filter(None, (each.unmet(ctx) for each in ctx.registry.all(Obligation).values()))
    )
