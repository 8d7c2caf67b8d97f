"""Turns the names that the model writes into paths."""

import os
import unicodedata
from difflib import get_close_matches
from pathlib import Path

from deepcode_sdk import ToolError
from deepcode_sdk.text import clean

_QUOTES = str.maketrans("‘’“”", "''\"\"")


def resolve(cwd: Path, name: str) -> Path:
    if "\0" in name:
        raise ToolError("A path cannot hold a NUL character.")
    path = Path(os.path.normpath(os.path.join(cwd, os.path.expanduser(name))))
    if os.path.lexists(path):
        return path
    found = Path(path.anchor)
    for part in path.parts[1:]:
        if not os.path.lexists(found / part):
            wanted = _looks(part)
            alike = [entry for entry in _entries(found) if _looks(entry) == wanted]
            part = alike[0] if len(alike) == 1 else part
        found /= part
    return found


def missing(cwd: Path, path: Path) -> str:
    """What to tell the model about a file that is not there."""
    if similar := get_close_matches(path.name, _entries(path.parent), 3, 0.7):
        return f"{path} does not exist. Its folder has: {', '.join(map(repr, similar))}."
    return f"{path} does not exist. The working directory is {cwd}; Glob finds files by name."


def _looks(name: str) -> str:
    """The same for names that the eye cannot tell apart. `x²` and `x2` stay two names."""
    if name.isascii():
        return name
    composed = unicodedata.normalize("NFC", clean(name)).translate(_QUOTES)
    return "".join(" " if c.isspace() else c for c in composed if unicodedata.category(c) != "Cf")


def _entries(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
