"""The editor at the other end of stdio: its lines, and what it can do."""

import asyncio
import json
import os
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, BinaryIO

from acp import RequestError
from acp.connection import Connection, MethodHandler
from acp.schema import ClientCapabilities
from deepcode_sdk.text import clean

Json = dict[str, Any]
MAX_LINE_BYTES = 128 << 20


class Client:
    """It is also the connection's transport. Writing blocks, so that messages keep their order
    and none pile up behind an editor that has stopped reading."""

    def __init__(self, output: BinaryIO, handler: MethodHandler) -> None:
        self.can = ClientCapabilities()
        self._output, self._loop = output, asyncio.get_running_loop()
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self.connection = Connection(handler, self, listening=False)
        # The library's reader takes only pipes, and would leave stdin to child processes.
        source = os.fdopen(os.dup(0), "rb")
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        threading.Thread(target=self._read, args=[source], daemon=True).start()

    @property
    def draws_questions(self) -> bool:
        """Whether it takes a question whole, in `_meta`, as our VS Code extension does."""
        return bool((self.can.field_meta or {}).get("deepcode/questions"))

    def update(self, session_id: str, update: Json) -> None:
        params = {"sessionId": session_id, "update": update}
        self._write({"jsonrpc": "2.0", "method": "session/update", "params": params})

    async def request(self, method: str, **params: Any) -> Mapping[str, Any] | None:
        """The editor's answer, or `None` if it failed or has gone."""
        try:
            result = await self.connection.send_request(method, params)
        except (RequestError, ConnectionError):
            return None
        return result if isinstance(result, dict) else {}

    def hang_up(self) -> None:
        self._lines.put_nowait(None)

    async def send(self, message: Json) -> None:
        self._write(message)

    async def receive(self) -> Json | None:
        while (line := await self._lines.get()) is not None:
            try:
                return _message(line)
            except RequestError as error:
                self._write({"jsonrpc": "2.0", "id": None, "error": error.to_error_obj()})
        return None

    async def close(self) -> None:
        with suppress(OSError):
            self._output.close()

    def _write(self, message: Json) -> None:
        line = clean(json.dumps(message, ensure_ascii=False, default=str))
        try:
            self._output.write(f"{line}\n".encode())
            self._output.flush()
        except (OSError, ValueError):
            self.hang_up()

    def _read(self, source: BinaryIO) -> None:
        with suppress(RuntimeError):  # the loop has closed
            with suppress(OSError):
                while line := source.readline(MAX_LINE_BYTES + 1):
                    rest = line
                    while rest and not rest.endswith(b"\n"):
                        rest = source.readline(1 << 20)
                    if not line.isspace():
                        self._loop.call_soon_threadsafe(self._lines.put_nowait, line)
            self._loop.call_soon_threadsafe(self.hang_up)


def _message(line: bytes) -> Json:
    if len(line) > MAX_LINE_BYTES:
        raise RequestError(-32600, f"A message may have at most {MAX_LINE_BYTES >> 20} MB.")
    try:
        message = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise RequestError(-32700, f"This line is not JSON: {error}") from None
    if isinstance(message, dict):
        answers = "result" in message or isinstance(message.get("error"), dict)
        if isinstance(message.get("method"), str) or (answers and "method" not in message):
            return message
    raise RequestError(-32600, "Each line must be one JSON-RPC request, notification or response.")
