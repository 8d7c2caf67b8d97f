"""Accepts connections, and copies bytes between two of them."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
MAX_CONNECTIONS = 400


class Relay:
    """Owns the connections of one sandbox, so that they end with it."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    async def serve(
        self, listener: socket.socket, connect: Callable[[Streams], Awaitable[Streams | None]]
    ) -> asyncio.Server:
        """Join each client of a bound socket to what `connect` returns for it."""

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            if len(self._tasks) >= MAX_CONNECTIONS:
                return writer.close()
            self._tasks.add(task := asyncio.create_task(_join((reader, writer), connect)))
            return task.add_done_callback(self._tasks.discard)

        return await asyncio.start_server(accept, sock=listener, backlog=MAX_CONNECTIONS)

    async def aclose(self) -> None:
        if running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running)


async def _join(client: Streams, connect: Callable[[Streams], Awaitable[Streams | None]]) -> None:
    server = None
    try:
        with suppress(OSError, EOFError):
            if server := await connect(client):
                await asyncio.gather(_copy(client[0], server[1]), _copy(server[0], client[1]))
    finally:
        client[1].close()
        if server:
            server[1].close()


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(1 << 18):
            writer.write(data)
            await writer.drain()
        if writer.can_write_eof():
            return writer.write_eof()
    except OSError:
        pass
    return writer.close()
