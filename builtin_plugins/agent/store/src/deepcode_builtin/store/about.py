"""Keeps in the log what lists show of a session, so that they need only read its end."""

import os
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.store import lines
from deepcode_sdk import Context, Message
from deepcode_sdk.git import branch
from deepcode_sdk.text import gist

KEY = "about"
TITLE_CHARS, PREVIEW_CHARS = 100, 160
_MARK = f'"key":"{KEY}","value":'.encode()
_WINDOWS = (*((-n, n) for n in (4 << 10, 64 << 10, 1 << 20, 32 << 20)), (0, 1 << 20))
_KINDS = (("title", str), ("branch", str), ("turns", int), ("prompt", str), ("answer", str))


def follow(ctx: Context, message: Message) -> None:
    if message.source or message.calls or message.role == "tool":
        return
    about = dict(ctx.log.recall(KEY, {}))
    if message.role == "assistant":
        about["answer"] = gist(message.text, PREVIEW_CHARS)
    else:
        about["title"] = about.get("title") or gist(message.text, TITLE_CHARS)
        about["branch"], about["turns"] = branch(ctx.cwd) or "", about.get("turns", 0) + 1
        about["prompt"], about["answer"] = gist(message.text, PREVIEW_CHARS), ""
    ctx.log.remember(KEY, about)


def read(file: int, size: int) -> dict[str, Any]:
    """The last one in a log. After a huge turn that never ended, the first has to do."""
    for start, length in _WINDOWS:
        data = os.pread(file, min(length, size), max(size + start, 0) if start else 0)
        end = len(data)
        while (mark := data.rfind(_MARK, 0, end)) >= 0:
            end = data.rfind(b"\n", 0, mark) + 1
            record = lines.decode(data[end:].partition(b"\n")[0])
            if record and isinstance(record.get("value"), dict):
                return fields(record["value"])
    return {}


def fields(about: Mapping[str, Any]) -> dict[str, Any]:
    return {name: about[name] for name, kind in _KINDS if isinstance(about.get(name), kind)}


def retitled(file: int, title: str) -> bytes:
    """The line that gives a log this title."""
    value = {**read(file, os.fstat(file).st_size), "title": gist(title, TITLE_CHARS)}
    return lines.encode(lines.stamped("state", key=KEY, value=value))
