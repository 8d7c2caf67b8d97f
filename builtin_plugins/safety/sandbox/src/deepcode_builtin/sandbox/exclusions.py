"""Matches a command line against `sandbox.excludedCommands`."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_COMPANION = re.compile(r"cd \S+|(?:head|tail)(?: -n)?(?: -?\d+)?")


def excluded(parts: Sequence[str] | None, patterns: Sequence[str]) -> bool:
    """Whether a line's simple commands are all excluded, so that nothing rides out with them."""
    prefixes = [re.sub(r"[: ]\*$", "", pattern).replace("[", "[[]") for pattern in patterns]
    others = [part for part in parts or () if not _COMPANION.fullmatch(part)]
    return bool(others) and all(
        any(fnmatchcase(f"{part} ", f"{prefix} *") for prefix in prefixes) for part in others
    )
