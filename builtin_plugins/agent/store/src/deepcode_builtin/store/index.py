"""Searches the sessions' text through an SQLite index, which holds nothing that the logs do not.

SQLite takes a run of Chinese for one word. So each such character is indexed as a word of its own,
and a query's words become phrases, which finds Chinese words of any length.
"""

import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from deepcode_builtin.store import conversation, lines
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Match, Saved
from deepcode_sdk.text import clean, gist

_ = translator(__file__)
NAME = "search-1.sqlite"
MAX_TEXT_CHARS, MAX_ARGUMENT_CHARS, MAX_WORDS = 200_000, 2_000, 32
LOCK_WAIT_SECONDS = 60
EXCERPT_CHARS = 120
_BATCH = 200
_BITS = 40  # a text's row is its session's number, and then this many bits for its offset
_GAP = "\x1f"
_UNSPACED = re.compile(
    "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_SCHEMA = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS logs (number INTEGER PRIMARY KEY, path BLOB UNIQUE, size, offset);
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(text);
"""


def search(home: Path, sessions: Sequence[Saved], query: str, limit: int) -> list[Match]:
    words = [word for word in query.split()[:MAX_WORDS] if any(map(str.isalnum, word))]
    if not words:
        raise DeepCodeError(_("Give a word to search for."))
    try:
        try:
            return _search(home, sessions, words, limit) if sessions else []
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.OperationalError):  # busy or full, but not damaged
                raise
            (home / NAME).unlink()
            return _search(home, sessions, words, limit)
    except sqlite3.Error as error:
        text = _("The search index {path} cannot be used: {why}. It is safe to delete it.")
        raise DeepCodeError(text.format(path=home / NAME, why=error)) from None


def forget(home: Path, log: Path) -> None:
    if (home / NAME).exists():
        with suppress(sqlite3.Error), closing(_connect(home, wait=1)) as db, db:
            removed = db.execute("SELECT number FROM logs WHERE path = ?", [os.fsencode(log)])
            for (number,) in removed.fetchall():
                _drop(db, number)


def _search(home: Path, sessions: Sequence[Saved], words: list[str], limit: int) -> list[Match]:
    phrases = ['"{}"*'.format(_spaced(word).replace('"', '""')) for word in words]
    with closing(_connect(home, LOCK_WAIT_SECONDS)) as db:
        numbered = _update(db, sessions)
        last = f"SELECT rowid >> {_BITS}, max(rowid) FROM texts WHERE texts MATCH ? GROUP BY 1"
        rows = {query: dict(db.execute(last, [query])) for query in {*phrases, " ".join(phrases)}}
        holding = ((n, s) for n, s in numbered if all(n in rows[phrase] for phrase in phrases))
        matches = []
        for number, session in islice(holding, limit):
            # One message with all the words says more than one with the first.
            row = rows[" ".join(phrases)].get(number, rows[phrases[0]][number])
            for (text,) in db.execute("SELECT text FROM texts WHERE rowid = ?", [row]):
                matches.append(Match(session, _excerpt(text.replace(_GAP, ""), words[0])))
        return matches


def _excerpt(text: str, word: str) -> str:
    found = re.search(re.escape(word), text, re.IGNORECASE)
    start = max(found.start() - EXCERPT_CHARS // 4, 0) if found else 0
    return "…" * bool(start) + gist(text[start:], EXCERPT_CHARS)


def _connect(home: Path, wait: float) -> sqlite3.Connection:
    os.close(os.open(home / NAME, os.O_RDWR | os.O_CREAT, 0o600))
    db = sqlite3.connect(home / NAME, timeout=wait)
    try:
        db.executescript(_SCHEMA)
    except sqlite3.Error:
        db.close()
        raise
    return db


def _update(db: sqlite3.Connection, sessions: Sequence[Saved]) -> list[tuple[int, Saved]]:
    """Take in what the logs have gained, and return the sessions with their numbers."""
    numbered = []
    for first in range(0, len(sessions), _BATCH):
        with db:
            db.execute("BEGIN IMMEDIATE")
            numbered += [(_take_in(db, s), s) for s in sessions[first : first + _BATCH]]
    return numbered


def _take_in(db: sqlite3.Connection, session: Saved) -> int:
    key = os.fsencode(f"{session.folder}/{session.id}.jsonl")
    row = db.execute("SELECT number, size, offset FROM logs WHERE path = ?", [key]).fetchone()
    if row and row[1] == session.size:
        return int(row[0])
    if row and row[1] > session.size:
        _drop(db, row[0])
        row = None
    number, _size, offset = row or (None, 0, 0)
    number = number or db.execute("INSERT INTO logs (path) VALUES (?)", [key]).lastrowid or 0
    put, base = "INSERT OR REPLACE INTO texts (rowid, text) VALUES (?, ?)", number << _BITS
    db.execute(put, [base, _spaced(f"{session.title}\n{session.branch}")])
    with suppress(OSError):
        # The last line is read again next time: it may be only half written.
        for offset, record in lines.scan(session.path, offset):  # noqa: B020
            if text := "\n".join(_texts(record)).strip():
                db.execute(put, [base + offset, _spaced(text)])
    done = [session.size, offset, number]
    db.execute("UPDATE logs SET size = ?, offset = ? WHERE number = ?", done)
    return number


def _texts(record: lines.Record | None) -> Iterator[str]:
    said = conversation.message(record) if record and record.get("role") != "tool" else None
    if said and not said.source:
        yield said.text[:MAX_TEXT_CHARS]
        for call in said.calls:
            values = conversation.arguments(call).values()
            yield from (value[:MAX_ARGUMENT_CHARS] for value in values if isinstance(value, str))


def _drop(db: sqlite3.Connection, number: int) -> None:
    span = number << _BITS, (number + 1) << _BITS
    db.execute("DELETE FROM texts WHERE rowid >= ? AND rowid < ?", span)
    db.execute("DELETE FROM logs WHERE number = ?", [number])


def _spaced(text: str) -> str:
    text = clean(text).replace("\0", " ")
    return text if text.isascii() else _UNSPACED.sub(rf"{_GAP}\g<0>{_GAP}", text)
