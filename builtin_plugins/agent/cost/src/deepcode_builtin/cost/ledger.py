"""The spend of all sessions: a file for each day, to which every process appends lines."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.cost.money import from_record, to_record, total
from deepcode_sdk import DeepCodeError
from deepcode_sdk.cost import Spend
from deepcode_sdk.storage import locked, private_folder, write_atomically

FORMAT_VERSION = 1
KEPT_DAYS = 400
FOLD_ABOVE_BYTES = 32_768
_OPENING = b'{"version":'


class Entry(NamedTuple):
    project: str
    model: str
    spend: Spend


class Ledger:
    """A line is one `write` to a file opened for appending, so writers need no lock."""

    def __init__(self, home: Path) -> None:
        self.folder = home / "spend"
        self._day, self._offset, self._today = date.min, 0, Spend()

    def add(self, entry: Entry) -> None:
        """Raises `OSError`."""
        path = self._file(date.today())
        first = not path.exists()
        if first:
            private_folder(self.folder)
        with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb", 0) as file:
            file.write(_line(entry))
        if first:
            with suppress(OSError, DeepCodeError):  # tomorrow is another chance
                self._tidy()

    def today(self) -> Spend:
        """Reads only what has been added since the last time."""
        if self._day != date.today():
            self._day, self._offset, self._today = date.today(), 0, Spend()
        data = self._read(self._day, self._offset)
        if data := data[: data.rfind(b"\n") + 1]:
            self._offset += len(data)
            self._today = total([self._today, *(entry.spend for entry in _entries(data))])
        return self._today

    def recent(self, days: int) -> dict[date, list[Entry]]:
        """The days that have entries, newest first."""
        dates = (date.today() - timedelta(back) for back in range(days))
        return {day: found for day in dates if (found := list(_entries(self._read(day))))}

    def _file(self, day: date) -> Path:
        return self.folder / f"{day}.jsonl"

    def _read(self, day: date, offset: int = 0) -> bytes:
        try:
            with self._file(day).open("rb") as file:
                file.seek(offset)
                return file.read()
        except (FileNotFoundError, NotADirectoryError):
            return b""

    def _tidy(self) -> None:
        """Delete the oldest days, and fold long ones into a line for each project and model.
        Yesterday is left alone, since a process may still be writing to it."""
        oldest, newest = (self._file(date.today() - timedelta(n)) for n in (KEPT_DAYS, 2))
        with locked(oldest):
            for path in self.folder.glob("????-??-??.jsonl"):
                if path <= oldest:
                    path.unlink()
                elif path <= newest and path.stat().st_size > FOLD_ABOVE_BYTES:
                    _fold(path)


def _fold(path: Path) -> None:
    groups: dict[tuple[str, str], list[Spend]] = {}
    unread: list[bytes] = []  # a newer DeepCode's, perhaps
    for line in path.read_bytes().splitlines():
        if entry := next(_entries(line), None):
            groups.setdefault((entry.project, entry.model), []).append(entry.spend)
        else:
            unread.append(line + b"\n")
    folded = [_line(Entry(*key, total(parts))) for key, parts in groups.items()]
    write_atomically(path, b"".join(folded + unread))


def _line(entry: Entry) -> bytes:
    record = {"version": FORMAT_VERSION, "project": entry.project, "model": entry.model}
    return json.dumps(record | to_record(entry.spend), separators=(",", ":")).encode() + b"\n"


def _entries(data: bytes) -> Iterator[Entry]:
    for line in data.splitlines():
        with suppress(ValueError, KeyError, TypeError, RecursionError):
            # After a full disk, a line may begin with the torn half of another.
            record = json.loads(line[max(0, line.rfind(_OPENING)) :])
            if record["version"] == FORMAT_VERSION:
                yield Entry(str(record["project"]), str(record["model"]), from_record(record))
