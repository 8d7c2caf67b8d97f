"""Keeps a private /tmp from surprising the model, whose other tools see the real one."""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.sandbox.rules import Rule, access_at, settle

TMP = Path("/tmp")
MAX_COPY_BYTES = 64_000_000
_MENTION = re.compile(r"(?<![\w./-])/tmp/([^/\s'\"`;&|<>():,]+)")


class PrivateTmp:
    """What a command names in the real /tmp is brought in: a file as a copy, a folder read-only."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._shown = {entry(folder)} - {""}

    def share(self, text: str, needed: Iterable[str | Path], rules: Sequence[Rule]) -> list[Rule]:
        self._shown.update(filter(None, map(entry, needed)))
        for name in set(_MENTION.findall(text)) - self._shown - {".", ".."}:
            with suppress(OSError):
                if access_at(TMP / name, settle(rules)) != "hide":
                    self._bring(name)
        folders = (TMP / name for name in self._shown)
        return [Rule(path, "reveal") for path in folders if path.is_dir() and not path.is_symlink()]

    def outside(self, path: Path) -> Path:
        """Where a path is for commands: in a folder of theirs, or wherever the file is newer."""
        if not path.is_relative_to(TMP) or ".." in path.parts or entry(path) in self._shown:
            return path
        private = self._folder / path.relative_to(TMP)
        theirs = os.path.isdir(self._folder / entry(path))
        return private if theirs or _changed(private) > _changed(path) else path

    def _bring(self, name: str) -> None:
        real, private = TMP / name, self._folder / name
        status = real.lstat()
        if stat.S_ISDIR(status.st_mode) and not os.path.lexists(private):
            self._shown.add(name)
        small = stat.S_ISREG(status.st_mode) and status.st_size <= MAX_COPY_BYTES
        if small and status.st_mtime_ns > _changed(private):
            private.unlink(missing_ok=True)
            # Exclusive, and by descriptor: a running command may put a link in its place.
            with real.open("rb") as source, private.open("xb", buffering=0) as copy:
                shutil.copyfileobj(source, copy)
                os.chmod(copy.fileno(), status.st_mode & 0o777)
                os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))


def entry(path: str | Path) -> str:
    """The name in /tmp that a path lies under, if any."""
    text = os.fspath(path)
    return text.split("/")[2] if text.startswith("/tmp/") else ""


def _changed(path: Path) -> int:
    try:
        return path.lstat().st_mtime_ns
    except (OSError, ValueError):
        return -1
