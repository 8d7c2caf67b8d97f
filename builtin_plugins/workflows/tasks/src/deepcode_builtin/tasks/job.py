"""One job: its state, the end of its output in memory, and its capped log on disk."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from deepcode_sdk import ToolResult
from deepcode_sdk.shell import without_colours
from deepcode_sdk.storage import private_folder
from deepcode_sdk.tasks import Status

TAIL_CHARS = 30_000
_KEPT = ("id", "kind", "title", "status", "started", "ended", "summary")


class LiveJob:
    """The `Job`. `reported` says that the model knows how it ended."""

    def __init__(self, kind: str, title: str) -> None:
        self.id, self.kind = "", kind
        self.rename(title)
        self.status: Status = "running"
        self.detached = self.reported = False
        self.started, self.ended = time.time(), 0.0
        self.summary = self.result = ""
        self.path = Path()
        self.task: asyncio.Future[ToolResult] | None = None
        self.on_write: Callable[[], None] | None = None
        self._tail, self._written, self._read = "", 0, 0
        self._log: BinaryIO | None = None
        self._room = self._unlogged = 0

    @classmethod
    def restored(cls, record: dict[str, Any], path: Path) -> "LiveJob":
        """A job of an earlier run, of which the log is left."""
        job = cls("", "")
        vars(job).update({key: record[key] for key in _KEPT})
        job.detached, job.reported, job.path = True, job.status != "running", path
        if job.status == "running":
            job.status, job.ended, job.result = "stopped", job.started, "It ended with DeepCode."
        with suppress(OSError), path.open("rb") as log:
            log.seek(max(path.stat().st_size - TAIL_CHARS, 0))
            job.write(log.read().decode(errors="replace"))
        return job

    def record(self) -> dict[str, Any]:
        """A job stays `running` on record until the model has been told otherwise."""
        status = self.status if self.reported else "running"
        return {key: getattr(self, key) for key in _KEPT} | {"status": status}

    def rename(self, title: str) -> None:
        self.title = " ".join(title.split())[:200]

    def rewind(self) -> None:
        """Count all its output as new again."""
        self._read = 0

    def detach(self, name: str, path: Path, log_bytes: int) -> None:
        self.id, self.path, self.detached, self._room = name, path, True, log_bytes
        with suppress(OSError):  # a full disk costs the log, not the job
            private_folder(path.parent)
            self._log = path.open("wb", buffering=0)
        self._store(self.tail())

    def write(self, text: str) -> None:
        self._tail = (self._tail + text)[-TAIL_CHARS:]
        self._written += len(text)
        self._store(text)
        if self.on_write:
            self.on_write()

    def tail(self, chars: int = TAIL_CHARS) -> str:
        return self._since(0, self._tail, chars)

    def take(self, chars: int = TAIL_CHARS, whole_lines: bool = False) -> str:
        """The output that the model has not had, or the last `chars` of it."""
        tail = self._tail[: self._tail.rfind("\n") + 1] if whole_lines else self._tail
        start, self._read = self._read, max(self._read, self._written - len(self._tail) + len(tail))
        return self._since(start, tail, chars).rstrip()

    def finish(self, status: Status, result: ToolResult) -> None:
        self.status, self.ended = status, time.time()
        self.summary, self.result = result.summary, result.text
        if self._log:
            end = self._tail[-self._unlogged :] if self._unlogged else ""
            with suppress(OSError), self._log:
                self._log.write(f"{end}\n{result.text}".encode(errors="replace"))
            self._log = None

    def _since(self, start: int, tail: str, chars: int) -> str:
        wanted = self._written - len(self._tail) + len(tail) - start
        text = tail[-min(wanted, chars) :] if wanted > 0 else ""
        if wanted > len(text):
            text = text[text.find("\n", 0, 500) + 1 :]
            text = f"[… {wanted - len(text):,} characters left out …]\n{text}"
        return without_colours(text)

    def _store(self, text: str) -> None:
        if self._unlogged:
            self._unlogged += len(text)
        elif self._log:
            data = text.encode(errors="replace")
            if len(data) > self._room:
                kept = data[: self._room].decode(errors="ignore")
                self._unlogged = len(text) - len(kept)
                note = "\n[The log is full. The last output is added when the job ends.]\n"
                data = (kept + note).encode()
            self._room -= len(data)
            with suppress(OSError):
                self._log.write(data)
