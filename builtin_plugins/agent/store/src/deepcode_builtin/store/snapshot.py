"""A short cut into a long log: a few records that stand for all up to some offset.

It is only a cache. One that is damaged, or no longer fits its log, is passed over.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.store import lines
from deepcode_sdk import DeepCodeError
from deepcode_sdk.storage import write_atomically

NAME = "snapshot"
_COMPARED_BYTES = 4096


def save(log: Path, records: Iterable[Mapping[str, Any]]) -> None:
    with suppress(OSError, DeepCodeError):
        start, body = lines.body_start(log), b"".join(map(lines.encode, records))
        # Counted from the end of the header, so that it also fits a fork, which has its own.
        length = log.stat().st_size - start
        head = lines.stamped(NAME, version=1, length=length, seal=_seal(log, start, length, body))
        write_atomically(log.with_suffix("") / NAME, lines.encode(head) + body)


def load(log: Path, start: int) -> tuple[list[lines.Record], int]:
    """The records, and the offset at which the log takes over from them."""
    with suppress(OSError, KeyError, TypeError, OverflowError):
        first, _, body = (log.with_suffix("") / NAME).read_bytes().partition(b"\n")
        head = lines.decode(first) or {}
        if head["version"] == 1 and head["seal"] == _seal(log, start, head["length"], body):
            return [*filter(None, map(lines.decode, body.split(b"\n")))], start + head["length"]
    return [], start


def _seal(log: Path, start: int, length: int, body: bytes) -> str:
    size = min(length, _COMPARED_BYTES)
    with log.open("rb") as file:
        end = os.pread(file.fileno(), size, start + length - size)
    return hashlib.sha256(end + body).hexdigest()
