"""JSON-RPC with a language server, on its standard streams."""

import asyncio
import json
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from typing import Any

from deepcode_sdk import ToolError
from deepcode_sdk.shell import Process
from deepcode_sdk.text import gist

MAX_MESSAGE_BYTES = 64_000_000
KEPT_STDERR_BYTES = 4_000
METHOD_NOT_FOUND = -32601
_OUTDATED = (-32801, -32802)  # the server has dropped the request, and would take it again
_RETRY_SECONDS = 0.1
_LENGTH = re.compile(rb"(?i)content-length: *(\d{1,12})")


class Refused(ToolError):
    """The server answered with an error."""

    def __init__(self, message: str, code: object) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """`hear` gets what the server sends of its own accord, and returns the answer to a request.

    Nothing here has a deadline: callers set theirs. `ended` says why it is of no more use.
    """

    def __init__(self, name: str, process: Process, hear: Callable[[str, Any], Any]) -> None:
        self._name, self._process, self._hear = name, process, hear
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._stderr = b""
        self.ended = ""

    async def serve(self) -> None:
        """Read messages until the server ends."""
        errors, reason = asyncio.create_task(self._keep_stderr()), "was stopped"
        try:
            try:
                while True:
                    self._take(await self._read())
            except asyncio.IncompleteReadError:
                await self._process.stop(0.5)
                await asyncio.wait([errors], timeout=0.5)
                reason = f"exited with code {self._process.code}"
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                reason = f"sent something that is not LSP ({gist(str(error), 200)})"
                await self._process.stop()
        finally:
            errors.cancel()
            said = self._stderr.decode(errors="replace").strip()
            said = said if len(said) < 800 else f"{said[:400]}\n…\n{said[-400:]}"
            self.ended = f"{self._name} {reason}." + (said and f" It said:\n{said}")
            for future in self._waiting.values():
                if not future.done():
                    future.set_result({})

    def notify(self, method: str, params: object = None) -> None:
        self._send({"method": method} | ({} if params is None else {"params": params}))

    async def request(self, method: str, params: object = None) -> Any:
        while True:
            reply = await self._exchange(method, params)
            if not isinstance(error := reply.get("error"), dict):
                return reply.get("result")
            if error.get("code") not in _OUTDATED:
                text = f"{self._name} answered: {gist(str(error.get('message')), 600)}"
                raise Refused(text, error.get("code"))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _exchange(self, method: str, params: object) -> dict[str, Any]:
        if self.ended:
            raise ToolError(self.ended)
        number = next(self._ids)
        future = self._waiting[number] = asyncio.Future[dict[str, Any]]()
        self._send(
            {"id": number, "method": method} | ({} if params is None else {"params": params})
        )
        try:
            if reply := await future:
                return reply
            raise ToolError(self.ended)
        except asyncio.CancelledError:
            self.notify("$/cancelRequest", {"id": number})
            raise
        finally:
            del self._waiting[number]

    def _send(self, message: dict[str, object]) -> None:
        stdin, body = self._process.stdin, json.dumps({"jsonrpc": "2.0", **message}).encode()
        if stdin.transport.get_write_buffer_size() > MAX_MESSAGE_BYTES:
            stdin.transport.abort()  # it reads no longer
        if not stdin.is_closing():
            stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _read(self) -> Any:
        """What comes before a header is passed over: wrappers print banners."""
        stdout = self._process.stdout
        try:
            while not (length := _LENGTH.search(await stdout.readuntil(b"\r\n\r\n"))):
                pass
        except asyncio.LimitOverrunError:
            raise ValueError("no header") from None
        if int(length[1]) > MAX_MESSAGE_BYTES:
            raise ValueError(f"a message of {int(length[1]):,} bytes")
        return json.loads((await stdout.readexactly(int(length[1]))).decode(errors="replace"))

    def _take(self, message: Any) -> None:
        if "method" in message:
            result = self._hear(message["method"], message.get("params"))
            if "id" in message:
                self._send({"id": message["id"], "result": result})
        elif (future := self._waiting.get(message.get("id"))) and not future.done():
            future.set_result(message)

    async def _keep_stderr(self) -> None:
        with suppress(OSError):
            while chunk := await self._process.stderr.read(65_536):
                self._stderr = (self._stderr + chunk)[-KEPT_STDERR_BYTES:]
