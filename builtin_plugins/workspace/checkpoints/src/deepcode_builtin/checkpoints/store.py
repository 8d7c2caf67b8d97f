"""Keeps a project's file contents by their hash, in one SQLite file that its sessions share."""

import fcntl
import hashlib
import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from deepcode_builtin.checkpoints.wording import newer_store
from deepcode_sdk import DeepCodeError
from deepcode_sdk.storage import private_folder

FORMAT_VERSION = 1
DAY = 86_400
FILE = "store.sqlite"
_BATCH_BYTES = 4_000_000  # other processes wait for as long as one batch takes
_FULL_SHARE = 0.75  # of its limit: where a store that has outgrown it is cut back to
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS blobs (digest TEXT UNIQUE, expires INTEGER, data BLOB);
CREATE TABLE IF NOT EXISTS heads (folder BLOB PRIMARY KEY, digest TEXT, expires INTEGER);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """One thread's connection. What is `put` lasts a day, and what is to `keep`, `days`."""

    def __init__(self, database: sqlite3.Connection, days: float) -> None:
        self._database, self._now = database, int(time.time())
        self._expiry = self._now + int(days * DAY)
        self._batch: dict[str, bytes] = {}
        self._batch_bytes = 0

    def put(self, data: bytes) -> str:
        digest = _digest(data)
        if not self.has(digest):
            packed = self._batch[digest] = zlib.compress(data, 1)
            self._batch_bytes += len(packed)
            if self._batch_bytes > _BATCH_BYTES:
                self.flush()
        return digest

    def has(self, digest: str) -> bool:
        query = "SELECT 1 FROM blobs WHERE digest = ?"
        return digest in self._batch or bool(self._database.execute(query, [digest]).fetchall())

    def get(self, digest: str) -> bytes | None:
        """`None` if it has expired, or is damaged."""
        rows = self._database.execute("SELECT data FROM blobs WHERE digest = ?", [digest])
        with suppress(zlib.error, IndexError):
            data = zlib.decompress(self._batch.get(digest) or rows.fetchall()[0][0])
            return data if _digest(data) == digest else None
        return None

    def keep(self, digests: Iterable[str]) -> None:
        self._insert()
        query = "UPDATE blobs SET expires = ?1 WHERE digest = ?2 AND expires < ?1"
        self._database.executemany(query, [(self._expiry, digest) for digest in digests])

    def head(self, folder: str) -> str:
        """The digest of the folder's latest scan. All that it names is in the store."""
        query = "SELECT digest FROM heads WHERE folder = ?"
        rows = self._database.execute(query, [os.fsencode(folder)]).fetchall()
        return str(rows[0][0]) if rows else ""

    def set_head(self, folder: str, digest: str) -> None:
        self._insert()
        row = os.fsencode(folder), digest, self._expiry
        self._database.execute("INSERT OR REPLACE INTO heads VALUES (?, ?, ?)", row)
        self._database.commit()

    def flush(self) -> None:
        self._insert()
        self._database.commit()

    def evict(self, excess: int, reachable: Callable[["Store", str], Iterable[str]]) -> None:
        """Drop what has expired, and then what is next to, until `excess` bytes are gone."""
        run = self._database.execute
        run("DELETE FROM heads WHERE expires < ?", [self._now])
        query = "SELECT digest, expires, length(data) FROM blobs WHERE expires < ? OR ? ORDER BY 2"
        if rows := run(query, [self._now, excess > 0]).fetchall():
            heads = run("SELECT digest FROM heads").fetchall()
            needed = {digest for (head,) in heads for digest in reachable(self, head)}
            for digest, expires, size in rows:
                if digest not in needed and (excess > 0 or expires < self._now):
                    run("DELETE FROM blobs WHERE digest = ?", [digest])
                    excess -= size

    def _insert(self) -> None:
        rows = [(digest, self._now + DAY, data) for digest, data in self._batch.items()]
        if rows:
            self._database.executemany("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)", rows)
        self._batch, self._batch_bytes = {}, 0


def hold(folder: Path) -> BinaryIO:
    """Until the file that this returns is closed, no process collects the store's garbage."""
    return _locked(private_folder(folder), fcntl.LOCK_SH)


@contextmanager
def opened(folder: Path, days: float) -> Iterator[Store]:
    with hold(folder), _connected(folder, days) as store:
        yield store


def collect(
    folder: Path, days: float, limit: int, reachable: Callable[[Store, str], Iterable[str]]
) -> None:
    """Once a day, or when the store is over its limit, unless somebody is using it."""
    size, stamp, now = (folder / FILE).stat().st_size, (folder / "lock").stat(), time.time()
    if size <= limit and stamp.st_size and now - stamp.st_mtime < DAY:
        return
    alone = fcntl.LOCK_EX | fcntl.LOCK_NB
    with suppress(BlockingIOError), _locked(folder, alone) as lock:
        with _connected(folder, days) as store:
            store.evict(size - int(limit * _FULL_SHARE) if size > limit else 0, reachable)
        lock.write(b"collected\n")
    # Nobody else would ever clear up after a project that is no longer worked on.
    for other in folder.parent.parent.glob(f"*/{folder.name}/{FILE}"):
        with suppress(OSError):
            if now - other.stat().st_mtime > days * DAY:
                with _locked(other.parent, alone):
                    other.with_name(f"{FILE}-journal").unlink(missing_ok=True)
                    other.unlink()


def _locked(folder: Path, how: int) -> BinaryIO:
    file = os.fdopen(os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600), "r+b")
    try:
        fcntl.flock(file, how)
    except OSError:
        file.close()
        raise
    return file


@contextmanager
def _connected(folder: Path, days: float) -> Iterator[Store]:
    # Not opened if it is there: to close it would drop the locks of another thread's connection.
    if not (path := folder / FILE).exists():
        path.touch(0o600)
    with closing(sqlite3.connect(path, timeout=20, isolation_level="IMMEDIATE")) as database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise DeepCodeError(newer_store(version))
        if not version:
            database.executescript(_SCHEMA)
        yield (store := Store(database, days))
        store.flush()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
