"""Runs an operation of the CodeIndex tool, and writes one page of its answer."""

import asyncio
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from deepcode_builtin.code_index.graph import Definition, Graph, last_name
from deepcode_builtin.code_index.index import MAX_FILE_BYTES, Index
from deepcode_builtin.code_index.parsing import LANGUAGES, Symbol, grammar_of, parse
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.files import Files, visible
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.text import clean, gist
from deepcode_sdk.worktrees import workspace

_ = translator(__file__)
T = TypeVar("T")
PAGE_ROWS = {"outline": 400, "search": 50, "references": 100, "callers": 100, "callees": 100}
MAX_LINE_CHARS = 160
MAX_NAMED = 3
MAX_INDIRECT_FILES = 200
MAX_SEARCHED_BYTES = 2_000  # of one line
_BY_NAME = "[Matched by name, not by type: namesakes are included, and some aliases are missed.]"
_IMPORT = re.compile(r"\s*(?:from|import)\s")
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


async def answer(ctx: Context, operation: str, symbol: str, path: str, offset: int) -> ToolResult:
    files, top = ctx.get(Files), workspace(ctx)
    scope = files.resolve(path) if path else top
    if not os.path.isdir(scope):
        text = files.read(scope).text
        if (grammar := grammar_of(scope.name)) is None:
            raise ToolError(f"CodeIndex reads only {LANGUAGES}. For {path}, use Grep or Read.")
        if len(text) > MAX_FILE_BYTES:
            raise ToolError(f"{path} is over {MAX_FILE_BYTES:,} bytes. Use Grep or Read.")
        if operation == "outline":
            parsed = await asyncio.to_thread(parse, grammar, text)
            notes = ["[The file has syntax errors, so some may be missing.]"] * parsed.broken
            return _page("outline", parsed.symbols, _outlined, offset, notes, "No definitions.")
    elif operation == "outline":
        raise ToolError("outline needs a file as its path. To list a folder, use Glob.")
    if not last_name(symbol := clean(symbol)):
        raise ToolError(f"{operation} needs a symbol, such as total or Cart.total.")
    index = Index(ctx)

    async def attempt() -> ToolResult:
        # The path says whose callees are meant. They may be defined anywhere.
        await index.refresh(top if operation == "callees" and top in scope.parents else scope)
        return await asyncio.to_thread(_Report(ctx, index, scope, offset).run, operation, symbol)

    try:
        try:
            return await attempt()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in _DAMAGED:
                raise
            index.discard()
            return await attempt()
    except sqlite3.Error as error:
        raise ToolError(f"The index {index.path} cannot be used: {error}. Use Grep.") from None


