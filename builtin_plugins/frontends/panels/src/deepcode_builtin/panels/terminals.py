"""The routes and the socket of the terminal tabs. A terminal outlives a reload of the page."""

import asyncio
import json
import os
from contextlib import AsyncExitStack, suppress

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from deepcode_builtin.panels.pty import Pty
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, Server, body, field, reply
from deepcode_sdk.text import clean

_ = translator(__file__)
MAX_TERMINALS = 32
GONE, TAKEN, MISUSED = 4404, 4409, 4400


class Terminal:
    """A shell, and the one socket that shows it."""

    def __init__(self, pty: Pty, folder: str, resources: AsyncExitStack) -> None:
        self.id, self.pty, self.folder = os.urandom(8).hex(), pty, folder
        self.dismissed = asyncio.Event()
        self.life = asyncio.create_task(self._live(resources))
        self._socket: WebSocket | None = None

    def described(self) -> dict[str, str]:
        shell = os.path.basename(self.pty.shell)
        return {"id": self.id, "shell": clean(shell), "folder": clean(self.folder)}

    async def attach(self, socket: WebSocket) -> None:
        earlier, self._socket = self._socket, socket
        if earlier:
            await _close(earlier, TAKEN)
        showing = asyncio.create_task(self._show(socket))
        try:
            await self._listen(socket)
        finally:
            showing.cancel()
            if self._socket is socket:
                self._socket = None
                self.pty.watching(None)

    async def _live(self, resources: AsyncExitStack) -> None:
        async with resources:
            ends = [asyncio.create_task(each.wait()) for each in (self.pty.process, self.dismissed)]
            try:
                await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for end in ends:
                    end.cancel()
                await self.pty.close()
        self.pty.news.set()

    async def _show(self, socket: WebSocket) -> None:
        pty, kept = self.pty, self.pty.since(0)
        sent = pty.written
        pty.watching(sent)
        with suppress(WebSocketDisconnect, RuntimeError):
            await socket.send_json({"from": sent - len(kept), "live": sent})
            await socket.send_bytes(kept)
            while sent < pty.written or not self.life.done():
                if sent == pty.written:
                    pty.news.clear()
                    await pty.news.wait()
                data, sent = pty.since(sent), pty.written
                await socket.send_bytes(data)
            await socket.send_json({"exit": pty.process.code})
            await socket.close()

    async def _listen(self, socket: WebSocket) -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            if message.get("bytes") is not None:
                self.pty.type(message["bytes"])
                continue
            order = None
            with suppress(ValueError, RecursionError):
                order = json.loads(message["text"])
            match order:
                case {"columns": int(columns), "rows": int(rows)}:
                    self.pty.resize(columns, rows)
                case {"drawn": int(drawn)}:
                    self.pty.watching(drawn)
                case _:
                    return await _close(socket, MISUSED)
        return None


def routes(server: Server) -> list[BaseRoute]:
    terminals: dict[str, Terminal] = {}

    async def listed(request: Request) -> Response:
        return reply({"terminals": [each.described() for each in terminals.values()]})

    async def start(request: Request) -> Response:
        given = await body(request)
        size = field(given, "columns", int, 80), field(given, "rows", int, 24)
        if len(terminals) >= MAX_TERMINALS:
            raise Refusal(_("{n} terminals are open. Close one first.").format(n=MAX_TERMINALS))
        async with AsyncExitStack() as resources:
            ctx = await resources.enter_async_context(
                server.context(field(given, "folder", str, ""))
            )
            pty = await Pty.start(ctx, *size)
            terminal = Terminal(pty, str(ctx.project), resources.pop_all())
        terminals[terminal.id] = terminal
        return reply(terminal.described())

    async def end(request: Request) -> Response:
        if terminal := terminals.get(name := request.path_params["id"]):
            terminal.dismissed.set()
            await asyncio.wait([terminal.life])
            terminals.pop(name, None)
        return reply({})

    async def attach(socket: WebSocket) -> None:
        await socket.accept()
        if terminal := terminals.get(socket.path_params["id"]):
            await terminal.attach(socket)
        else:
            await _close(socket, GONE)

    async def end_all() -> None:
        for terminal in terminals.values():
            terminal.dismissed.set()
        await asyncio.gather(*(terminal.life for terminal in terminals.values()))

    server.on_close(end_all)
    return [
        Route("/api/terminals", listed),
        Route("/api/terminals", start, methods=["POST"]),
        Route("/api/terminals/{id}", end, methods=["DELETE"]),
        WebSocketRoute("/api/terminals/{id}", attach),
    ]


async def _close(socket: WebSocket, code: int) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # it is closed already
        await socket.close(code)
