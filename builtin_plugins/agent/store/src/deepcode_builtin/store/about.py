"""Keeps in the log what lists show of a session, so that they need only read its end."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from deepcode_builtin.store import lines
from deepcode_sdk import Context, Message
from deepcode_sdk.git import branch
from deepcode_sdk.text import gist

KEY = "about"
TITLE_CHARS, PREVIEW_CHARS = 100, 160
_MARK = f'"key":"{KEY}","value":'.encode()
_WINDOWS = (16 << 10, 1 << 20, 32 << 20)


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


def read(path: Path) -> dict[str, Any]:
    """The last one in a log. After a huge turn that never ended, the first has to do."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        for start, length in *((max(size - n, 0), n) for n in _WINDOWS), (0, _WINDOWS[1]):
            data = os.pread(file.fileno(), min(length, size), start)
            end = len(data)
            while (mark := data.rfind(_MARK, 0, end)) >= 0:
                end = data.rfind(b"\n", 0, mark) + 1
                record = lines.decode(data[end:].partition(b"\n")[0])
                if record and isinstance(record.get("value"), dict):
                    return fields(record["value"])
    return {}


def fields(about: Mapping[str, Any]) -> dict[str, Any]:
    kinds = {"title": str, "branch": str, "turns": int, "prompt": str, "answer": str}
    return {name: about[name] for name, kind in kinds.items() if isinstance(about.get(name), kind)}


def retitled(path: Path, title: str) -> bytes:
    """The line that gives a log this title."""
    value = {**read(path), "title": gist(title, TITLE_CHARS)}
    return lines.encode(lines.stamped("state", key=KEY, value=value))
