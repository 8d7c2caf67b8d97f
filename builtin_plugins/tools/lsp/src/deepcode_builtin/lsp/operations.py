"""Runs an operation of the LSP tool, within its deadline."""

import asyncio
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from deepcode_builtin.lsp import positions, reports
from deepcode_builtin.lsp.connection import METHOD_NOT_FOUND, Refused
from deepcode_builtin.lsp.pool import pool_of
from deepcode_builtin.lsp.reports import Place, Reporter, place
from deepcode_builtin.lsp.server import Server
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.files import Files

T = TypeVar("T")
PAGE_ROWS = 200
MAX_HOVER_CHARS = 6_000
_LOCATING = {
    "goToDefinition": "definition",
    "goToImplementation": "implementation",
    "findReferences": "references",
}
_OF_A_FILE = ("diagnostics", "documentSymbol")


class Asked(NamedTuple):
    operation: str
    file_path: str
    symbol: str
    line: int
    character: int
    offset: int


async def answer(ctx: Context, asked: Asked) -> ToolResult:
    pointed = asked.line and asked.character and asked.operation != "workspaceSymbol"
    if not (asked.operation in _OF_A_FILE or positions.parts_of(asked.symbol) or pointed):
        raise ToolError(f"{asked.operation} needs a symbol, such as total or Cart.total.")
    files, pool, seconds = ctx.get(Files), pool_of(ctx), ctx.settings["lsp.timeoutSeconds"]
    # Servers answer with real paths.
    path = Path(os.path.realpath(files.read(files.resolve(asked.file_path)).path))
    server = await pool.server(ctx, path)
    name = server.definition.name
    try:
        async with asyncio.timeout(seconds):
            await server.ready()
            lines = await server.sync(path)
            await _warm(server, path, seconds)
            result = await _Operation(ctx, server, path, lines, asked).run()
    except TimeoutError:
        doing = next((f" ({work})" for work in server.busy.values()), "")
        raise ToolError(
            f"{name} gave no answer in {seconds:g} s{doing}. Use CodeIndex or Grep, or try later."
        ) from None
    except Refused as error:
        if error.code == METHOD_NOT_FOUND:
            raise ToolError(f"{name} cannot do {asked.operation}. Use CodeIndex or Grep.") from None
        raise
    except (LookupError, TypeError, AttributeError) as error:
        raise ToolError(f"{name} gave a malformed answer ({error!r}). Use CodeIndex.") from None
    del pool.edits.misses[server]
    return result


async def _warm(server: Server, path: Path, seconds: float) -> None:
    """A server that is still loading answers from what it has so far. Its first verdict on a file
    shows that it has begun, and its reports of progress that it has finished."""
    if not server.warm:
        with suppress(TimeoutError, Refused):
            async with asyncio.timeout(seconds / 6):
                await server.diagnostics(path, 0)
        server.warm = True
    await server.idle(seconds / 2)


