"""Carries JSON lines to and from the host program, and pairs its responses with our requests."""

import asyncio
import os
import select
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any

from deepcode_sdk import DeepCodeError
from deepcode_sdk.text import new_uuid

MAX_LINE_BYTES = 64 << 20
_GONE = "The host program has closed stdin, and so cannot answer."


class Link:
    """It takes stdin for itself, so that no process of a plugin can swallow a line."""

    def __init__(self, write: Callable[[dict[str, Any]], None]) -> None:
        self._write, self._stdin = write, os.dup(0)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        self._waiting: dict[str, asyncio.Future[Mapping[str, Any]]] = {}
        self._closed = False

    async def lines(self) -> AsyncIterator[bytes]:
        """Each line until the end of stdin. One that is too long is cut just past the limit."""
        line = bytearray()
        while chunk := await self._read():
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield bytes(line + end)
                line.clear()
            line += rest[: MAX_LINE_BYTES + 1 - len(line)]
        yield bytes(line)

    async def request(self, subtype: str, **fields: Any) -> Mapping[str, Any]:
        """Ask the host, and withdraw the request if the caller is cancelled."""
        if self._closed:
            raise DeepCodeError(_GONE)
        name, request = new_uuid(), {"subtype": subtype, **fields}
        future = self._waiting[name] = asyncio.get_running_loop().create_future()
        try:
            self._write({"type": "control_request", "request_id": name, "request": request})
            response = await future
        except asyncio.CancelledError:
            self._write({"type": "control_cancel_request", "request_id": name})
            raise
        finally:
            del self._waiting[name]
        if response.get("subtype") != "success":
            raise DeepCodeError(str(response.get("error") or "The host program gave an error."))
        return answer if isinstance(answer := response.get("response"), dict) else {}

    def settle(self, response: Mapping[str, Any]) -> None:
        """A response to nothing is one that crossed our withdrawal."""
        if (future := self._waiting.get(str(response.get("request_id")))) and not future.done():
            future.set_result(response)

    def respond(self, request_id: object, answer: Mapping[str, Any] | str) -> None:
        """Answer a request of the host's: with text if it failed."""
        failed = isinstance(answer, str)
        body = {"subtype": "error" if failed else "success", "request_id": request_id}
        body["error" if failed else "response"] = answer
        self._write({"type": "control_response", "response": body})

    def close(self) -> None:
        self._closed = True
        for name in self._waiting:
            self.settle({"request_id": name, "error": _GONE})

    async def _read(self) -> bytes:
        await asyncio.sleep(0)
        # A file is always ready, and the event loop would refuse to watch one.
        if not select.select([self._stdin], [], [], 0)[0]:
            loop, ready = asyncio.get_running_loop(), asyncio.Event()
            loop.add_reader(self._stdin, ready.set)
            try:
                await ready.wait()
            finally:
                loop.remove_reader(self._stdin)
        try:
            return os.read(self._stdin, 1 << 16)
        except OSError:
            return b""
