"""Brings in a sub-folder's instructions, and rules with `paths`, when a call first goes there."""

import os
from collections.abc import Iterator
from pathlib import Path

from deepcode_builtin.memory import places
from deepcode_sdk import Call, Context
from deepcode_sdk.files import VERSION_CONTROL
from deepcode_sdk.worktrees import copies, workspace

MAX_WORDS = 100
# What a dependency's authors wrote is not the user's instruction.
_FOREIGN = frozenset(("node_modules", "site-packages", *VERSION_CONTROL))
_SEPARATORS = str.maketrans(dict.fromkeys(";|&<>()=", " "))


def notice(ctx: Context, call: Call) -> None:
    known = list(ctx.log.recall(places.TOUCHED, ()))
    named = (_original(ctx, file) for file in _files(ctx, call))
    files = [file for file in named if file.is_relative_to(ctx.project)]
    entered = {*(file.parent for file in files), _original(ctx, ctx.cwd)}
    folders = (folder for each in sorted(entered) for folder in _way_to(ctx.project, each))
    touched = known + [
        str(folder)
        for folder in dict.fromkeys(folders)
        if str(folder) not in known and places.has_instructions(ctx.settings, folder)
    ]
    waiting = ctx.log.recall(places.WAITING) or {}
    if touched != known or (files and waiting):
        from deepcode_builtin.memory.rules import matches, rules_in

        for folder in touched[len(known) :]:
            waiting = waiting | {str(r.path): r.scope for r in rules_in(ctx, Path(folder))}
        touched += [
            rule
            for rule, (base, *patterns) in waiting.items()
            if rule not in known and any(matches(ctx, patterns, base, file) for file in files)
        ]
    if touched != known:
        ctx.log.remember(places.TOUCHED, touched)
        ctx.offer("memory", ())  # has the sections collected again before the next step


def _original(ctx: Context, path: Path) -> Path:
    """A worktree has the project's instructions, which must not be told a second time."""
    copy = next(filter(path.is_relative_to, [*map(Path, copies(ctx)), workspace(ctx)]), None)
    return ctx.project / path.relative_to(copy) if copy else path


def _files(ctx: Context, call: Call) -> Iterator[Path]:
    """The files that a call opens, or that a command names."""
    for effect in call.effects:
        if effect.kind in ("read", "write") and not os.path.isdir(effect.target):
            yield Path(os.path.normpath(effect.target))
        elif effect.kind == "execute":
            words = effect.target.translate(_SEPARATORS).split(None, MAX_WORDS)[:MAX_WORDS]
            cwd = ctx.cwd
            paths = (os.path.join(cwd, word.strip("\"'")) for word in words)
            yield from (Path(os.path.normpath(path)) for path in paths if os.path.isfile(path))


def _way_to(project: Path, folder: Path) -> Iterator[Path]:
    for name in folder.relative_to(project).parts if folder.is_relative_to(project) else ():
        if name in _FOREIGN:
            return
        yield (project := project / name)
