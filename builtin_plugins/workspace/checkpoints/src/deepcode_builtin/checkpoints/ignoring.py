"""Decides which folders a scan stays out of. An ignored file, such as `.env`, is still copied."""

import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk.files import VERSION_CONTROL

CACHES = frozenset({"__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"})
UNSEEN = CACHES.union(VERSION_CONTROL)
_PACKAGES = ("node_modules", ".venv", ".tox")
_SOURCES = {".git": ".git/info/exclude", ".gitignore": ".gitignore"}  # the weaker first


class Ignoring(NamedTuple):
    """The ignore files in force, each as its folder and its text. `key` changes when they do."""

    files: tuple[tuple[str, str], ...] = ()
    key: int = 0

    def entering(self, folder: str, names: Sequence[str]) -> "Ignoring":
        files, key = self
        for sign, source in _SOURCES.items():
            if sign in names and os.path.isfile(path := f"{folder}/{source}"):
                with suppress(OSError):
                    data = Path(path).read_bytes()
                    files = (*files, (folder, data.decode("utf-8-sig", "replace")))
                    key = zlib.crc32(data, key + 1)
        return self if files is self.files else Ignoring(files, key)

    def covers(self, folder: str) -> bool:
        if folder.rpartition("/")[2] in _PACKAGES or os.path.exists(f"{folder}/pyvenv.cfg"):
            return True
        for base, text in reversed(self.files):
            if (verdict := _judge(text)(f"{folder[len(base) + 1 :]}/")) is not None:
                return verdict
        return False


@lru_cache(maxsize=256)
def _judge(text: str) -> Callable[[str], bool | None]:
    from pathspec import GitIgnoreSpec

    patterns = []
    for line in text.splitlines():
        # `build/*` leaves the folder itself alone, so that `!build/keep` can follow.
        with suppress(ValueError):
            spec = GitIgnoreSpec.from_lines([line + "/" if line.endswith("*") else line])
            patterns += [pattern for pattern in spec.patterns if pattern.include is not None]
    patterns.reverse()
    return lambda name: next((p.include for p in patterns if p.match_file(name)), None)
