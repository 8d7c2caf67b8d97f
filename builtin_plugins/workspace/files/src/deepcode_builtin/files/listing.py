"""Lists a folder's files as ripgrep does, and matches globs."""

import os
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import ToolError
from deepcode_sdk.files import VERSION_CONTROL

_IGNORE_FILES = (".rgignore", ".ignore", ".gitignore", ".git/info/exclude")  # strongest first
_FIRST_GIT_RANK = _IGNORE_FILES.index(".gitignore")


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    anchored: bool
    folders_only: bool
    ignores: bool


class _IgnoreFile(NamedTuple):
    rank: int
    base: int  # the length of its folder's path, with the last slash
    rules: tuple[_Rule, ...]  # last first


def walk(folder: Path, depth: int | None) -> Iterator[str]:
    root = Path(os.path.realpath(folder))
    inherited = [_IgnoreFile(len(_IGNORE_FILES), 1, _rules(_text(_global_ignore_file())))]
    for parent in reversed(root.parents):
        inherited = _entered(os.path.join(parent, ""), inherited, lambda _: True)
    top = os.path.join(root, "")
    pending = [(top, inherited, 0)]
    while pending:
        path, inherited, level = pending.pop()
        try:
            with os.scandir(path) as scan:
                entries = {entry.name: entry for entry in scan}
        except OSError:
            continue
        active = _entered(path, inherited, entries.__contains__)
        for name, entry in entries.items():
            is_folder = entry.is_dir(follow_symlinks=False)
            if name in VERSION_CONTROL or _ignored(active, entry.path, name, is_folder):
                continue
            if is_folder:
                if depth is None or level < depth:
                    pending.append((f"{entry.path}/", active, level + 1))
            elif entry.is_file(follow_symlinks=False) or os.path.isfile(entry):
                yield entry.path[len(top) :]


def matcher(pattern: str) -> Callable[[str], bool]:
    whole = pattern.removeprefix("./").lstrip("/") if "/" in pattern else f"**/{pattern}"
    try:
        compiled = _compiled(whole, braces=True)
    except Exception as error:  # wcmatch has no one class for a pattern that it refuses
        raise ToolError(f"The glob {pattern!r} cannot be used: {error}") from None
    return lambda name: compiled.match(name) is not None


@lru_cache(maxsize=2_048)
def _compiled(pattern: str, braces: bool = False) -> re.Pattern[str]:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.CASE | (glob.BRACE if braces else 0)
    return re.compile("|".join(glob.translate(pattern, flags=flags)[0]) or "(?!)")


def _entered(
    folder: str, inherited: list[_IgnoreFile], may_have: Callable[[str], bool]
) -> list[_IgnoreFile]:
    """The ignore files that count in a folder, strongest first."""
    if may_have(".git") and os.path.exists(f"{folder}.git"):
        # A repository is not bound by the one around it.
        inherited = [f for f in inherited if not _FIRST_GIT_RANK <= f.rank < len(_IGNORE_FILES)]
    own = [
        _IgnoreFile(rank, len(folder), rules)
        for rank, name in enumerate(_IGNORE_FILES)
        if may_have(name.partition("/")[0]) and (rules := _rules(_text(folder + name)))
    ]
    return sorted(own + inherited, key=lambda file: file.rank) if own else inherited


def _ignored(files: list[_IgnoreFile], path: str, name: str, is_folder: bool) -> bool:
    for file in files:
        relative = path[file.base :]
        for pattern, anchored, folders_only, ignores in file.rules:
            if (is_folder or not folders_only) and pattern.match(relative if anchored else name):
                return ignores
    return False


@lru_cache(maxsize=256)
def _rules(text: str) -> tuple[_Rule, ...]:
    rules = []
    for line in reversed(text.splitlines()):
        line = line if line.endswith("\\ ") else line.rstrip()
        glob = line.removeprefix("!").removesuffix("/")
        if glob and not line.startswith("#"):
            pattern = _compiled(glob.removeprefix("/"))
            rules.append(_Rule(pattern, "/" in glob, line.endswith("/"), line[0] != "!"))
    return tuple(rules)


def _global_ignore_file() -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    settings = f"{_text(os.path.expanduser('~/.gitconfig'))}\n{_text(f'{config}/git/config')}"
    named = re.search(r'(?im)^\s*excludesfile\s*=\s*"?(.+?)"?\s*$', settings)
    return os.path.expanduser(named[1]) if named else f"{config}/git/ignore"


def _text(path: str) -> str:
    try:
        return Path(path).read_text("utf-8-sig", "replace") if os.path.isfile(path) else ""
    except OSError:
        return ""
