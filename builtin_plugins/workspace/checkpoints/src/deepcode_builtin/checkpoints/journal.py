"""The list of a session's changes. It lives in the log, and so goes along with a fork."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from deepcode_builtin.checkpoints import COUNT
from deepcode_sdk import Context, Message

Changes = Mapping[str, Sequence[str]]
"""For each path, its state before and after."""
Gap = tuple[str, str]
"""A kind of thing that was not covered, and where."""


class Entry(NamedTuple):
    """What one call changed. If it is `unsure`, its end was not seen, and others may have."""

    turn: str
    tool: str
    time: float
    changes: Changes
    gaps: Sequence[Sequence[str]]
    unsure: bool


class Span(NamedTuple):
    """What several entries did to one path. `doubt` says why some may not be their work."""

    first: str
    last: str
    doubt: str = ""


class Journal:
    def __init__(self, ctx: Context) -> None:
        self._log = ctx.log

    def __len__(self) -> int:
        return int(self._log.recall(COUNT, 0))

    def add(self, tool: str, changes: Changes, gaps: Sequence[Gap], unsure: bool = False) -> None:
        point, prompts = len(self), [m.id for m in self._log.messages if _is_prompt(m)]
        for turn in () if point else prompts:  # a session that changes nothing needs no marks
            self._log.remember(f"{COUNT}@{turn}", 0)
        entry = Entry("".join(prompts[-1:]), tool, round(time.time(), 3), changes, gaps, unsure)
        self._log.remember(f"{COUNT}#{point}", entry._asdict())
        self._log.remember(COUNT, point + 1)

    def mark(self, message: Message) -> bool:
        """Whether the message begins a turn."""
        if begins := _is_prompt(message):
            self._log.remember(f"{COUNT}@{message.id}", len(self))
        return begins

    def point(self, turn: str) -> int | None:
        point: int | None = self._log.recall(f"{COUNT}@{turn}", None if len(self) else 0)
        return point

    def entries(self, start: int = 0, end: int | None = None) -> Iterator[tuple[int, Entry]]:
        for point in range(start, len(self) if end is None else end):
            if record := self._log.recall(f"{COUNT}#{point}"):
                yield point, Entry(**record)
            else:  # its line in the log is damaged
                yield point, Entry("", "", 0, {}, [("failed", "")], False)

    def spans(
        self, start: int, end: int | None = None, without: str | None = None
    ) -> dict[str, Span]:
        """Each path's net change, `without` what that tool did."""
        spans: dict[str, Span] = {}
        for entry in (e for _point, e in self.entries(start, end) if e.tool != without):
            for path, (before, after) in entry.changes.items():
                first, last, doubt = spans.get(path) or Span(before, before)
                doubt = "user" if before != last else "unsure" if entry.unsure else doubt
                spans[path] = Span(first, after, "" if after == first else doubt)
        return {path: span for path, span in sorted(spans.items()) if span.first != span.last}


def _is_prompt(message: Message) -> bool:
    return message.role == "user" and not message.source
