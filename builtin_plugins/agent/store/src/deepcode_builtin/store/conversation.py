"""Reads a log's records as the conversation that the user had."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from deepcode_sdk import Message, ToolCall, from_plain
from deepcode_sdk.sessions import Turn
from deepcode_sdk.text import gist

TURN_CHARS = 400
_JUMPS = ("rewind", "teleport")


def message(record: Mapping[str, Any]) -> Message | None:
    """The message in a record, without its pictures."""
    try:
        return (
            from_plain({**record, "images": ()}, Message) if record["type"] == "message" else None
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return None


def arguments(call: ToolCall) -> dict[str, Any]:
    try:
        parsed = json.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def turns(records: Iterable[Mapping[str, Any]]) -> list[Turn]:
    """Turns make a tree: each follows the one that the history ended with when it began."""
    found: list[Turn] = []
    parents: list[int] = []
    owners: dict[str, int] = {}  # of each message, the turn in which it entered the log
    tip, ended = -1, False
    for record in records:
        said, kind = message(record), record["type"]
        begins = said is not None and said.role == "user" and not said.source
        jumps = kind == "rebase" and record.get("reason") in _JUMPS
        follows = begins or jumps or (ended and (said or kind == "rebase"))
        if found and follows and not found[-1].until:
            found[-1] = found[-1]._replace(until=str(record.get("id", "")))
        ended = (ended or kind == "turn") and not begins
        if said and begins:
            found.append(Turn(said.id, record.get("time", 0), gist(said.text, TURN_CHARS)))
            parents.append(tip)
            tip = len(found) - 1
        elif said and found and said.role == "assistant" and said.text.strip():
            found[-1] = found[-1]._replace(answer=gist(said.text, TURN_CHARS))
        history = record.get("history") if kind == "rebase" else [said.id] if said else []
        items = history if isinstance(history, list) else []
        ids = [str(item.get("id") if isinstance(item, dict) else item) for item in items]
        owned = [owners.setdefault(name, -1 if jumps else tip) for name in ids]
        tip = max(owned, default=-1) if jumps else tip
    line = set()
    while tip >= 0:
        line.add(tip)
        tip = parents[tip]
    return [turn._replace(left=index not in line) for index, turn in enumerate(found)]
