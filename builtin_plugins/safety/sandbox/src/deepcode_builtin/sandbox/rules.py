"""Says what may be done below each path, in a form that every backend can carry out."""

import fnmatch
import glob
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

# `protect` only takes writing away, and `reveal` only gives reading back.
Access = Literal["hide", "protect", "write", "reveal"]
MAX_SEARCHED = 50_000
_NOT_SEARCHED = frozenset((".git", ".venv", "venv", "node_modules", "__pycache__"))
_STRICTEST_FIRST = ("hide", "protect", "write", "reveal")
# Each command has much the same paths, and a Path is slow to make and to hash for the first time.
_path = lru_cache(maxsize=4096)(Path)


class Rule(NamedTuple):
    path: Path
    access: Access


def rules(access: Access, paths: Iterable[str | Path]) -> list[Rule]:
    """Rules for those of `paths` that exist, with links resolved."""
    return [
        Rule(_path(os.path.realpath(path)), access) for path in paths if os.access(path, os.F_OK)
    ]


def links_in(path: Path) -> Iterator[Path]:
    """The symbolic links that are followed on the way to a path, which must exist."""
    for step in path, *path.parents:
        if step.is_symlink():
            yield (link := Path(os.path.realpath(step.parent), step.name))
            yield from links_in(link.parent / link.readlink())


def access_at(path: Path, settled: Iterable[Rule]) -> Access:
    """What settled rules say of a path. Where they are silent, it can be read."""
    covering = [rule.access for rule in settled if path.is_relative_to(rule.path)]
    return covering[-1] if covering else "reveal"


def settle(given: Iterable[Rule]) -> list[Rule]:
    """The rules that change anything, parents first. The longest path decides, then the strictest.

    Folders between a writable one and a restricted path get a rule too, so that a backend can keep
    them from being renamed: the next command would find the path unguarded.
    """
    return list(_settled(tuple(given)))


@lru_cache(maxsize=8)
def _settled(given: tuple[Rule, ...]) -> tuple[Rule, ...]:
    settled: dict[Path, Access] = {}
    hidden: set[Path] = set()
    for path, access in sorted(given, key=lambda r: (r.path, _STRICTEST_FIRST.index(r.access))):
        if path in hidden:
            continue
        if access == "hide":
            hidden.add(path)
        parent = next((folder for folder in (path, *path.parents) if folder in settled), None)
        above = settled[parent] if parent else "reveal"
        changes = {"protect": above == "write", "reveal": above == "hide"}
        if parent == path or not changes.get(access, access != above):
            continue
        if parent and above == "write":
            between = path.parents[: len(path.parts) - len(parent.parts) - 1]
            settled.update(dict.fromkeys(reversed(between), "write"))
        settled[path] = access
    return tuple(Rule(*item) for item in settled.items())


def expand(patterns: Iterable[str], project: Path) -> Iterator[str]:
    """The paths that glob patterns cover now. A relative one starts at the project."""
    deep: dict[str, list[str]] = {}
    for written in patterns:
        pattern = os.path.join(glob.escape(str(project)), os.path.expanduser(written))
        pattern = re.sub(r"(/\*\*)+$", "", "/" + os.path.normpath(pattern).lstrip("/")) or "/"
        base, spans, _ = pattern.partition("/**/")
        if not spans:
            yield from glob.glob(pattern, include_hidden=True)
            continue
        for folder in glob.glob(base or "/", include_hidden=True):
            deep.setdefault(folder, []).append(pattern)
    for folder, found in deep.items():
        # The project goes first, so that a search of the whole disk cannot run out before it.
        starts = [str(project)] if Path(folder) in project.parents else []
        for start in (*starts, folder):
            yield from _search(start, found)


def _search(start: str, patterns: Sequence[str]) -> Iterator[str]:
    names = re.compile("|".join(fnmatch.translate(os.path.basename(p)) for p in patterns))
    folders, room = deque([start]), MAX_SEARCHED
    while folders and room > 0:
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                room -= 1
                if names.match(entry.name) and any(
                    _matches(entry.path.split("/"), pattern.split("/")) for pattern in patterns
                ):
                    yield entry.path
                elif entry.name not in _NOT_SEARCHED and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not pattern or not parts:
        return not pattern and not parts
    if pattern[0] == "**":
        return any(_matches(parts[skip:], pattern[1:]) for skip in range(len(parts)))
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
