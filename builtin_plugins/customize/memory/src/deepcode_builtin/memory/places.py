"""Where instruction files may be. Looking costs a `stat` for each name."""

import os
from pathlib import Path

from deepcode_sdk import Context, Settings
from deepcode_sdk.text import short_path

# In the session's log: what the model's work has brought in, and the rules that wait for a path.
TOUCHED, WAITING = "memory.1:touched", "memory.1:waiting"
_NAMES = (
    "AGENTS.md",
    "CLAUDE.md",
    ".claude/CLAUDE.md",
    "DEEPCODE.md",
    ".deepcode/DEEPCODE.md",
    "CLAUDE.local.md",
    "DEEPCODE.local.md",
)
_RULES = (".claude/rules", ".deepcode/rules")


def user_files(settings: Settings) -> list[Path]:
    theirs = _existing(settings, Path.home(), (".claude/CLAUDE.md",))
    return theirs + _existing(settings, settings.home, ("AGENTS.md", "DEEPCODE.md"))


def files_in(settings: Settings, folder: Path) -> list[Path]:
    """Weakest first."""
    return _existing(settings, folder, _NAMES)


def has_instructions(settings: Settings, folder: Path) -> bool:
    return bool(_existing(settings, folder, _NAMES + _RULES))


def downwards(project: Path) -> list[Path]:
    return [*reversed(project.parents), project]


def any_rules(ctx: Context) -> bool:
    folders = Path.home(), *downwards(ctx.project)
    return os.path.lexists(ctx.home / "rules") or any(
        _existing(ctx.settings, folder, _RULES) for folder in folders
    )


def any_instructions(ctx: Context) -> bool:
    return bool(
        ctx.log.recall(TOUCHED)
        or user_files(ctx.settings)
        or any(files_in(ctx.settings, folder) for folder in downwards(ctx.project))
        or any_rules(ctx)
    )


def label(ctx: Context, path: Path) -> str:
    """A name that stays the same wherever the session's working directory is."""
    return short_path(path, ctx.project)


def _existing(settings: Settings, folder: Path, names: tuple[str, ...]) -> list[Path]:
    wanted = (name for name in names if settings["compat.claude"] or "claude" not in name.lower())
    return [folder / name for name in wanted if os.path.lexists(f"{folder}/{name}")]
