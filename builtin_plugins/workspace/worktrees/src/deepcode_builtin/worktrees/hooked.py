"""The worktrees that the user's WorktreeCreate hook makes, wherever it likes."""

import os
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import Context, DeepCodeError, hooks
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import project_folder, write_atomically

_ = translator(__file__)


async def create(ctx: Context, name: str) -> None:
    outcome = await hooks.fire(ctx, "WorktreeCreate", name=name)
    if outcome.decision == "deny":
        raise DeepCodeError(outcome.reason)
    if not os.path.isabs(said := str(outcome.output.get("worktreePath", ""))):
        return
    if not os.path.isdir(said) or ctx.project.is_relative_to(path := Path(said).resolve()):
        text = _("The WorktreeCreate hook printed {path}, which is no separate folder.")
        raise DeepCodeError(text.format(path=said[:200]))
    write_atomically(_records(ctx) / name, os.fsencode(path))


def find(ctx: Context, name: str) -> Path | None:
    with suppress(OSError):
        path = Path(os.fsdecode((_records(ctx) / name).read_bytes()))
        if path.is_dir() and path.resolve() == path:
            return path
    return None


def listed(ctx: Context) -> dict[str, Path]:
    names = (record.name for record in _records(ctx).glob("*"))
    return {name: path for name in names if (path := find(ctx, name))}


async def remove(ctx: Context, name: str, path: Path) -> None:
    """Tell the hooks of any worktree that may go. One of them may delete it."""
    await hooks.fire(ctx, "WorktreeRemove", worktree_path=str(path))
    if not path.exists():
        forget(ctx, name)


def forget(ctx: Context, name: str) -> None:
    (_records(ctx) / name).unlink(missing_ok=True)


def _records(ctx: Context) -> Path:
    """Outside the project, where the model could name any folder as a place to work in."""
    return project_folder(ctx.home, ctx.project) / "worktrees" / "v1"
