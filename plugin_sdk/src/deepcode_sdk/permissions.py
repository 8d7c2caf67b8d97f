"""What other plugins may ask of the user's permission rules, and how they review open calls."""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.declarations import Mode
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.values import Call, Verdict

__all__ = ["EFFECTS", "MODE", "Permissions", "Reviewer", "current_mode", "mode_before", "next_mode"]

MODE = "permissions.defaultMode"
"""The setting that holds the mode. Change it with `Configure`."""

EFFECTS = (
    "read-in-cwd",
    "read-out-cwd",
    "write-in-cwd",
    "write-out-cwd",
    "delete-in-cwd",
    "delete-out-cwd",
    "query-git-log",
    "mutate-git-log",
    "network",
    "mcp",
    "unknown",
)
"""The classes of effect. One that the model declares is passed on as `Effect("unknown", name)`."""


class Permissions(Protocol):
    """The rules of one session. Each answer takes the session's ancestors into account."""

    @property
    def mode(self) -> Mode:
        """The mode in force. A child that was given none of its own follows its parent's."""

    def readable(self, path: str | Path) -> bool:
        """Whether the model may see this absolute path with no further question: no `Read` rule
        denies it or asks for it, and `.deepcodeignore` does not hide it, at either end of a link.
        It does not say whether the path is in a working folder."""

    def folders(self) -> Sequence[Path]:
        """The working folders, links resolved: the project first, then the added ones."""

    def denied_paths(self, access: Literal["read", "write"]) -> Sequence[str]:
        """What deny rules cover, as absolute glob patterns in which `**` spans folders. A match
        covers all that is below it. `.deepcodeignore` is left out: builds need what it lists."""

    def domains(self, decision: Literal["allow", "deny"]) -> Sequence[str]:
        """The hosts of `WebFetch(domain:…)` rules, as `x.com` or `*.x.com`."""

    def matches(self, call: Call, rule: str) -> bool:
        """Whether the rule would catch the call as a deny rule: any part of a command line is
        enough, and so is one that cannot be understood. `ValueError` for a malformed rule."""

    def labels(self, call: Call) -> Sequence[str]:
        """The classes of the call's effects, and then its risks, as `install` or `destructive`."""

    def read_only(self, call: Call) -> bool:
        """Whether the call is known to change no file. It must have its `effects`."""

    def targets(self, call: Call) -> Sequence[Path]:
        """The absolute paths that the call is known to write or delete. It may change others."""

    def commands(self, line: str) -> Sequence[str] | None:
        """The simple commands in a command line, nested ones too, as allow rules see them: words
        joined by spaces, without quotes or wrappers such as `timeout`. An assignment that could
        change what runs stays in front of its command, and a redirect to a file is an item of its
        own, as `> out.txt`. `None` if the line cannot be understood."""

    def prefixes(self, line: str) -> Sequence[str]:
        """Short names, as `git push`, for the commands in a line that do more than look. There are
        none unless each has one that is fair to remember."""

    def grant(self, rules: Sequence[str], until: Literal["turn", "session"] = "session") -> None:
        """Add allow rules, here and in child sessions. `ValueError` for a malformed rule."""


class Reviewer(NamedTuple):
    """A contribution: it may settle a call that the rules leave open, in the user's place.

    It never sees a call that a deny rule, an ask rule, the mode or a protected path has decided.
    `review` gets the `ask` verdict, and returns a verdict, or `None` to leave the call to the
    reviewer of the next higher `rank`. A child's call comes to it once in each ancestor too.
    """

    name: str
    review: Callable[[Context, Call, Verdict], Awaitable[Verdict | None]]
    rank: int = 50


def current_mode(ctx: Context) -> Mode:
    """The session's permission mode."""
    if (mode := ctx.registry.find(Mode, name := ctx.settings[MODE] or "default")) is None:
        known = ", ".join(ctx.registry.all(Mode))
        raise DeepCodeError(f"There is no permission mode {name!r}. Choose from: {known}.")
    return mode


def next_mode(ctx: Context) -> str:
    """The mode that Shift+Tab leads to. One that asks nobody comes up only in a session that has
    been in it, so that a stray key cannot switch the questions off."""
    used = ctx.log.recall("modes", [])
    names = [
        m.name for m in ctx.registry.all(Mode).values() if m.otherwise == "ask" or m.name in used
    ]
    now = current_mode(ctx).name
    return names[(names.index(now) + 1) % len(names)] if now in names else names[0]


def mode_before(ctx: Context) -> str:
    """The mode that the session was in before this one: where leaving plan mode goes."""
    now = current_mode(ctx).name
    return str(next((name for name in ctx.log.recall("modes", []) if name != now), "default"))
