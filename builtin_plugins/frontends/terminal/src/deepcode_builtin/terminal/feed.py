"""Makes the transcript's rows in order, a few milliseconds at a time, so that keys never wait."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

SLICE_SECONDS = 0.003


class Feed:
    def __init__(self, on_row: Callable[[str], None], on_change: Callable[[], None]) -> None:
        self._on_row, self._on_change = on_row, on_change
        self._sources: deque[Iterator[str]] = deque()
        self._due = False

    def add(self, rows: Iterable[str]) -> None:
        self._sources.append(iter(rows))
        self._schedule()

    def work(self, seconds: float = SLICE_SECONDS) -> None:
        deadline, self._due = time.monotonic() + seconds, False
        try:
            while self._sources and time.monotonic() < deadline:
                # A source that fails is finished, and so the next slice goes on after it.
                if (row := next(self._sources[0], None)) is None:
                    self._sources.popleft()
                else:
                    self._on_row(row)
        finally:
            self._schedule()
            self._on_change()

    def _schedule(self) -> None:
        if self._sources and not self._due:
            self._due = True
            asyncio.get_running_loop().call_soon(self.work)
