"""Adds the errors that an edit has caused to its result."""

import asyncio
import os
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from attrs import evolve

from deepcode_builtin.lsp.reports import ERROR, Reporter, severity
from deepcode_builtin.lsp.server import Server
from deepcode_sdk import Call, Context, ToolResult
from deepcode_sdk.files import visible
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_SHOWN = 10
MAX_MISSES = 3  # after as many missed deadlines in a row, edits stop waiting for that server


class _Error(NamedTuple):
    message: str
    source: str
    item: Any


class Edits:
    """An error is new if the file now has more with its message. Lines move, so they only say
    which of several alike is the new one."""

    def __init__(self, running: Callable[[Context, Path], Server | None]) -> None:
        self._running = running
        self._before: dict[tuple[Context, str], dict[Path, list[_Error]]] = {}
        self.misses: Counter[Server] = Counter()

    async def before(self, ctx: Context, call: Call) -> None:
        known = {}
        for path, server in self._targets(ctx, call):
            if (errors := await self._errors(ctx, server, path)) is not None:
                known[path] = errors
        if known:
            self._before[ctx, call.id] = known

    async def after(self, ctx: Context, call: Call, result: ToolResult) -> ToolResult | None:
        known, rows = self._before.pop((ctx, call.id), {}), []
        for path, old in () if result.is_error else known.items():
            server = self._running(ctx, path)
            if server and (now := await self._errors(ctx, server, path)):
                reporter = Reporter(ctx)
                rows += [reporter.diagnostic(path, error.item) for error in _added(old, now)]
        if not rows:
            return None
        more = [f"and {len(rows) - MAX_SHOWN} more"] if rows[MAX_SHOWN:] else []
        text = "\n".join([result.text, "", "New errors:", *rows[:MAX_SHOWN], *more])
        count = _("new errors: {count}").format(count=len(rows))
        return evolve(result, text=text, summary=" · ".join(filter(None, [result.summary, count])))

    def _targets(self, ctx: Context, call: Call) -> Iterator[tuple[Path, Server]]:
        written = [effect.target for effect in call.effects if effect.kind == "write"]
        for name in visible(ctx, ctx.cwd, written if ctx.settings["lsp.editSeconds"] > 0 else []):
            server = self._running(ctx, path := Path(os.path.realpath(name)))
            if server and self.misses[server] < MAX_MISSES:
                yield path, server

    async def _errors(self, ctx: Context, server: Server, path: Path) -> list[_Error] | None:
        if not os.path.exists(path):
            return []
        try:
            async with asyncio.timeout(seconds := ctx.settings["lsp.editSeconds"]):
                await server.ready()
                lines = await server.sync(path)
                items = await server.diagnostics(path, seconds / 2)
            errors = [
                _Error(item["message"], "".join(lines[row : row + 1]).strip(), item)
                for item in items
                if severity(item) == ERROR and (row := item["range"]["start"]["line"]) >= 0
            ]
        except Exception:  # whatever the server does, the edit goes ahead
            self.misses[server] += 1
            return None
        del self.misses[server]
        return errors


def _added(old: list[_Error], now: list[_Error]) -> list[_Error]:
    spare = Counter(error.message for error in old)
    unmoved = {error[:2] for error in old}
    added = []
    for error in sorted(now, key=lambda error: error[:2] not in unmoved):
        spare[error.message] -= 1
        if spare[error.message] < 0:
            added.append(error)
    return sorted(added, key=lambda error: error.item["range"]["start"]["line"])