class _Report:
    def __init__(self, ctx: Context, index: Index, scope: Path, offset: int) -> None:
        self._ctx, self._index, self._scope, self._offset = ctx, index, scope, offset
        self._files = ctx.get(Files)
        self._label = cache(lambda path: self._files.label(Path(path)))
        self._lines = cache(lambda path: self._files.read(Path(path)).text.split("\n"))
        self._notes = [] if scope == workspace(ctx) else [f"[Only in {self._label(scope)}.]"]
        if large := list(visible(ctx, scope, index.too_large)):
            self._notes.append(f"[Too large to index: {_some([*map(self._label, large)])}.]")

    def run(self, operation: str, symbol: str) -> ToolResult:
        rules = self._ctx.find(Permissions)

        @cache
        def shown(path: str) -> bool:
            return path in self._index.listed and (rules is None or rules.readable(path))

        with self._index.opened() as database:
            graph = Graph(database, shown)
            if operation == "callees":
                return self._callees(graph, symbol)
            if operation != "search":
                return self._uses(graph, operation, symbol)
            none = f"No definition matches {symbol}. {self._covered()}"
            return _page("search", graph.search(symbol), self._row, self._offset, self._notes, none)

    def _uses(self, graph: Graph, operation: str, symbol: str) -> ToolResult:
        def row(use: tuple[str, int]) -> str:
            (path, line), inside = use, graph.around(*use)
            text = gist("".join(self._lines(path)[line - 1 : line]), MAX_LINE_CHARS)
            return f"{self._label(path)}:{line}{inside and f' in {inside}'}: {text}"

        name = last_name(symbol)
        places = [f"{d.symbol.qualified} ({self._place(d)})" for d in graph.definitions(name)]
        notes = [f"[Definitions of this name: {_some(places) or 'none'}.]", _BY_NAME, *self._notes]
        uses = graph.uses(name, operation == "callers")
        if operation == "callers":
            rest = graph.uncalled(name)
            uses = sorted({*uses, *self._indirect(graph, symbol, rest)})
            if (others := len({*rest} - {*uses}) - len(places)) > 0:
                notes.append(f"[Other uses (import, callback): {others}. See references.]")
        none = f"No {operation} of {name}. {self._covered()}"
        return _page(operation, uses, row, self._offset, notes, none)

    def _indirect(
        self, graph: Graph, symbol: str, uncalled: Sequence[tuple[str, int]]
    ) -> Iterator[tuple[str, int]]:
        """Where a method is read as a property or handed on, and the calls of an import's alias."""
        name = last_name(symbol)
        is_method = {found.symbol.kind for found in graph.definitions(symbol)} == {"method"}
        member = re.compile(rf"\.{re.escape(name)}\b(?!\s*=[^=])")
        renamed = re.compile(rf"\s*(?:(?:from|import|use)\b.*\W)?{re.escape(name)} as (\w+)")
        for path, uses in islice(groupby(uncalled, itemgetter(0)), MAX_INDIRECT_FILES):
            data = b""
            with suppress(OSError):  # as bytes, since to decode every file would double the time
                data = Path(path).read_bytes()
            lines = data.split(b"\n") if is_method or f"{name} as ".encode() in data else []
            for _path, line in uses if lines else ():
                text = b"".join(lines[line - 1 : line])[:MAX_SEARCHED_BYTES].decode(
                    errors="replace"
                )
                if is_method and member.search(text) and not _IMPORT.match(text):
                    yield path, line
                elif alias := renamed.match(text):
                    yield from (call for call in graph.uses(alias[1], True) if call[0] == path)

    def _callees(self, graph: Graph, symbol: str) -> ToolResult:
        def row(call: tuple[Definition, int, str]) -> str:
            caller, line, name = call
            nearest = sorted(graph.definitions(name), key=lambda found: found.path != caller.path)
            targets = _some([self._place(found) for found in nearest])
            where = f"{self._label(caller.path)}:{line} in {caller.symbol.qualified}"
            return f"{where}: {name}{targets and f' → {targets}'}"

        callers = [d for d in graph.definitions(symbol) if Path(d.path).is_relative_to(self._scope)]
        calls = [(caller, *call) for caller in callers for call in graph.calls(caller)]
        none = f"{symbol} calls nothing." if callers else f"No definition of {symbol}. Try search."
        return _page("callees", calls, row, self._offset, [_BY_NAME, *self._notes], none)

    def _row(self, found: Definition) -> str:
        symbol = found.symbol
        where = f"{self._label(found.path)}:{_span(symbol)}"
        return f"{where} {symbol.kind} {symbol.qualified}: {symbol.signature}"

    def _place(self, found: Definition) -> str:
        return f"{self._label(found.path)}:{found.symbol.line}"

    def _covered(self) -> str:
        return f"The index has the {LANGUAGES} files that are not ignored or forbidden."


def _outlined(symbol: Symbol) -> str:
    return f"{_span(symbol)} {'  ' * symbol.qualified.count('.')}{symbol.signature}"


def _span(symbol: Symbol) -> str:
    return f"{symbol.first}-{symbol.last}" if symbol.last > symbol.first else str(symbol.first)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if names[MAX_NAMED:] else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _page(
    operation: str,
    items: Sequence[T],
    row: Callable[[T], str],
    offset: int,
    notes: Sequence[str],
    none: str,
) -> ToolResult:
    end = offset + PAGE_ROWS[operation]
    rows = [row(item) for item in items[offset:end]]
    if len(items) > end:
        rows.append(f"[{len(items)} in all. Continue with offset={end}.]")
    elif not rows:
        rows = [f"There are only {len(items)} results. Give a smaller offset." if items else none]
    summary = _("results: {count}").format(count=len(items))
    return ToolResult("\n".join([*rows, *notes]), summary=summary, data={"count": len(items)})
