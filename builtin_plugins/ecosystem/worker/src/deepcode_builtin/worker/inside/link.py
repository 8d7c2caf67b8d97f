"""The worker's end of the pipes. Any thread may use it."""

import asyncio
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import ContextVar
from itertools import count
from typing import Any, BinaryIO

from deepcode_builtin.worker import wire

current_call: ContextVar[int] = ContextVar("current_call", default=0)


class Link:
    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing, self._lock = incoming, outgoing, threading.Lock()
        self._numbers, self._open = count(1), dict[int, Future[Any]]()

    def read(self) -> dict[str, Any]:
        """The next message. When DeepCode has gone, the process ends, whatever it is doing."""
        size = int.from_bytes(self._incoming.read(wire.HEADER_BYTES))
        if not (data := self._incoming.read(size)):
            os._exit(0)
        return wire.loads(data)

    def listen(self, receive: Callable[[dict[str, Any]], object]) -> None:
        """Read in a thread from now on, so that replies arrive while the plugin waits for them."""

        def run() -> None:
            while True:
                if "reply" not in (message := self.read()):
                    receive(message)
                elif future := self._open.pop(message["reply"], None):
                    with suppress(InvalidStateError):
                        future.set_result(message["value"])

        threading.Thread(target=run, daemon=True).start()

    def send(self, message: dict[str, Any]) -> None:
        data = wire.frame(wire.dumps(message))
        if len(data) > wire.MAX_MESSAGE_BYTES:
            limit = wire.MAX_MESSAGE_BYTES
            raise ValueError(f"{len(data):,} bytes cannot leave a worker; the limit is {limit:,}")
        with self._lock:
            self._outgoing.write(data)
            self._outgoing.flush()

    def tell(self, session: int, op: str, *arguments: Any, number: int = 0) -> None:
        where = {"id": number, "session": session, "call": current_call.get()}
        self.send({"op": op, "arguments": wire.pack(arguments), **where})

    def ask_now(self, session: int, op: str, *arguments: Any) -> Any:
        return _outcome(self._request(session, op, arguments)[1].result())

    async def ask(self, session: int, op: str, *arguments: Any) -> Any:
        number, future = self._request(session, op, arguments)
        try:
            return _outcome(await asyncio.wrap_future(future))
        finally:
            if self._open.pop(number, None):
                self.send({"cancel": number})

    def _request(
        self, session: int, op: str, arguments: tuple[Any, ...]
    ) -> tuple[int, Future[Any]]:
        future = self._open[number := next(self._numbers)] = Future[Any]()
        self.tell(session, op, *arguments, number=number)
        return number, future


def _outcome(packed: Any) -> Any:
    if isinstance(value := wire.unpack(packed), Exception):
        raise value
    return value
