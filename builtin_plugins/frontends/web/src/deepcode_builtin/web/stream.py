"""Numbers the events of all sessions, and keeps the latest for clients that come back."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncIterator, Collection
from itertools import islice

from deepcode_builtin.web.wire import Json
from deepcode_sdk.server import json_bytes

MAX_EVENTS, MAX_BYTES = 20_000, 32 << 20
KEEP_ALIVE_SECONDS = 15


class Stream:
    """Readers share one buffer, so a slow one costs nothing: it gets `Resync` if it falls out."""

    def __init__(self) -> None:
        self.last = 0
        self._run = os.urandom(4).hex()  # the numbers of an earlier server mean nothing here
        self._kept: deque[tuple[str, bytes]] = deque()
        self._size, self._closed = 0, False
        self._news = asyncio.Event()

    def publish(self, session_id: str, event: Json) -> None:
        self.last += 1
        frame = self._frame({**event, "session": session_id})
        self._kept.append((session_id, frame))
        self._size += len(frame)
        while len(self._kept) > MAX_EVENTS or (self._size > MAX_BYTES and len(self._kept) > 1):
            self._size -= len(self._kept.popleft()[1])
        self._wake()

    def close(self) -> None:
        self._closed = True
        self._wake()

    async def read(self, after: str, only: Collection[str] = ()) -> AsyncIterator[bytes]:
        """Server-Sent Events, from the one after the id or number `after`, or else from now."""
        sent = self._position(after) if after else self.last
        yield b"retry: 1000\n" + (b"\n" if after else self._frame({"type": "Hello"}))
        while not (self._closed and sent == self.last):
            missed, sent, news = self.last - sent, self.last, self._news
            if not 0 <= missed <= len(self._kept):
                yield self._frame({"type": "Resync"})
            elif missed:
                latest = list(islice(reversed(self._kept), missed))[::-1]
                yield b"".join(
                    frame for name, frame in latest if not only or name in only or not name
                )
            else:
                try:
                    async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                        await news.wait()
                except TimeoutError:
                    yield b":\n\n"

    def _position(self, name: str) -> int:
        run, _dash, number = name.rpartition("-")
        known = run in ("", self._run) and number.isdecimal() and len(number) < 20
        return int(number) if known and int(number) <= self.last else -1

    def _frame(self, event: Json) -> bytes:
        data = json_bytes({**event, "n": self.last})
        return b"id: %s-%d\ndata: %s\n\n" % (self._run.encode(), self.last, data)

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
