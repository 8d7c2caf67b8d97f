"""The service that updates DeepCode itself. It may be absent: use `ctx.find(Updates)`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

__all__ = ["Offer", "Status", "Updates"]


class Offer(NamedTuple):
    """A version that can be installed. `notes` is Markdown from the release's page, and no
    signature covers it. `published` is an ISO 8601 time."""

    version: str
    tag: str
    channel: str
    mandatory: bool = False
    published: str = ""
    notes: str = ""


class Status(NamedTuple):
    """How far the update to `version` has come, from the running version `current`.

    It is `ready` when downloaded and verified, and `installed` when it has passed its trial and
    takes over as this process ends. `progress` is the share of the download. `problem` says why
    updates are `off`, or why the last attempt failed. `checked` is in seconds since 1970.
    """

    state: Literal["off", "current", "available", "downloading", "ready", "installing", "installed"]
    current: str
    version: str = ""
    mandatory: bool = False
    progress: float = 0
    problem: str = ""
    channel: str = "stable"
    installer: str = ""
    checked: float = 0


class Updates(Protocol):
    """All sessions of a process share one update. What fails raises `DeepCodeError`, and leaves
    the running version as it was."""

    def status(self) -> Status:
        """What is known now. It makes no request."""

    async def refresh(self) -> Status:
        """Do what the settings say is due: check, download, install on quitting. Never raises."""

    async def check(self) -> Status:
        """Ask for the releases now."""

    async def offers(self) -> Sequence[Offer]:
        """The versions of every channel, newest first, older ones included."""

    async def install(self, version: str = "") -> Status:
        """Download, verify and try out a version or tag; by default the channel's newest."""

    def relaunch(self, arguments: Sequence[str]) -> None:
        """When this process ends, start `deepcode` with these arguments in its place, as in
        `["--resume", session_id]`. Ending the process is left to the caller."""
