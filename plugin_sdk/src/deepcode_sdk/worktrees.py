"""Moves a session into a git worktree of its own, and tells where a session works.

    async with ctx.spawn() as child:
        await child.ctx.get(Worktrees).enter()
        await child.run(task)
        left = await child.ctx.get(Worktrees).leave()

A session that closes while it is in a worktree leaves by itself.
"""

from pathlib import Path
from typing import NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.settings import Settings

__all__ = ["COPIES", "CURRENT", "Left", "Worktrees", "copies", "isolates_background", "workspace"]

CURRENT = "worktree"
"""The key of a session's worktree in its log: `name`, `path`, `branch` and `folder`."""

COPIES = "worktree.copies"
"""The key of what `copies` returns."""


class Left(NamedTuple):
    """What became of a worktree. `branch` is empty if nothing was changed, and `path` is `None` if
    the folder was removed. `files` were changed on the branch. `text` is for the model."""

    branch: str
    path: Path | None
    files: tuple[str, ...]
    text: str


class Worktrees(Protocol):
    """One session's way in and out. Both raise `DeepCodeError`, with the reason, if they cannot."""

    async def enter(self, name: str = "", base: str = "") -> str:
        """Move into the worktree of this name, made from `base` if it is new; by default a new
        one, from `worktree.baseRef`. Returns a report for the model."""

    async def leave(self, keep: bool | None = None) -> Left:
        """Commit any changes to the worktree's branch, and move back. `keep` is about the folder,
        which by default stays if anything was changed. No work is deleted either way."""

    async def uncommitted(self) -> list[str]:
        """The tracked files with changes that a new worktree would not have."""


def workspace(ctx: Context) -> Path:
    """The copy of the project that a session works on: in its worktree, or else `ctx.project`."""
    entered = next(filter(None, (each.log.recall(CURRENT) for each in ctx.lineage)), None)
    return Path(entered["folder"]) if entered else ctx.project


def copies(ctx: Context) -> list[str]:
    """The project's folder in each worktree that this session or its descendants have worked in."""
    return list(ctx.log.recall(COPIES, ()))


def isolates_background(settings: Settings) -> bool:
    """Whether `worktree.bgIsolation` gives each background agent a worktree."""
    return settings["worktree.bgIsolation"] in (True, "worktree")
