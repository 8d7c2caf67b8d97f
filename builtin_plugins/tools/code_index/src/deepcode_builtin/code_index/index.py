"""Keeps what is parsed in SQLite, and brings it up to date with the files.

Files are stored by their absolute paths, so a project's worktrees and added folders share its
index. A query counts only the files that the refresh before it listed.
"""

import asyncio
import os
import sqlite3
import stat
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.code_index.parsing import Parsed, grammar_of, parse
from deepcode_sdk import Context, ToolError
from deepcode_sdk.files import Files, gathered, visible
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked, project_folder

_ = translator(__file__)
VERSION = 1  # of the tables, and of what the queries put in them
MAX_FILES = 100_000
MAX_FILE_BYTES = 2_000_000
BATCH_BYTES = 500_000  # saved together; a cancelled refresh keeps the batches that it finished
BUSY_SECONDS = 10
_TABLES = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT);
CREATE TABLE symbols (
    file INTEGER REFERENCES files ON DELETE CASCADE,
    name TEXT, qualified TEXT, kind TEXT, line INTEGER, first INTEGER, last INTEGER, signature TEXT
);
CREATE TABLE uses (
    file INTEGER REFERENCES files ON DELETE CASCADE, name TEXT, lines TEXT, calls TEXT,
    PRIMARY KEY (file, name)
) WITHOUT ROWID;
CREATE INDEX symbols_by_file ON symbols (file, first);
CREATE INDEX symbols_by_name ON symbols (name, qualified);
CREATE INDEX uses_by_name ON uses (name);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_parsing = threading.Lock()  # so that calls made side by side do not each parse every file


def location(ctx: Context) -> Path:
    return project_folder(ctx.home, ctx.project) / "index" / f"v{VERSION}.sqlite"


class Index:
    """`listed` has the files of the last refresh, and `too_large` those that it left out."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._files, self.path = ctx, ctx.get(Files), location(ctx)
        self.listed: set[str] = set()
        self.too_large: list[str] = []

    async def refresh(self, scope: Path) -> None:
        found = await gathered(self._list(scope))
        self.too_large = [path for path, _stamp, size in found if size > MAX_FILE_BYTES]
        self.listed = {path for path, _stamp, size in found if size <= MAX_FILE_BYTES}
        stored = dict(await asyncio.to_thread(self.rows, "SELECT path, stamp FROM files"))
        changed = {
            path: (stamp, size)
            for path, stamp, size in found
            if stored.get(path) != stamp and size <= MAX_FILE_BYTES
        }
        due = await gathered(visible(self._ctx, scope, changed)) if changed else []
        batch: dict[str, str] = {}
        weight = 0
        for done, path in enumerate(due, 1):
            batch[path], weight = changed[path][0], weight + changed[path][1]
            if weight >= BATCH_BYTES or done == len(due):
                await asyncio.to_thread(self._add, batch)
                if len(batch) < len(due):
                    text = _("Indexed {done} of {total} files")
                    self._ctx.progress(text.format(done=done, total=len(due)) + "\n")
                batch, weight = {}, 0
        if due:
            await asyncio.to_thread(self._prune, stored.keys() - self.listed)

    def rows(self, query: str, *values: object) -> list[Any]:
        """The rows of a query whose first column is a path."""
        with self.opened() as database:
            return [(os.fsdecode(path), *rest) for path, *rest in database.execute(query, values)]

    @contextmanager
    def opened(self) -> Iterator[sqlite3.Connection]:
        with locked(self.path):
            database = sqlite3.connect(self.path, BUSY_SECONDS, isolation_level="IMMEDIATE")
            try:
                if not database.execute("PRAGMA user_version").fetchone()[0]:
                    database.executescript(_TABLES)
            except sqlite3.Error:
                database.close()
                raise
        with closing(database), database:
            database.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL")
            yield database

    def discard(self) -> None:
        with locked(self.path):
            for suffix in "", "-wal", "-shm":
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)

    def _list(self, scope: Path) -> Iterator[tuple[str, str, int] | None]:
        folder, names = scope.parent, iter([scope.name])
        if scope.is_dir():
            folder, names = scope, self._files.walk(scope)
        prefix, count = os.path.join(folder, ""), 0
        for name in names:
            entry = None
            if grammar_of(name) and "node_modules/" not in name and not name.endswith(".min.js"):
                with suppress(OSError):
                    # Not through a link, which could lead out of the folder that was permitted.
                    if stat.S_ISREG((about := os.lstat(prefix + name)).st_mode):
                        stamp = f"{about.st_mtime_ns} {about.st_ctime_ns} {about.st_size}"
                        entry, count = (prefix + name, stamp, about.st_size), count + 1
            if count > MAX_FILES:
                raise ToolError(
                    f"{scope} has over {MAX_FILES:,} source files. Give a smaller path."
                )
            yield entry

    def _add(self, stamps: dict[str, str]) -> None:
        with _parsing, self.opened() as database:
            same = "SELECT 1 FROM files WHERE path = ? AND stamp = ?"
            # All are parsed before the first write, which makes other processes wait.
            parsed = {
                (key, stamp): self._parse(path)
                for path, stamp in stamps.items()
                if not database.execute(same, (key := os.fsencode(path), stamp)).fetchall()
            }
            for row, (symbols, uses, calls, _broken) in parsed.items():
                database.execute("DELETE FROM files WHERE path = ?", row[:1])
                file = database.execute("INSERT INTO files VALUES (NULL, ?, ?)", row).lastrowid
                database.executemany(
                    "INSERT INTO symbols VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    [(file, *symbol) for symbol in symbols],
                )
                database.executemany(
                    "INSERT INTO uses VALUES (?, ?, ?, ?)",
                    [(file, n, _packed(at), _packed(calls.get(n, ()))) for n, at in uses.items()],
                )

    def _parse(self, path: str) -> Parsed:
        grammar = grammar_of(path)
        assert grammar
        try:
            return parse(grammar, self._files.read(Path(path)).text)
        except ToolError:  # binary, as an MPEG `.ts` file is, or gone
            return Parsed([], {}, {}, False)

    def _prune(self, unlisted: set[str]) -> None:
        if gone := [(os.fsencode(path),) for path in unlisted if not os.path.exists(path)]:
            with self.opened() as database:
                database.executemany("DELETE FROM files WHERE path = ?", gone)


def _packed(lines: Sequence[int]) -> str:
    return " ".join(map(str, lines))
