"""A small HTTP server on loopback, whose handler streams its answer."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress

import h11

MAX_BODY_BYTES = 64 << 20  # DeepSeek takes 48 MiB
MAX_CONNECTIONS = 256


class Visit:
    """One request, and the way to answer it. Header names are in lower case."""

    def __init__(
        self, link: h11.Connection, writer: asyncio.StreamWriter, head: h11.Request, body: bytes
    ) -> None:
        self._link, self._writer, self.body = link, writer, body
        self.method = head.method.decode()
        self.path, _mark, self.query = head.target.decode().partition("?")
        self.headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        self.started = False

    async def start(self, status: int, headers: Mapping[str, str]) -> None:
        self.started = True
        await self._send(h11.Response(status_code=status, headers=list(headers.items())))

    async def write(self, data: bytes) -> None:
        if self.method != "HEAD":
            await self._send(h11.Data(data))

    async def finish(self) -> None:
        """An answer that is not finished ends with its connection, as one that broke off does."""
        await self._send(h11.EndOfMessage())

    async def _send(self, event: h11.Event) -> None:
        self._writer.write(self._link.send(event) or b"")
        await self._writer.drain()


@asynccontextmanager
async def listen(handle: Callable[[Visit], Awaitable[None]]) -> AsyncIterator[int]:
    """Serve on a free port. Leaving cancels the handlers, and waits for them."""
    running: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(running) >= MAX_CONNECTIONS:
            return writer.close()
        running.add(task := asyncio.create_task(_serve(reader, writer, handle)))
        return task.add_done_callback(running.discard)

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        if cancelled := [task for task in running if task.cancel()]:
            await asyncio.wait(cancelled)


async def _serve(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    handle: Callable[[Visit], Awaitable[None]],
) -> None:
    link, body = h11.Connection(h11.SERVER), bytearray()
    try:
        with suppress(OSError, h11.ProtocolError):  # the client has gone, or speaks no HTTP
            while len(body) <= MAX_BODY_BYTES:
                event = link.next_event()
                if event is h11.NEED_DATA:
                    if link.they_are_waiting_for_100_continue:
                        writer.write(
                            link.send(h11.InformationalResponse(status_code=100, headers=[]))
                        )
                    link.receive_data(await reader.read(1 << 18))
                elif isinstance(event, h11.Request):
                    head, body = event, bytearray()
                elif isinstance(event, h11.Data):
                    body += event.data
                elif isinstance(event, h11.EndOfMessage):
                    await handle(Visit(link, writer, head, bytes(body)))
                    link.start_next_cycle()
                else:
                    return
    finally:
        writer.close()
