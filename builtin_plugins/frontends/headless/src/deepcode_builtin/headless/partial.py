"""Spells a streaming reply as the events of Anthropic's Messages API."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from deepcode_builtin.headless.tally import usage_shape
from deepcode_sdk import Usage
from deepcode_sdk.protocol import Delta
from deepcode_sdk.text import new_uuid


class Partial:
    """Every message and block that it opens is closed, even if the reply breaks off."""

    def __init__(self, write: Callable[[dict[str, Any]], None]) -> None:
        self._write = write
        self._message = self._block = ""
        self._index = -1

    def add(self, delta: Delta, model: str) -> None:
        self._open(model)
        kind = "text" if delta.channel == "text" else "thinking"
        if kind != self._block:
            signed = {"signature": ""} if kind == "thinking" else {}
            self._start({"type": kind, kind: "", **signed})
        self._delta({"type": f"{kind}_delta", kind: delta.text})

    def finish(self, blocks: Sequence[dict[str, Any]], model: str, usage: Usage) -> str:
        """Add the calls, which are only known whole, and return the message's id."""
        self._open(model)
        name, calls = self._message, [block for block in blocks if block["type"] == "tool_use"]
        for call in calls:
            self._start({**call, "input": {}})
            spelled = json.dumps(call["input"], ensure_ascii=False)
            self._delta({"type": "input_json_delta", "partial_json": spelled})
        self.close("tool_use" if calls else "end_turn", usage)
        return name

    def close(self, reason: str | None, usage: Usage) -> None:
        if self._message:
            self._stop()
            delta = {"stop_reason": reason, "stop_sequence": None}
            self._write({"type": "message_delta", "delta": delta, "usage": usage_shape(usage)})
            self._write({"type": "message_stop"})
            self._message, self._index = "", -1

    def _open(self, model: str) -> None:
        if not self._message:
            self._message = f"msg_{new_uuid().replace('-', '')}"
            head = {"id": self._message, "type": "message", "role": "assistant", "model": model}
            empty = {"content": list[Any](), "stop_reason": None, "usage": usage_shape(Usage())}
            self._write({"type": "message_start", "message": {**head, **empty}})

    def _start(self, block: dict[str, Any]) -> None:
        self._stop()
        self._block, self._index = block["type"], self._index + 1
        self._write({"type": "content_block_start", "index": self._index, "content_block": block})

    def _delta(self, delta: dict[str, Any]) -> None:
        self._write({"type": "content_block_delta", "index": self._index, "delta": delta})

    def _stop(self) -> None:
        if self._block:
            self._write({"type": "content_block_stop", "index": self._index})
            self._block = ""
