"""The services that the kernel itself relies on. A plugin provides each."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

from deepcode_kernel.declarations import SlashCommand
from deepcode_kernel.protocol import Delta
from deepcode_kernel.values import Call, Epoch, Message, Prompt, Reply, Request, Verdict


class Loop(Protocol):
    """Runs the agent."""

    async def turn(self, prompt: Prompt) -> str:
        """Work until the model has answered, and return the answer."""


class Commands(Protocol):
    """Tells a command from a message for the model."""

    def find(self, text: str) -> tuple[SlashCommand, str] | None:
        """The command that the user's `text` calls, and its arguments."""


class Store(Protocol):
    """Keeps one session's log, chosen by `settings.options`."""

    session_id: str
    folder: Path
    """For this session's own files. It may not exist yet."""
    saved: bool
    """Whether there is anything to resume."""

    def read(self) -> Iterable[Mapping[str, Any]]:
        """The records so far, oldest first."""

    def append(self, record: Mapping[str, Any]) -> None:
        """Add a record, so that it outlives the process."""

    def condense(self, records: Iterable[Mapping[str, Any]]) -> None:
        """From now on, `read` may give these in the place of all the records so far."""

    def sync(self) -> None:
        """Make the records so far outlive the machine."""


class Policy(Protocol):
    """The one source of permission: guards can only take it away."""

    def offers(self, tool: str) -> bool:
        """Whether the session has this tool at all."""

    async def judge(self, call: Call) -> Verdict:
        """Allow the call, deny it, or leave it to the user."""


class Approver(Protocol):
    """Puts a call to the user. With no approver, or nobody there, `ask` means deny."""

    async def approve(self, call: Call, verdict: Verdict) -> Verdict:
        """Return `allow` or `deny`."""


class ModelClient(Protocol):
    """Speaks one provider's wire protocol."""

    async def check(self) -> None:
        """Raise `ModelError` if no request could succeed, as with no key. Send nothing."""

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        """The wire form of a message. It must depend on nothing but the arguments."""

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        """Make one attempt. Raise `ModelError` if it fails; let errors of `on_delta` through."""


class StreamFilter(Protocol):
    """Stands between a streaming reply and the user."""

    def watch(self, show: Callable[[Delta], None]) -> Callable[[Delta | None], None]:
        """Return a function that gets each delta of one attempt and then `None`, and passes on to
        `show` what may be seen. It raises `ModelError` to give the attempt up."""