class _Operation:
    def __init__(
        self, ctx: Context, server: Server, path: Path, lines: list[str], asked: Asked
    ) -> None:
        self._server, self._path, self._lines, self._asked = server, path, lines, asked
        self._reporter = Reporter(ctx)
        self._notes: list[str] = []
        if work := next(iter(server.busy.values()), ""):
            self._notes.append(f"[The server is busy ({work}), so this may be incomplete.]")

    async def run(self) -> ToolResult:
        operation = self._asked.operation
        if operation == "diagnostics":
            every = await self._server.diagnostics(self._path, 0)
            items = [item for item in every if reports.severity(item) <= reports.WARNING]
            items.sort(key=lambda item: (reports.severity(item), item["range"]["start"]["line"]))
            row = partial(self._reporter.diagnostic, self._path)
            return self._page(items, row, "No errors or warnings.")
        if operation == "documentSymbol":
            return self._page(
                reports.outline(await self._ask("documentSymbol")), str, "No symbols."
            )
        if operation == "workspaceSymbol":
            return self._places(await self._search(), f"No symbol matches {self._asked.symbol}.")
        at = await self._position()
        none = f"Nothing was found for {self._reporter.row(Place(self._path.as_uri(), at['line']))}"
        if operation == "hover":
            return await self._hover(at, none)
        if operation in _LOCATING:
            return self._places(await self._locate(_LOCATING[operation], at), none)
        return self._places(sorted(await self._calls(operation, at)), none)

    async def _ask(self, method: str, **more: object) -> Any:
        about = {"textDocument": {"uri": self._path.as_uri()}, **more}
        return await self._server.request(f"textDocument/{method}", about)

    async def _position(self) -> positions.Position:
        _operation, _file, symbol, line, character, _offset = self._asked
        if not (parts := positions.parts_of(symbol)):
            return positions.pointed(self._lines, line, character)
        if not line:
            with suppress(Refused):
                if found := positions.defined(
                    self._lines, await self._ask("documentSymbol"), symbol
                ):
                    if others := sorted({at["line"] + 1 for at in found} - {found[0]["line"] + 1}):
                        self._notes.append(
                            f"[This is the {parts[-1]} on line {found[0]['line'] + 1}."
                            f" For another, give its line: {', '.join(map(str, others[:10]))}.]"
                        )
                    return found[0]
        return positions.named(self._lines, symbol, line, character)

    async def _locate(self, method: str, at: positions.Position) -> list[Place]:
        more = {"context": {"includeDeclaration": True}} if method == "references" else {}
        found = await self._ask(method, position=at, **more) or []
        return sorted(map(place, found if isinstance(found, list) else [found]))

    async def _search(self) -> list[Place]:
        name = positions.parts_of(self._asked.symbol)[-1]
        found = await self._server.request("workspace/symbol", {"query": name}) or []
        found.sort(key=lambda each: positions.parts_of(each["name"])[-1:] != [name])
        return [place(each["location"], f"{reports.kind(each)} {each['name']}") for each in found]

    async def _calls(self, direction: str, at: positions.Position) -> list[Place]:
        places: list[Place] = []
        for item in await self._ask("prepareCallHierarchy", position=at) or ():
            calls = await self._server.request(f"callHierarchy/{direction}", {"item": item})
            for call in calls or ():
                if caller := call.get("from"):
                    label = f"in {os.path.basename(caller['name'])}"
                    sites = [{"uri": caller["uri"], "range": span} for span in call["fromRanges"]]
                    places += [place(site, label) for site in sites or [caller]]
                else:
                    places.append(place(call["to"], call["to"]["name"]))
        return places

    async def _hover(self, at: positions.Position, none: str) -> ToolResult:
        with suppress(Refused):  # it would give away a constant's value, or a comment
            if not all(self._reporter.shown(p.uri) for p in await self._locate("definition", at)):
                raise ToolError("It is defined in a file that you may not read.")
        text = reports.hover_text((await self._ask("hover", position=at) or {}).get("contents"))
        text = text if len(text) <= MAX_HOVER_CHARS else f"{text[:MAX_HOVER_CHARS]}…"
        return self._page([text] if text else [], str, none)

    def _places(self, places: Iterable[Place], none: str) -> ToolResult:
        every = dict.fromkeys(places)
        shown = [found for found in every if self._reporter.shown(found.uri)]
        if hidden := len(every) - len(shown):
            self._notes.append(f"[Left out, in files that you may not read: {hidden}.]")
        return self._page(shown, self._reporter.row, none)

    def _page(self, items: Sequence[T], row: Callable[[T], str], none: str) -> ToolResult:
        end = self._asked.offset + PAGE_ROWS
        rows = [row(item) for item in items[self._asked.offset : end]]
        if len(items) > end:
            rows.append(f"[{len(items)} in all. Continue with offset={end}.]")
        rows = rows or [f"There are only {len(items)}. Give a smaller offset." if items else none]
        summary = f"{self._asked.operation}: {len(items)}"
        return ToolResult(
            "\n".join(rows + self._notes), summary=summary, data={"count": len(items)}
        )
