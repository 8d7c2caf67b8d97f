"""Notices when a streaming text has stopped saying anything new."""

import re

USUAL_REPEATS = 5  # a model may well draft the same code several times
DATA_ALLOWANCE = 8  # code, tables and numbers repeat for good reasons
BATCH_CHARACTERS = 256
LONGEST_UNIT = 1_000
FEW_SHINGLES = 120
MAX_REMEMBERED = 50_000
_UNIT = rf"(?s).{{0,{LONGEST_UNIT - 1}}}?(?:[\n。！？]|[.!?](?= ))|.{{{LONGEST_UNIT}}}"


class Runaway:
    """Counts the characters of much-repeated lines and sentences since the last new one.

    One new unit clears the count. That is what spares tables, logs and generated code: however
    alike their rows are, some part of each is new.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pending = ""
        self._unread = 0
        self._seen: dict[int, int] = {}
        self._stale = 0.0
        self._fenced = False

    def feed(self, piece: str) -> bool:
        """Take in a piece, and say whether the text has run away."""
        self._pending += piece
        self._unread += len(piece)
        if self._unread < BATCH_CHARACTERS:
            return False
        text, start, units = self._pending, 0, re.compile(_UNIT)
        while unit := units.match(text, start):
            start = unit.end()
            self._count(unit[0])
            if self._stale >= self._limit:
                return True
        self._pending, self._unread = text[start:], 0
        return False

    def _count(self, unit: str) -> None:
        bare = unit.strip()
        self._fenced ^= bare.startswith("```")
        if len(self._seen) >= MAX_REMEMBERED:
            self._seen.clear()
        times = self._seen[hash(bare)] = self._seen.get(hash(bare), 0) + 1
        if times > USUAL_REPEATS or _is_monotonous(unit):
            is_data = self._fenced or bare.startswith("|") or not any(map(str.isalpha, bare))
            self._stale += len(unit) / (DATA_ALLOWANCE if is_data else 1)
        elif times == 1:
            self._stale = 0


def _is_monotonous(unit: str) -> bool:
    """Whether a long run with no full stop is made of a few words."""
    if len(unit) < LONGEST_UNIT:
        return False
    return len({unit[start : start + 4] for start in range(len(unit) - 3)}) <= FEW_SHINGLES
