"""The `Files` service, and its record of what the model has seen."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from deepcode_builtin.files import decoding, disk, listing, names, revising
from deepcode_sdk import Context, ToolError
from deepcode_sdk.files import Change, Document, Revision

MAX_FOLLOWED_CHANGES = 1_000  # a save with more ends the file's snippets


class SessionFiles:
    """Each file, snippet and save has its own key in the log, which so grows by one small record.

    A file's version counts the contents that the model has seen. A snippet belongs to a version,
    and follows the text through each later one that was saved here.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._unsaved: dict[str, tuple[str, bytes]] = {}  # the digest on disk, the editor's bytes

    def resolve(self, name: str) -> Path:
        return names.resolve(self._ctx.cwd, name)

    def label(self, path: Path) -> str:
        return str(path).removeprefix(f"{str(self._ctx.cwd).rstrip('/')}/")

    def read(self, path: Path) -> Document:
        data = self._current(path)
        if data is None:
            raise ToolError(names.missing(self._ctx.cwd, path))
        return self.decode(path, data)

    def decode(self, path: Path, data: bytes) -> Document:
        # Detection could answer otherwise once an edit has removed the text that it went by.
        seen = self._seen(_key(path))
        same = seen and seen["digest"] == _digest(data)
        return decoding.document(path, data, seen["encoding"] if same else "")

    def overlay(self, path: Path, text: str | None) -> bool:
        self._unsaved.pop(key := _key(path), None)
        if text is None or (data := disk.read(path)) is None:
            return False
        saved, text = self.decode(path, data), _lines_only(text.removeprefix("\ufeff"))
        if text == _lines_only(saved.text):
            return False
        # In the file's own encoding and line endings, these are the bytes that a save would give.
        after = self.revise(saved, [Change(0, len(saved.text), text)]).after
        self._unsaved[key] = _digest(data), after.data or b""
        return True

    def show(self, document: Document, start: int = 0, end: int | None = None) -> str:
        key, end = _key(document.path), len(document.text) if end is None else end
        place = [self._see(key, document), start, end]
        snippet_id = "s" + _digest(os.fsencode(f"{key}{place}"))[:6]
        self._ctx.log.remember(f"{key}#{snippet_id}", place)
        return snippet_id

    def known(self, path: Path) -> Document:
        data = self._current(path)
        if not data:
            return Document(path, data)
        document, seen = self.decode(path, data), self._seen(_key(path))
        if not seen:
            raise ToolError(f"{path} has not been read in this session. Read it first.")
        if seen["digest"] != _digest(data):
            raise disk.changed(path)
        return document

    def forget(self, path: Path) -> None:
        if seen := self._seen(key := _key(path)):
            self._ctx.log.remember(key, {**seen, "digest": ""})

    def snippet(self, document: Document, snippet_id: str) -> tuple[int, int]:
        key, advice = _key(document.path), "Leave snippet_id out, or Read the file again."
        place = self._ctx.log.recall(f"{key}#{snippet_id}")
        if place is None:
            raise ToolError(f"{snippet_id!r} is not a snippet of {document.path}. {advice}")
        first, start, end = place
        for version in range(first, self._seen(key)["version"]):
            moves = self._ctx.log.recall(f"{key}#{version}")
            if moves is None:
                raise ToolError(f"The snippet {snippet_id} is of an older version. {advice}")
            start, end = _moved(start, end, moves)
        return start, end

    def revise(self, document: Document, changes: Sequence[Change]) -> Revision:
        return revising.revise(document, changes, self.label(document.path))

    def save(self, revision: Revision, seen: bool = True) -> None:
        before, after, key = revision.before, revision.after, _key(revision.before.path)
        disk.write(before.path, before.data, after.data or b"")
        if not seen:
            return
        version = self._see(key, before)
        if self._see(key, after) > version and len(revision.changes) <= MAX_FOLLOWED_CHANGES:
            moves = [[start, end, len(text)] for start, end, text in revision.changes]
            if sum(size - end + start for start, end, size in moves) == (
                len(after.text) - len(before.text)
            ):
                self._ctx.log.remember(f"{key}#{version}", moves)

    def walk(self, folder: Path, depth: int | None = None) -> Iterator[str]:
        return listing.walk(folder, depth)

    def matcher(self, pattern: str) -> Callable[[str], bool]:
        return listing.matcher(pattern)

    def _current(self, path: Path) -> bytes | None:
        data, unsaved = disk.read(path), self._unsaved.get(_key(path))
        return unsaved[1] if unsaved and data is not None and unsaved[0] == _digest(data) else data

    def _seen(self, key: str) -> dict[str, Any]:
        seen: dict[str, Any] = self._ctx.log.recall(key, {})
        return seen

    def _see(self, key: str, document: Document) -> int:
        seen, digest = self._seen(key), _digest(document.data or b"")
        version: int = seen.get("version", 0) + (seen.get("digest") != digest)
        record = {"digest": digest, "encoding": document.encoding, "version": version}
        self._ctx.log.remember(key, record)
        return version


def _key(path: Path) -> str:
    return f"files.1:{os.path.realpath(path)}"


def _lines_only(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _moved(start: int, end: int, moves: list[list[int]]) -> tuple[int, int]:
    """A span after some changes. It takes in each change that touches it."""
    for low, high, size in reversed(moves):
        growth = size - (high - low)
        if high < start or low < high == start:
            start, end = start + growth, end + growth
        elif low < end or low == high == end:
            start, end = min(start, low), max(end, high) + growth
    return start, end
