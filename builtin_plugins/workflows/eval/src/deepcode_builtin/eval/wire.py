"""Reads what there is to count in Chat Completions and Messages traffic."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from deepcode_sdk import Usage
from deepcode_sdk.models import EFFORTS
from deepcode_sdk.text import estimate_tokens

MAX_PENDING_BYTES = 64 << 20
_SERVER_TOOL = re.compile(r"web_search|web_fetch|read_url")
# For agents that do not say which results are errors.
_FAILURE = re.compile(
    r"\A\W{0,3}(?:error|failed|tool_use_error|permission denied)\b"
    r"|\b(?:exit(?:ed with)?[ _](?:code|status)|return_?code)\W{1,4}[1-9]",
    re.IGNORECASE,
)
_SPOKEN = ("content", "reasoning_content", "text", "thinking", "partial_json")


def results(request: Mapping[str, Any]) -> Iterator[tuple[str, bool]]:
    """The id of each tool result in a request, and whether the call failed."""
    for message in _objects(request.get("messages")):
        if message.get("role") == "tool":
            failed = message.get("is_error")
            if failed is None:
                failed = _FAILURE.search(_text(message.get("content")))
            yield str(message.get("tool_call_id")), bool(failed)
        for block in _objects(message.get("content")):
            if block.get("type") == "tool_result":
                yield str(block.get("tool_use_id")), bool(block.get("is_error"))


def unmark(request: Mapping[str, Any]) -> bool:
    """Take out `is_error`, which Chat Completions does not have. Says whether there was one."""
    marks = [message.pop("is_error", None) for message in _objects(request.get("messages"))]
    return any(mark is not None for mark in marks)


def reaches_the_web(request: Mapping[str, Any]) -> bool:
    return any(
        _SERVER_TOOL.search(str(tool.get("type"))) for tool in _objects(request.get("tools"))
    )


def effort(request: Mapping[str, Any]) -> str:
    """How hard the service will think about it."""
    if _object(request.get("thinking")).get("type") == "disabled":
        return "none"
    level = request.get("reasoning_effort") or _object(request.get("output_config")).get("effort")
    return EFFORTS.get(str(level), "high")


class Tally:
    """Follows one reply, streamed or whole. It is `complete` once its final usage has come."""

    def __init__(self, streamed: bool) -> None:
        self.complete = self.begun = False
        self._streamed, self._pending = streamed, bytearray()
        self._counts: dict[str, int] = {}
        self._spoken: list[str] = []

    def add(self, data: bytes) -> None:
        if len(self._pending) < MAX_PENDING_BYTES:
            self._pending += data
        if self._streamed and (end := max(data.rfind(b"\n"), data.rfind(b"\r"))) >= 0:
            lines, self._pending = self._pending.splitlines(), bytearray(data[end + 1 :])
            for line in lines[:-1] if self._pending else lines:
                if line.startswith(b"data:"):
                    self._event(line[5:])

    def end(self) -> None:
        self._event(self._pending.removeprefix(b"data:"))
        self._pending.clear()

    def usage(self, request: bytes, cached: int) -> Usage:
        """What the service reported. For a reply that was cut short, the rest is an estimate, in
        which up to `cached` tokens hit."""
        count = self._counts.get
        if "prompt_tokens" in self._counts:
            hit = count("prompt_cache_hit_tokens") or count("cached_tokens", 0)
            miss, output = max(count("prompt_tokens", 0) - hit, 0), count("completion_tokens", 0)
        elif "input_tokens" in self._counts:
            hit, output = count("cache_read_input_tokens", 0), count("output_tokens", 0)
            miss = count("input_tokens", 0) + count("cache_creation_input_tokens", 0)
        else:
            size = estimate_tokens(request.decode(errors="replace"))
            hit, miss, output = min(size, cached), max(size - cached, 0), 0
        if not self.complete:
            output = max(output, estimate_tokens("".join(self._spoken)))
        return Usage(hit, miss, output)

    def _event(self, data: bytes | bytearray) -> None:
        try:
            event = _object(json.loads(data))
        except (ValueError, RecursionError):
            return
        choice = next(iter(_objects(event.get("choices"))), {})
        self.begun |= bool(choice or event.get("message") or event.get("usage"))
        delta = _object(choice.get("delta") or event.get("delta"))
        calls = (_object(call.get("function")) for call in _objects(delta.get("tool_calls")))
        self._spoken += filter(None, (_text(delta.get(field)) for field in _SPOKEN))
        self._spoken += (_text(call.get("arguments")) for call in calls)
        final = _object(event.get("usage"))
        usage = final or _object(_object(event.get("message")).get("usage"))
        for name, value in {**_object(usage.get("prompt_tokens_details")), **usage}.items():
            # Messages gives running totals, and some services put 0 for what they said before.
            if type(value) is int and 0 <= value < 1 << 40:
                self._counts[name] = max(value, self._counts.get(name, 0))
        self.complete |= bool(final)


def _object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _text(content: object) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(str(part.get("text", "")) for part in _objects(content))
