"""How full the model's context window is, and the service that makes room in it."""

from collections.abc import Awaitable, Callable
from typing import Literal, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.values import Message

__all__ = ["CompactionWatcher", "Compactor", "ContextWindow", "Fill", "Levels", "Trigger", "short"]

Trigger = Literal["manual", "auto"]


class Fill(NamedTuple):
    """The next request would take `used` tokens of `window`. A request may take up to `room`:
    the rest is kept for the reply."""

    used: int
    window: int
    room: int


class ContextWindow(Protocol):
    """Counts tokens: by the service's own figures where it has given them, and else by estimate."""

    def fill(self) -> Fill:
        """Takes microseconds however long the history is, so a status line may call it."""

    def tokens(self, message: Message) -> int:
        """What one message takes."""


class Levels(NamedTuple):
    """The tokens in use at which each kind of compaction is considered."""

    snip: int
    prune: int
    summary: int


class Compactor(Protocol):
    """Shortens the history. Each time is one rebase, whose reason starts with `compact`."""

    def levels(self) -> Levels | None:
        """`None` if automatic compaction is off."""

    async def summarise(
        self, start: int = 0, end: int | None = None, focus: str = ""
    ) -> tuple[Message, ...] | None:
        """Put a summary in the place of `log.messages[start:end]`, and return the new history.

        The user's own words, pinned messages and standing text stay. With no range, the newest
        steps stay too. Someone who is there may first edit the summary, or turn it down, which
        gives `None`. After a `DeepCodeError` the history is as it was.
        """


class CompactionWatcher(NamedTuple):
    """Is told of each summary, through `deepcode_contributions`.

    `before(ctx, trigger, focus)` may return more instructions for the summary, or raise
    `DeepCodeError` to block it. `after(ctx, trigger, summary)` runs once it is in the history, and
    before the next request.
    """

    name: str
    before: Callable[[Context, Trigger, str], Awaitable[str | None]] | None = None
    after: Callable[[Context, Trigger, str], Awaitable[None]] | None = None


def short(tokens: int) -> str:
    """A number of tokens for people: 812, 12.4k, 240k, 1M."""
    if tokens < 1_000:
        return str(tokens)
    value, unit = (tokens / 1e3, "k") if tokens < 999_500 else (tokens / 1e6, "M")
    return f"{value:.{0 if value >= 100 else 1}f}".removesuffix(".0") + unit
