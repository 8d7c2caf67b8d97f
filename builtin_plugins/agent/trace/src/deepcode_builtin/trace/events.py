"""Turns the records of a session and of its sub-agents into one list of events."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from deepcode_sdk import Context, Tool, Usage, from_plain
from deepcode_sdk.sessions import Saved, Sessions
from deepcode_sdk.text import gist

Event = dict[str, Any]
TEXT_CHARS = 300
MAX_DEPTH = 8


def events(ctx: Context, session: Saved, depth: int = 0) -> list[Event]:
    """In order of time, but with each sub-agent's events together, where it was started."""
    sessions, reader = ctx.get(Sessions), _Reader(ctx, session, depth)
    for record in sessions.records(session):
        with suppress(KeyError, TypeError, ValueError, AttributeError):  # a damaged record
            reader.take(record)
    running = session.id == ctx.session_id or sessions.in_use(session)
    blocks = [[event] for event in reader.finish("running" if running else "killed")]
    for child in sessions.children(session) if depth < MAX_DEPTH else ():
        if inner := events(ctx, child, depth + 1):
            start = {"time": inner[0]["time"], "session": session.id, "depth": depth}
            blocks.append([{**start, "event": "handoff", "to": child.id}, *inner])
    return [event for block in sorted(blocks, key=lambda b: b[0]["time"]) for event in block]


class _Reader:
    """A call is dated from its start. Any other event has the time at which it was logged."""

    def __init__(self, ctx: Context, session: Saved, depth: int) -> None:
        self._ctx, self._session, self._depth = ctx, session, depth
        self._events: list[Event] = []
        self._calls: dict[str, Event] = {}  # those that wait for their result
        self._time = 0.0
        self._began: float | None = None

    def take(self, record: Mapping[str, Any]) -> None:
        if record["type"] == "resume":  # a turn that is still open died with its process
            self._end("killed")
        self._time = float(record["time"])
        match record["type"]:
            case "message":
                self._message(record)
            case "request" if record["session_id"] == self._session.id:
                usage = from_plain(record.get("usage", {}), Usage)
                spent = {name: getattr(usage, name) for name in Usage.__match_args__}
                self._add("request", record, "purpose", "model", **spent)
            case "call":
                names = {"id": str(record["id"]), "tool": str(record["tool"])}
                call = self._calls.get(record["id"]) or self._add(
                    "call", record, **names, subject=""
                )
                seconds = float(record["seconds"])
                call |= {**names, "status": str(record["status"]), "seconds": seconds}
                call |= {"origin": str(record["origin"]), "time": round(self._time - seconds, 3)}
            case "approval":
                self._add("approval", record, "id", "tool", "decision")
            case "review":
                self._add("review", record, "id", "by", "decision", "reason")
            case "failure":
                self._add("failure", record, "purpose", "kind", "message")
            case "rebase" if record["reason"] != "start":
                self._add("rebase", record, "reason")
            case "turn":
                self._end(str(record["outcome"]))
            case "fork":  # all before it is the trace of the original
                self._events, self._calls, self._began = [], {}, None
                self._add("fork", record, "of")

    def finish(self, outcome: str) -> list[Event]:
        self._end(outcome)
        return self._events

    def _message(self, record: Mapping[str, Any]) -> None:
        text = _line(record.get("text", ""))
        if record["role"] == "user" and not record.get("source"):
            self._began = self._began or self._time
            self._add("prompt", record, text=text)
        elif record["role"] == "tool" and (call := self._calls.pop(record["call_id"], None)):
            call["result"] = text if record.get("is_error") else _line(record.get("summary", ""))
        elif record["role"] == "assistant":
            if text:
                self._add("answer", record, text=text)
            for written in record.get("calls", ()):
                names = {"id": str(written["id"]), "tool": str(written["name"])}
                subject = self._subject(written["name"], written["arguments"])
                event = self._add("call", record, **names, subject=subject, status="unfinished")
                self._calls[written["id"]] = event

    def _end(self, outcome: str) -> None:
        if self._began is not None:
            seconds = round(self._time - self._began, 3)
            self._add("end", {"seconds": seconds}, outcome=outcome)
        self._began, self._calls = None, {}

    def _subject(self, name: str, arguments: str) -> str:
        tool = self._ctx.registry.find(Tool, name)
        with suppress(ValueError, AttributeError, RecursionError):
            given = json.loads(arguments)
            subject = given.get(tool.subject) if tool else None
            return _line(subject or arguments).removeprefix(f"{self._session.project}/")
        return _line(arguments)

    def _add(self, kind: str, record: Mapping[str, Any], /, *names: str, **more: Any) -> Event:
        event = {"time": self._time, "session": self._session.id, "depth": self._depth}
        event |= {"event": kind, **{name: _line(record[name]) for name in names}, **more}
        if "seconds" in record:
            event["seconds"] = float(record["seconds"])
        self._events.append(event)
        return event


def _line(text: object) -> str:
    return gist(str(text), TEXT_CHARS)
