"""httpx's transport for requests that need no proxy: h11 on asyncio's streams.

httpx's own would import httpcore and anyio, which is a seventh of DeepCode's start-up.
"""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import h11
import httpx

from deepcode_sdk.dialing import _connected

# A step may wait minutes for a command or the user, and a new TLS connection costs round trips.
IDLE_SECONDS = 120
MAX_IDLE = 128
MAX_HEADER_BYTES = 100 << 10
_Place = tuple[str, str, int, str]
_FAILURES = {
    "connect": (httpx.ConnectTimeout, httpx.ConnectError),
    "read": (httpx.ReadTimeout, httpx.ReadError),
    "write": (httpx.WriteTimeout, httpx.WriteError),
}


class Direct(httpx.AsyncBaseTransport):
    def __init__(self, trust: Callable[[], ssl.SSLContext]) -> None:
        self._trust = trust
        self._open: set[_Connection] = set()
        self._idle: list[_Connection] = []

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if url.scheme not in ("http", "https") or not url.host:
            raise httpx.UnsupportedProtocol("the address must start with https:// or http://")
        host, port = url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)
        place = (url.scheme, host, port, request.extensions.get("address", host))
        limits = request.extensions.get("timeout", {})
        connection = self._reuse(place) or await self._connect(place, limits)
        try:
            head = await connection.exchange(request, limits)
        except BaseException:
            self._close(connection)
            raise
        return httpx.Response(
            head.status_code,
            headers=head.headers.raw_items(),
            stream=_Body(connection, limits, self._release),
            extensions={"http_version": b"HTTP/" + head.http_version, "reason_phrase": head.reason},
        )

    async def aclose(self) -> None:
        self._idle.clear()
        for connection in list(self._open):
            self._close(connection)
        await asyncio.sleep(0)  # the loop closes the sockets on its next turn

    def _reuse(self, place: _Place) -> "_Connection | None":
        for connection in [each for each in reversed(self._idle) if each.place == place]:
            self._idle.remove(connection)
            if connection.is_fresh():
                return connection
            self._close(connection)
        return None

    async def _connect(self, place: _Place, limits: dict[str, Any]) -> "_Connection":
        scheme, host, port, address = place
        trust = self._trust() if scheme == "https" else None
        async with _phase("connect", limits):
            sock = await _connected(address, port, limits.get("connect"))
            name = host if trust else None
            streams = await asyncio.open_connection(sock=sock, ssl=trust, server_hostname=name)
        self._open.add(connection := _Connection(place, *streams))
        return connection

    def _release(self, connection: "_Connection") -> None:
        if not connection.rest():
            return self._close(connection)
        self._idle.append(connection)
        if len(self._idle) > MAX_IDLE:
            self._close(self._idle.pop(0))
        return None

    def _close(self, connection: "_Connection") -> None:
        self._open.discard(connection)
        connection.writer.transport.abort()


class _Connection:
    def __init__(
        self, place: _Place, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self.place, self.writer, self._reader = place, writer, reader
        self._state = h11.Connection(h11.CLIENT, MAX_HEADER_BYTES)
        self._rested = 0.0

    async def exchange(self, request: httpx.Request, limits: dict[str, Any]) -> h11.Response:
        """Send the request, and read as far as the head of the response."""
        # A server may refuse a request before it has read it all, and its answer says why.
        with suppress(httpx.WriteError):
            await self._send(request, limits)
        while not isinstance(event := await self.event(limits), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise httpx.RemoteProtocolError("the server sent no response")
        return event

    async def event(self, limits: dict[str, Any]) -> object:
        try:
            while (event := self._state.next_event()) is h11.NEED_DATA:
                async with _phase("read", limits):
                    data = await self._reader.read(1 << 16)
                if not data and self._state.their_state is h11.SEND_RESPONSE:
                    raise httpx.RemoteProtocolError("the server hung up without a response")
                self._state.receive_data(data)
        except h11.RemoteProtocolError as error:
            raise httpx.RemoteProtocolError(str(error)) from None
        return event

    def rest(self) -> bool:
        """Make ready for another request, if the last one left the connection fit for it."""
        state = self._state
        if not (state.our_state is state.their_state is h11.DONE) or state.trailing_data[0]:
            return False
        state.start_next_cycle()
        self._rested = time.monotonic()
        return True

    def is_fresh(self) -> bool:
        # The buffer may hold a farewell such as a 408, and streams have no public way to ask.
        spoken = self._reader._buffer or self._reader.at_eof()  # type: ignore[attr-defined]
        ended = spoken or self.writer.is_closing()
        return not ended and time.monotonic() - self._rested < IDLE_SECONDS

    async def _send(self, request: httpx.Request, limits: dict[str, Any]) -> None:
        assert isinstance(request.stream, httpx.AsyncByteStream)
        encode, target = self._state.send, request.url.raw_path
        try:
            data = encode(
                h11.Request(method=request.method, target=target, headers=request.headers.raw)
            )
            async for piece in request.stream:
                await self._write(data + encode(h11.Data(piece)), limits)
                data = b""
            await self._write(data + encode(h11.EndOfMessage()), limits)
        except h11.LocalProtocolError as error:
            raise httpx.LocalProtocolError(str(error)) from None

    async def _write(self, data: bytes, limits: dict[str, Any]) -> None:
        if data:
            async with _phase("write", limits):
                self.writer.write(data)
                await self.writer.drain()


class _Body(httpx.AsyncByteStream):
    def __init__(
        self,
        connection: _Connection,
        limits: dict[str, Any],
        release: Callable[[_Connection], None],
    ) -> None:
        self._connection, self._limits, self._release = connection, limits, release

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._connection.event(self._limits), h11.Data):
            yield bytes(event.data)

    async def aclose(self) -> None:
        self._release(self._connection)


@asynccontextmanager
async def _phase(name: str, limits: dict[str, Any]) -> AsyncIterator[None]:
    late, broken = _FAILURES[name]
    try:
        async with asyncio.timeout(limits.get(name)):
            yield
    except TimeoutError as error:
        raise late(str(error)) from error
    except (OSError, UnicodeError) as error:
        raise broken(str(error)) from error
