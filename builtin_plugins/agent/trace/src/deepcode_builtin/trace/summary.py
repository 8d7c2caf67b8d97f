"""Adds a session's events up."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from deepcode_builtin.trace.events import Event
from deepcode_sdk.cost import Spend
from deepcode_sdk.sessions import Saved

VERSION = 1


def summary(session: Saved, events: Sequence[Event]) -> dict[str, Any]:
    """The figures include the sub-agents'. Calls can overlap, so times need not add up."""

    def of(kind: str) -> list[Event]:
        return [event for event in events if event["event"] == kind]

    ends, calls = [event for event in of("end") if not event["depth"]], of("call")
    asked = {(event["session"], event["id"]): event.get("seconds", 0) for event in of("approval")}
    tools: dict[str, dict[str, float]] = {}
    for call in calls:
        row = tools.setdefault(call["tool"], {"calls": 0, "failed": 0, "denied": 0, "seconds": 0})
        row["calls"] += 1
        row["denied"] += call.get("status") == "denied"
        row["failed"] += call.get("status") == "error"
        own = call.get("seconds", 0) - asked.get((call["session"], call["id"]), 0)
        row["seconds"] = round(row["seconds"] + max(own, 0), 3)
    return {
        "version": VERSION,
        "session": session.id,
        "title": session.title,
        "project": session.project,
        "status": ends[-1]["outcome"] if ends else "empty",
        "started": events[0]["time"] if events else None,
        "ended": max((event["time"] for event in events), default=None),
        "turns": len(ends),
        "seconds": {
            "turns": _seconds(ends),
            "requests": _seconds(of("request")),
            "tools": _seconds(list(tools.values())),
            "approvals": _seconds(of("approval")),
        },
        "spend": spend(of("request"))._asdict(),
        "tools": tools,
        "approvals": dict(Counter(event["decision"] for event in of("approval"))),
        "handoffs": len(of("handoff")),
        "failures": dict(Counter(event["kind"] for event in of("failure"))),
        "rebases": dict(Counter(event["reason"] for event in of("rebase"))),
    }


def spend(requests: Sequence[Event]) -> Spend:
    def total(name: str) -> Any:
        return round(sum(request[name] or 0 for request in requests), 9)

    unpriced = (sum(request[name] is None for request in requests) for name in ("usd", "cny"))
    amounts = map(total, ("hit", "miss", "output", "reasoning", "usd", "cny"))
    return Spend._make([len(requests), *amounts, *unpriced])


def _seconds(events: Sequence[Event]) -> float:
    return round(float(sum(event.get("seconds", 0) for event in events)), 3)
