"""Remembers the frontmatter of files, so that a start costs one `stat` for each."""

import json
import os
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from deepcode_kernel.errors import DeepCodeError
from deepcode_sdk.frontmatter import Document, read

__all__ = ["Heads", "heads"]

MAX_FILES = 5_000
SUMMARY_CHARS = 200
_VERSION = 1


class Heads:
    """One cache file. A damaged one, or one that cannot be written, only costs time."""

    def __init__(self, path: Path) -> None:
        self._path, self._changed = path, False
        self._files: dict[str, Any] = {}
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(path.read_bytes())
            self._files = dict(stored["files"]) if stored["version"] == _VERSION else {}

    def get(self, file: str, status: os.stat_result) -> Document:
        """The file's fields, with the first line of its body. `DeepCodeError` as for `read`."""
        stamp = [status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino]
        match self._files.get(file):
            case [known, dict(fields), str(line), str(mended)] if known == stamp:
                return Document(fields, line, mended)
        document = read(Path(file))
        line = document.body.lstrip("# \t\n").partition("\n")[0][:SUMMARY_CHARS]
        head = document._replace(body=line)
        self._files.pop(file, None)
        self._files[file], self._changed = [stamp, *head], True
        return head

    def save(self) -> None:
        if not self._changed:
            return
        from deepcode_sdk.storage import write_atomically

        alive = [pair for pair in self._files.items() if os.path.exists(pair[0])]
        document = {"version": _VERSION, "files": dict(alive[-MAX_FILES:])}
        self._changed = False
        with suppress(DeepCodeError):
            write_atomically(self._path, json.dumps(document).encode())


@cache
def heads(home: Path, kind: str) -> Heads:
    """The cache for one kind of file."""
    return Heads(home / "cache" / f"{kind}.json")
