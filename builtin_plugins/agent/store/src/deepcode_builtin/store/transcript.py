"""Writes the conversation in the shape of Claude Code's transcripts, which users' hooks read."""

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

from deepcode_builtin.store import conversation, lines
from deepcode_builtin.store.logfile import add
from deepcode_sdk import Context, Message, __version__
from deepcode_sdk.storage import private_folder

NAME = "transcript.jsonl"


class Transcript:
    """One line for each message, with the model and the usage in the assistant's."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self.path = ctx, ctx.scratch / NAME
        self._written: set[str] = set()
        self._last: str | None = None
        self._usage: dict[str, Any] = {}

    def extend(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Add the messages that it lacks. The first call of a process starts the file anew."""
        private_folder(self.path.parent)
        flags = os.O_RDWR | os.O_APPEND | os.O_CREAT | (0 if self._written else os.O_TRUNC)
        file = os.open(self.path, flags, 0o600)
        try:
            for record in records:
                if record["type"] == "request" and record.get("purpose") == "step":
                    self._usage = _usage(record)
                elif (said := conversation.message(record)) and said.id not in self._written:
                    add(file, lines.encode(self._entry(said, record.get("time"))))
                    self._written.add(said.id)
                    self._last = said.id
        finally:
            os.close(file)

    def _entry(self, said: Message, time: float | None) -> dict[str, Any]:
        role = "assistant" if said.role == "assistant" else "user"
        when = datetime.fromtimestamp(time, UTC) if time else datetime.now(UTC)
        more = self._usage if role == "assistant" else {}
        return {
            "type": role,
            "message": {"role": role, "content": _content(said), **more},
            **({"isMeta": True} if said.source else {}),
            "uuid": said.id,
            "parentUuid": self._last,
            "isSidechain": self._ctx.parent is not None,
            "sessionId": self._ctx.session_id,
            "cwd": str(self._ctx.cwd),
            "version": __version__,
            "timestamp": when.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }


def _content(said: Message) -> str | list[dict[str, Any]]:
    if said.role == "user":
        return said.text
    if said.role == "tool":
        result = {"tool_use_id": said.call_id, "content": said.text, "is_error": said.is_error}
        return [{"type": "tool_result", **result}]
    return [
        *[{"type": "thinking", "thinking": said.reasoning}] * bool(said.reasoning),
        *[{"type": "text", "text": said.text}] * bool(said.text),
        *(
            {"type": "tool_use", "id": c.id, "name": c.name, "input": conversation.arguments(c)}
            for c in said.calls
        ),
    ]


def _usage(request: Mapping[str, Any]) -> dict[str, Any]:
    used = request.get("usage", {})
    names = {"input_tokens": "miss", "cache_read_input_tokens": "hit", "output_tokens": "output"}
    usage = {theirs: used.get(ours, 0) for theirs, ours in names.items()}
    return {"model": request.get("model"), "usage": {**usage, "cache_creation_input_tokens": 0}}
