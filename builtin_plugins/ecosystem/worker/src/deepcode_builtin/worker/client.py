"""The `ModelClient` of a provider that runs in a worker."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from deepcode_builtin.worker.border import Crossing
from deepcode_builtin.worker.wire import pack
from deepcode_sdk import Epoch, Message, Reply, Request, to_plain
from deepcode_sdk.protocol import Delta


class RemoteClient:
    """Messages cross as they are, and the plugin's own `encode` runs in the worker."""

    def __init__(self, call: Callable[..., Awaitable[Any]], path: tuple[str, ...]) -> None:
        self._call, self._path = call, path

    async def check(self) -> None:
        await self._call({"op": "check", "path": self._path}, Crossing())

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        return json.dumps(to_plain(message)).encode()

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        empty = Request(request.id, request.purpose, request.epoch, (), request.max_tokens)
        messages = [message.decode() for message in request.encoded]
        asked = {"op": "complete", "path": self._path, "arguments": pack([empty, messages])}
        reply: Reply = await self._call(asked, Crossing(("Reply",), slow=True), on_delta)
        return reply
