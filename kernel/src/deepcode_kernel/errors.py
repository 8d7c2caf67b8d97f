"""Errors whose message is meant for the user or the model, and is shown without a traceback."""

from typing import Literal

Outcome = Literal["done", "error", "limit", "denied", "max_turns", "bad_key", "cancelled"]
EXIT_CODES: dict[Outcome, int] = {
    "done": 0,
    "error": 1,
    "limit": 2,
    "denied": 3,
    "max_turns": 4,
    "bad_key": 5,
    "cancelled": 130,
}
FailureKind = Literal[
    "auth", "balance", "busy", "network", "stream", "reply", "overflow", "filter", "request"
]


class DeepCodeError(Exception):
    """Ends the turn or the command. Say what happened, where, and what to do next."""

    def __init__(self, message: str, outcome: Outcome = "error") -> None:
        super().__init__(message)
        self.outcome: Outcome = outcome


class ToolError(DeepCodeError):
    """Ends one tool call. The model gets the message as an error result."""


class ModelError(DeepCodeError):
    """A request to the model failed.

    `busy` is a 429 or 5xx, `stream` a reply that broke off, `reply` one that arrived but is of no
    use, `overflow` a full context window, `filter` moderation, and `request` any other refusal.
    """

    def __init__(
        self, message: str, kind: FailureKind, status: int = 0, retry_after: float | None = None
    ) -> None:
        super().__init__(message, "bad_key" if kind == "auth" else "error")
        self.kind: FailureKind = kind
        self.status, self.retry_after = status, retry_after


def describe(error: BaseException) -> str:
    """One line for any exception."""
    text = str(error) if isinstance(error, DeepCodeError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split()).removesuffix(":")
