"""One session's file: a header line, and then a record on each line."""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_sdk import Context, DeepCodeError, __version__
from deepcode_sdk.storage import private_folder

FORMAT_VERSION = 1


class LogFile:
    """The `Store`. A new session gets its file with its first message, and holds a lock on it."""

    def __init__(self, ctx: Context, path: Path, new: bool) -> None:
        self.session_id, self.folder = path.stem, path.with_suffix("")
        self._ctx, self._path = ctx, path
        self._file: int | None = None
        self._waiting: list[Mapping[str, Any]] = []
        self._found: os.stat_result | None = None
        self._torn = self._unsynced = self._answered = self._refused = False
        if not new:
            self._file = self._open(0)
            self._found = os.fstat(self._file)
            size = self._found.st_size
            self._torn = size > 0 and os.pread(self._file, 1, size - 1) != b"\n"

    @staticmethod
    def header(path: Path) -> Mapping[str, Any]:
        with path.open("rb") as file:
            return _record(file.readline(65_536)) or {}

    def read(self) -> Iterator[Mapping[str, Any]]:
        if self._found is None:
            return
        damaged: list[int] = []
        with self._path.open("rb") as file:  # as bytes, so that only \n ends a line
            for number, line in enumerate(file, 1):
                record = _record(line)
                if record is None:
                    damaged += [number] if line.strip() else []
                elif record["type"] == "session":
                    self._check_version(record)
                else:
                    yield record
        if damaged:
            lines = ", ".join(map(str, damaged[:10])) + (", …" if damaged[10:] else "")
            self._ctx.notify(f"Skipped what is damaged in {self._path}: line {lines}.", "warning")

    def append(self, record: Mapping[str, Any]) -> None:
        self._answered |= record["type"] == "request" or record["type"] == "call"
        self._refused |= record["type"] == "turn" and record["outcome"] == "bad_key"
        if self._file is None:
            self._waiting.append(record)
            if record["type"] == "message":
                self._create()
        else:
            self._write(self._file, _line(record))

    def sync(self) -> None:
        if self._file is not None and self._unsynced:
            try:
                os.fsync(self._file)
            except OSError as error:
                raise self._unsaved(error) from None
            self._unsynced = False

    async def aclose(self) -> None:
        if self._file is None:
            return
        if self._refused and not self._answered:
            self._take_back(self._file)
        os.close(self._file)
        self._file = None

    def _take_back(self, file: int) -> None:
        """A run with nothing but a bad key leaves no trace for `--continue` to find."""
        with suppress(OSError):
            if self._found:
                os.ftruncate(file, self._found.st_size)
                os.utime(file, ns=(self._found.st_atime_ns, self._found.st_mtime_ns))
                return
            self._path.unlink()
            for folder in self._path.parents:
                if folder.is_relative_to(self._ctx.home):
                    folder.rmdir()

    def _create(self) -> None:
        header = {
            "type": "session",
            "version": FORMAT_VERSION,
            "id": self.session_id,
            "project": str(self._ctx.project),
            "deepcode": __version__,
            "time": round(time.time(), 3),
        }
        file = self._open(os.O_CREAT | os.O_EXCL)
        try:
            self._write(file, b"".join(map(_line, [header, *self._waiting])))
        except DeepCodeError:
            os.close(file)
            self._path.unlink()
            self._waiting.pop()
            raise
        self._file, self._waiting = file, []

    def _open(self, flags: int) -> int:
        try:
            private_folder(self._path.parent)
            file = os.open(self._path, os.O_RDWR | os.O_APPEND | flags, 0o600)
        except OSError as error:
            raise self._unsaved(error) from None
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(file)
            raise DeepCodeError(f"Session {self.session_id} is open in another DeepCode.") from None
        except OSError:
            pass  # a file system without locks
        return file

    def _write(self, file: int, data: bytes) -> None:
        rest = memoryview(b"\n" + data if self._torn else data)
        self._torn = self._unsynced = True
        try:
            while rest:
                rest = rest[os.write(file, rest) :]
        except OSError as error:
            raise self._unsaved(error) from None
        self._torn = False

    def _check_version(self, header: Mapping[str, Any]) -> None:
        if (version := header.get("version")) != FORMAT_VERSION:
            writer = f"DeepCode {header.get('deepcode', '(unknown)')}"
            raise DeepCodeError(
                f"{self._path} was written by {writer} in format {version}, and this version "
                f"reads format {FORMAT_VERSION}. Upgrade DeepCode to open it."
            )

    def _unsaved(self, error: OSError) -> DeepCodeError:
        return DeepCodeError(f"The session cannot be saved in {self._path}: {error.strerror}.")


def _line(record: Mapping[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    # A path that is not UTF-8 holds surrogates, and this spells them as JSON escapes.
    return text.encode("utf-8", "backslashreplace") + b"\n"


def _record(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("type"), str) else None
