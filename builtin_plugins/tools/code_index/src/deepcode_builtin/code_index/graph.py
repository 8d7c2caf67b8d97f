"""Looks up definitions, uses and calls in a refreshed index, by name."""

import os
import re
import sqlite3
from collections.abc import Callable
from typing import Any, NamedTuple

from deepcode_builtin.code_index.parsing import Symbol

_SYMBOLS = (
    "SELECT path, name, qualified, kind, line, first, last, signature"
    " FROM symbols JOIN files ON file = id WHERE "
)
_USES = "SELECT path, name, lines, calls FROM uses JOIN files ON file = id WHERE "


class Definition(NamedTuple):
    path: str
    symbol: Symbol


class Graph:
    """`shown` says which files count."""

    def __init__(self, database: sqlite3.Connection, shown: Callable[[str], bool]) -> None:
        self._database, self._shown = database, shown

    def search(self, text: str) -> list[Definition]:
        """Whole names come first, then those that begin with the text, and short before long."""
        text, name = dotted(text), last_name(text)
        pattern = "%" + re.sub(r"([%_\\])", r"\\\1", text).replace("*", "%") + "%"
        column = "qualified" if "." in text else "name"
        matching = f"SELECT rowid FROM symbols WHERE {column} LIKE ? ESCAPE '\\'"

        def rank(found: Definition) -> tuple[object, ...]:
            own = found.symbol.name
            return own != name, not own.lower().startswith(name.lower()), len(own), found.path

        return sorted(self._symbols(f"symbols.rowid IN ({matching})", pattern), key=rank)

    def definitions(self, text: str) -> list[Definition]:
        """What comes before the last dot narrows them, if it is a class or a module of theirs."""
        named = sorted(d for d in self._symbols("name = ?", last_name(text)) if d[1].kind != "impl")

        def in_full(found: Definition) -> str:
            return f"{os.path.splitext(found.path)[0].replace('/', '.')}.{found.symbol.qualified}"

        return [found for found in named if in_full(found).endswith(f".{dotted(text)}")] or named

    def uses(self, text: str, calls_only: bool) -> list[tuple[str, int]]:
        rows = sorted(self._rows(_USES + "name = ?", last_name(text)))
        return [
            (path, int(line))
            for path, _name, lines, calls in rows
            for line in (calls if calls_only else lines).split()
        ]

    def uncalled(self, text: str) -> list[tuple[str, int]]:
        """The lines that have the name and do not call it."""
        rows = sorted(self._rows(_USES + "name = ? AND lines != calls", last_name(text)))
        return [
            (path, int(line))
            for path, _name, lines, calls in rows
            for line in sorted({*lines.split()} - {*calls.split()}, key=int)
        ]

    def calls(self, caller: Definition) -> list[tuple[int, str]]:
        """Each name that is called in a definition, with the first line that does so."""
        found = []
        for _path, name, _lines, calls in self._rows(_USES + "path = ?", os.fsencode(caller.path)):
            inside = (n for n in map(int, calls.split()) if caller[1].first <= n <= caller[1].last)
            if line := next(inside, 0):
                found.append((line, name))
        return sorted(found)

    def around(self, path: str, line: int) -> str:
        """The innermost definition that has this line in it."""
        where = "path = ? AND first <= ?2 AND last >= ?2 ORDER BY first DESC, last LIMIT 1"
        found = self._symbols(where, os.fsencode(path), line)
        return found[0].symbol.qualified if found else ""

    def _symbols(self, where: str, *values: object) -> list[Definition]:
        rows = self._rows(_SYMBOLS + where, *values)
        return [Definition(path, Symbol(*rest)) for path, *rest in rows]

    def _rows(self, query: str, *values: object) -> list[Any]:
        rows = ((os.fsdecode(path), *rest) for path, *rest in self._database.execute(query, values))
        return [row for row in rows if self._shown(row[0])]


def dotted(text: str) -> str:
    """`def total(self)`, `Cart::total` and `(*Cart).total` as `total` and `Cart.total`."""
    text = re.sub(r"^\(\*?(\w+)\)", r"\1", text.strip(" `")).partition("(")[0]
    return re.sub(r"::|->|(?<=\w)#", ".", (text.split() or [""])[-1]).rstrip("!")


def last_name(text: str) -> str:
    return dotted(text).rpartition(".")[2]
