"""Runs work that may ask the user something, over a socket. Closing the socket stops the work."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket

from deepcode_sdk import DeepCodeError
from deepcode_sdk.server import Refusal
from deepcode_sdk.text import clean


class Dialogue:
    """The client sends its request, and then only answers, each to the question before it."""

    def __init__(self) -> None:
        self.outgoing: asyncio.Queue[dict[str, str]] = asyncio.Queue()
        self.waiting: asyncio.Future[Any] | None = None

    def tell(self, **texts: str) -> None:
        self.outgoing.put_nowait({name: clean(text) for name, text in texts.items()})

    async def ask(self, question: str, facts: str = "") -> Any:
        """An answer that came before its question counts for nothing."""
        self.waiting = asyncio.get_running_loop().create_future()
        self.tell(question=question, facts=facts)
        return await self.waiting


Work = Callable[[Mapping[str, Any], Dialogue], Awaitable[str]]


async def converse(socket: WebSocket, work: Work) -> None:
    async def perform(request: Any) -> None:
        try:
            if not isinstance(request, dict):
                raise Refusal("The request must be a JSON object.")
            dialogue.tell(result=await work(request, dialogue))
        except DeepCodeError as error:
            dialogue.tell(error=str(error))

    async def speak() -> None:
        while True:
            await socket.send_json(message := await dialogue.outgoing.get())
            if "result" in message or "error" in message:
                return await socket.close()

    dialogue = Dialogue()
    await socket.accept()
    async with asyncio.TaskGroup() as group:
        tasks: list[asyncio.Task[None]] = []
        while (message := await socket.receive())["type"] == "websocket.receive":
            said = None
            with suppress(ValueError, RecursionError):
                said = json.loads(message.get("text") or "")
            if not tasks:
                tasks = [group.create_task(perform(said)), group.create_task(speak())]
            elif dialogue.waiting and not dialogue.waiting.done():
                dialogue.waiting.set_result(said)
        for task in tasks:
            task.cancel()
