"""Works out where to look for what a call changes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.checkpoints.ignoring import UNSEEN
from deepcode_builtin.checkpoints.journal import Gap
from deepcode_sdk import Call, Context
from deepcode_sdk.permissions import Permissions

# How long a call may be kept waiting for files to be copied.
COPY_SECONDS, DESTRUCTIVE_COPY_SECONDS = 5, 60
_NOT_FILES = ("/dev/", "/proc/", "/sys/")


class Scope(NamedTuple):
    """The `paths` that a call names, the `folders` to scan, and what neither covers."""

    tool: str
    paths: Sequence[str] = ()
    folders: Sequence[str] = ()
    gaps: Sequence[Gap] = ()
    seconds: float = COPY_SECONDS


def of_call(ctx: Context, call: Call) -> Scope:
    rules = ctx.get(Permissions)
    targets = [path for path in rules.targets(call) if not str(path).startswith(_NOT_FILES)]
    paths = [end for target in targets for end in _ends(target)]
    whole = [Path(path) for path in paths if os.path.isdir(path) and not os.path.islink(path)]
    named = all(e.kind in ("read", "write", "delete") and e.target for e in call.effects)
    if named and not whole:
        return Scope(call.name, paths)
    working, scanned = rules.folders(), folders(ctx)
    gaps = [("unscanned", str(f)) for f in working if not _within(f, scanned)]
    gaps += [("outside", str(f)) for f in whole if not _within(f, working)]
    gaps += [("git", "")] * ("mutate-git-log" in (labels := rules.labels(call)))
    seconds = DESTRUCTIVE_COPY_SECONDS if "destructive" in labels else COPY_SECONDS
    return Scope(call.name, paths, scanned, gaps, seconds)


def folders(ctx: Context) -> list[str]:
    """The working folders that may be scanned: not a home folder, nor any above it."""
    rules, home = ctx.find(Permissions), Path(os.path.realpath(os.path.expanduser("~")))
    if not rules or not ctx.settings["checkpoints.commands"]:
        return []
    return [str(folder) for folder in rules.folders() if not home.is_relative_to(folder)]


def located(path: Path) -> str:
    """A path as the journal has it: with no link in it, except that it may be one."""
    return os.path.normpath(Path(os.path.realpath(path.parent), path.name))


def _ends(target: Path) -> Iterator[str]:
    """Both ends of a link, and the folders that would have to be made."""
    try:
        real = Path(os.path.realpath(target))
    except ValueError:  # no file has such a name, as the call will say
        return
    if UNSEEN.isdisjoint(real.parts):
        yield from (str(real), located(target))
        yield from (str(folder) for folder in real.parents if not os.path.lexists(folder))


def _within(path: Path, folders: Iterable[str | Path]) -> bool:
    return any(path.is_relative_to(folder) for folder in folders)
