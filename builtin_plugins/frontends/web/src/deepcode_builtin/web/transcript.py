"""What a client needs to draw a session: pages of its history, and what is not yet in that."""

import json
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from deepcode_builtin.web.wire import Json
from deepcode_sdk import Context, Message, Tool, ToolCall, to_plain
from deepcode_sdk import protocol as p

PAGE = 100
MAX_ASIDES, MAX_OPEN_CALLS, MAX_OUTPUT_CHARS = 200, 1_000, 20_000


def page(
    ctx: Context, session_id: str, messages: Sequence[Message], end: int, limit: int = PAGE
) -> Json:
    """The messages before the index `end`. A result stays on the page of its call."""
    end = min(end, len(messages))
    start = max(end - limit, 0)
    while start and messages[start].role == "tool":
        start -= 1
    shown = [m for m in messages[start:end] if m.display or not m.source]
    return {"messages": [written(ctx, session_id, m) for m in shown], "before": start or None}


def written(ctx: Context, session_id: str, message: Message) -> Json:
    """Pictures are left for the client to fetch, as a page of them could have 100 MB."""
    data: Json = to_plain(message)
    for index, image in enumerate(data.get("images", ())):
        del image["data"]
        image["url"] = f"api/sessions/{session_id}/images/{message.id}/{index}"
    for entry, call in zip(data.get("calls", ()), message.calls, strict=True):
        entry["subject"] = _subject(ctx, call)
    return data


class Recent:
    """The events that the log does not hold, for a client that joins in mid-turn."""

    def __init__(self) -> None:
        self.asides: deque[Json] = deque(maxlen=MAX_ASIDES)
        self.last_shown = ""
        self.asked: p.Asked | None = None
        self._retry: p.Retrying | None = None
        self._reply: dict[str, list[str]] = {}
        self._calls: dict[str, dict[str, p.Event]] = {}

    def hear(self, event: p.Event) -> None:
        match event:
            case p.Delta(channel, text):
                self._retry = None
                self._reply.setdefault(channel, []).append(text)
            case p.Retrying():
                self._retry, self._reply = event, {}
            case p.Appended(message):
                self._calls.pop(message.call_id, None)
                if message.role == "assistant":
                    self._retry, self._reply = None, {}
                if message.display or not message.source:
                    self.last_shown = message.id
            case p.CallStarted(call) if len(self._calls) < MAX_OPEN_CALLS:
                self._calls[call.id] = {"start": event}
            case p.CallOutput(name, text) if name in self._calls:
                old = self._calls[name].pop("output", None)
                tail = (old.text if isinstance(old, p.CallOutput) else "") + text
                if text:
                    self._calls[name]["output"] = p.CallOutput(name, tail[-MAX_OUTPUT_CHARS:])
            case p.CallFinished(call) if call.id in self._calls:
                self._calls[call.id]["end"] = event
                if call.origin != "model":  # no message will follow
                    del self._calls[call.id]
            case p.Asked():
                self.asked = event
            case p.Settled():
                self.asked = None
            case p.TurnEnded():
                self._retry, self._reply, self._calls = None, {}, {}
        failed = isinstance(event, p.TurnEnded) and event.outcome != "done"
        if failed or isinstance(event, p.Notice | p.Shown):
            self.asides.append({**p.to_wire(event), "after": self.last_shown})

    def live(self) -> list[Json]:
        calls = [event for events in self._calls.values() for event in events.values()]
        reply = [
            p.Delta(channel, "".join(self._reply[channel]))
            for channel in ("reasoning", "text")
            if channel in self._reply
        ]
        return [p.to_wire(event) for event in (*calls, *reply, self._retry, self.asked) if event]


def _subject(ctx: Context, call: ToolCall) -> str:
    tool = ctx.registry.find(Tool, call.name)
    with suppress(ValueError, AttributeError, RecursionError):
        return str(json.loads(call.arguments).get(tool.subject, "")) if tool else ""
    return ""
