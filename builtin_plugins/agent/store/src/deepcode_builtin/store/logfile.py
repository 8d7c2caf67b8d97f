"""The `Store`: one session's file, of which it is the only writer."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.store import blobs, lines, snapshot
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import private_folder

_ = translator(__file__)
SNAPSHOT_BYTES = 1 << 20  # a shorter log is read in a few milliseconds
_LOCK_ATTEMPTS = 5


class InUseError(DeepCodeError):
    """Another process, or another session of this one, holds the lock."""


def claim(path: Path, flags: int = 0) -> int:
    """Open a log for its one writer. The lock goes when the descriptor or the process does."""
    file = os.open(path, os.O_RDWR | os.O_APPEND | flags, 0o600)
    for _attempt in range(_LOCK_ATTEMPTS):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.01)  # the other may only be looking whether it is in use
            continue
        except OSError:
            pass  # a file system without locks
        if path.exists():  # or else the lock was held to delete it
            return file
    os.close(file)
    raise InUseError(_("Session {id} is open in another DeepCode.").format(id=path.stem))


def add(file: int, data: bytes) -> None:
    """Append whole lines, or nothing. After a torn line they start a fresh one."""
    size = os.fstat(file).st_size
    rest = memoryview(b"\n" + data if size and os.pread(file, 1, size - 1) != b"\n" else data)
    try:
        while rest:
            rest = rest[os.write(file, rest) :]
    except OSError:
        with suppress(OSError):
            os.ftruncate(file, size)
        raise


def replayed(ctx: Context, path: Path) -> Iterator[Mapping[str, Any]]:
    """The records that give the session's present state, from its snapshot on if it has one."""
    folder, damaged = path.with_suffix(""), list[int]()
    condensed, start = snapshot.load(path, lines.body_start(path))
    yield from (blobs.fetch(record, folder) for record in condensed)
    for offset, record in lines.scan(path, start):
        if record:
            yield blobs.fetch(record, folder)
        else:
            damaged.append(offset)
    if damaged:
        text = _("Skipped {n} damaged line(s) in {path}, the first at byte {offset}.")
        ctx.notify(text.format(n=len(damaged), path=path, offset=damaged[0]), "warning")


class LogFile:
    """A new session gets its file with the first message that the user would miss."""

    def __init__(self, ctx: Context, path: Path, exists: bool, forked: bool = False) -> None:
        self.session_id, self.folder = path.stem, path.with_suffix("")
        self.saved = exists
        self._ctx, self._path = ctx, path
        self._file = self._open(0) if exists else None
        self.found = path.stat() if exists and not forked else None
        """The file as it was before this run."""
        # Written before the next record, so that a session that is only looked at stays as it is.
        self._waiting = [lines.encode(lines.stamped("resume"))] if exists else []
        self._pictures: dict[str, bytes] = {}
        self._unsynced = self._answered = self._refused = False

    def read(self) -> Iterable[Mapping[str, Any]]:
        return replayed(self._ctx, self._path) if self.saved else ()

    def append(self, record: Mapping[str, Any]) -> None:
        kind = record["type"]
        self._answered |= kind in ("request", "call")
        self._refused |= kind == "turn" and record["outcome"] == "bad_key"
        pictures: dict[str, bytes] = {}
        self._waiting.append(lines.encode(blobs.stow(record, pictures)))
        held, self._pictures = self._pictures, self._pictures | pictures
        self._unsynced = True
        try:
            if self._file is not None:
                self._write(self._file)
            elif kind == "message" and ("source" not in record or "display" in record):
                self._create()
        except DeepCodeError:
            # What has happened anyway, as a tool's result has, waits for room on the disk.
            if kind == "rebase" or (kind == "message" and record["role"] != "tool"):
                self._waiting, self._pictures = self._waiting[:-1], held
                raise

    def flush(self) -> None:
        """Write what an earlier failure has held back, or raise `DeepCodeError`."""
        if self._file is not None and self._unsynced and self._waiting:
            self._write(self._file)

    def condense(self, records: Iterable[Mapping[str, Any]]) -> None:
        if self._file is None:
            return
        if os.fstat(self._file).st_size > SNAPSHOT_BYTES or (self.folder / blobs.FOLDER).exists():
            snapshot.save(self._path, (blobs.stow(record, {}) for record in records))

    def sync(self) -> None:
        self.flush()
        if self._file is not None and self._unsynced:
            try:
                os.fsync(self._file)
            except OSError as error:
                raise self._unsaved(error) from None
            self._unsynced = False

    async def aclose(self) -> None:
        if self._file is None:
            return
        with suppress(DeepCodeError):  # the user has been told
            self.flush()
        if self._refused and not self._answered:
            self._take_back(self._file)
        elif "switched" in self._ctx.settings.options:
            with suppress(OSError):  # `--continue` is to take this, not the one left for it
                os.utime(self._file)
        os.close(self._file)
        self._file = None

    def _take_back(self, file: int) -> None:
        """A run with nothing but a bad key leaves no trace for `--continue` to find."""
        with suppress(OSError):
            if self.found:
                os.ftruncate(file, self.found.st_size)
                os.utime(file, ns=(self.found.st_atime_ns, self.found.st_mtime_ns))
                return
            self._path.unlink()
            self.saved = False
            for folder in self._path.parents:
                if folder.is_relative_to(self._ctx.home):
                    folder.rmdir()

    def _create(self) -> None:
        file = self._open(os.O_CREAT | os.O_EXCL)
        try:
            self._write(file, lines.new_header(self.session_id, str(self._ctx.project)))
        except DeepCodeError:
            self._path.unlink()
            os.close(file)
            raise
        self._file, self.saved = file, True

    def _open(self, flags: int) -> int:
        try:
            private_folder(self._path.parent)
            return claim(self._path, flags)
        except OSError as error:
            raise self._unsaved(error) from None

    def _write(self, file: int, header: bytes = b"") -> None:
        try:
            blobs.save(self._pictures, self.folder)
            add(file, b"".join([header, *self._waiting]))
        except OSError as error:
            raise self._unsaved(error) from None
        self._waiting, self._pictures = [], {}

    def _unsaved(self, error: OSError) -> DeepCodeError:
        text = _("The session cannot be saved in {path}: {why}. Mend that, and then go on.")
        return DeepCodeError(text.format(path=self._path, why=error.strerror))
