"""The lines of a log: a header, and then a record on each."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from deepcode_sdk import DeepCodeError, __version__
from deepcode_sdk.i18n import translator

_ = translator(__file__)
Record = dict[str, Any]
FORMAT_VERSION = 1
_USUAL_HEADER_BYTES, MAX_HEADER_BYTES = 512, 65_536


def stamped(kind: str, /, **data: Any) -> Record:
    return {"type": kind, "time": round(time.time(), 3), **data}


def new_header(session_id: str, project: str) -> bytes:
    names = {"id": session_id, "project": project, "deepcode": __version__}
    return encode(stamped("session", version=FORMAT_VERSION, **names))


def header(path: Path) -> tuple[Record, int]:
    """The header and its length; or nothing and 0, if it is damaged."""
    with path.open("rb") as file:
        return header_in(file.fileno())


def header_in(file: int) -> tuple[Record, int]:
    data = os.pread(file, _USUAL_HEADER_BYTES, 0)
    data = data if b"\n" in data else os.pread(file, MAX_HEADER_BYTES, 0)
    line = data[: data.find(b"\n") + 1 or None]
    record = decode(line)
    return (record, len(line)) if record and record["type"] == "session" else ({}, 0)


def body_start(path: Path) -> int:
    """Where the records begin in a log of a format that this version knows."""
    found, length = header(path)
    if found and found.get("version") != FORMAT_VERSION:
        text = _(
            "{path} was written by DeepCode {writer} in format {theirs}, and this version reads "
            "format {ours}. Upgrade DeepCode to open it."
        )
        writer, theirs = found.get("deepcode", "?"), found.get("version")
        raise DeepCodeError(
            text.format(path=path, writer=writer, theirs=theirs, ours=FORMAT_VERSION)
        )
    return length


def scan(path: Path, start: int = 0) -> Iterator[tuple[int, Record | None]]:
    """Each record from the offset `start` on, with its offset. `None` is a damaged line."""
    with path.open("rb") as file:  # as bytes, so that only \n ends a line
        offset = file.seek(start)
        for line in file:
            if not line.isspace():
                yield offset, decode(line)
            offset += len(line)


def encode(record: Mapping[str, Any]) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    # A path that is not UTF-8 holds surrogates, and this spells them as JSON escapes.
    return text.encode("utf-8", "backslashreplace") + b"\n"


def decode(line: bytes) -> Record | None:
    try:
        record = json.loads(line.decode())
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) and isinstance(record.get("type"), str) else None
