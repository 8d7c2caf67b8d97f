"""The service that knows what the agent did to the user's files, and can take it back.

    if checkpoints := ctx.find(Checkpoints):
        restored = await checkpoints.restore(checkpoints.point(message.id))

A *point* is a moment in the session: 0 is its start, and each call that changes something adds one.
A restore adds one too, and so can be undone. Sub-agents share their root session's checkpoints.
"""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from deepcode_kernel.values import Display

__all__ = ["Checkpoints", "FileChange", "Preview", "Restored", "Version"]


class FileChange(NamedTuple):
    """How a file, link or folder that the agent changed differs now from what it was at a point.

    `conflict` says why restoring it needs the user's consent, as when they have changed it too.
    `obstacle` says why it cannot be restored. Both are for the user, and empty if all is well.
    """

    path: Path
    kind: Literal["added", "modified", "deleted"]
    folder: bool = False
    conflict: str = ""
    obstacle: str = ""


class Preview(NamedTuple):
    """The changes since a point. `gaps` tell the user what checkpoints did not cover."""

    changes: Sequence[FileChange]
    gaps: Sequence[str]


class Restored(NamedTuple):
    """What a restore did. Restoring to `undo` takes it back. `report` tells the user all of it."""

    done: Sequence[FileChange]
    left: Sequence[FileChange]
    undo: int
    report: str


class Version(NamedTuple):
    """One change to a file: the one between `point` and `point + 1`. `turn` is the id of the
    user's message, and `tool` is `rewind` for a restore."""

    point: int
    turn: str
    tool: str
    time: float


class Checkpoints(Protocol):
    """What goes wrong is raised as a `DeepCodeError`."""

    def point(self, turn: str | None = None) -> int:
        """The point at which the user's message with this id was sent, or else the present one."""

    def touched(
        self, start: int = 0, end: int | None = None, restores: bool = True
    ) -> Sequence[Path]:
        """The files that calls, and `restores`, left changed between two points. It does not look
        at the disk."""

    def history(self, path: Path) -> Sequence[Version]:
        """The changes to a file, oldest first."""

    async def content(self, path: Path, point: int) -> bytes | None:
        """What restoring to a point would put in a file; `None` if it would not be a file."""

    async def sides(self, path: Path, point: int) -> tuple[bytes | None, bytes | None]:
        """What a file held just before and just after the `Version` at a point."""

    async def preview(self, point: int = 0) -> Preview:
        """What has changed since a point: by default, in the whole session."""

    async def show(
        self, point: int = 0, only: Collection[Path] | None = None, backwards: bool = False
    ) -> Display | None:
        """The same as a diff, or `backwards` as what a restore would do. `None` if it is empty."""

    async def restore(
        self, point: int, overwrite: Collection[Path] = (), only: Collection[Path] | None = None
    ) -> Restored:
        """Put back what the agent has changed since a point, and tell the model. It asks nothing:
        a file with a conflict stays as it is, unless it is in `overwrite`."""

    async def offer(self, point: int) -> Restored | None:
        """Show the user the diff and the conflicts, and restore as they say. `None` if they
        decline. With nobody there it is `restore`."""
