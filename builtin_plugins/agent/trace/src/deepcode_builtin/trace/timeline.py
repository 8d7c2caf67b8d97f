"""Puts a trace into words."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from deepcode_builtin.trace.events import Event
from deepcode_builtin.trace.summary import spend
from deepcode_sdk import Context, Display
from deepcode_sdk.cost import Cost, Spend
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import plain_text, shortened

_ = translator(__file__)
SHOWN_CHARS = 120


def overview(ctx: Context, summary: Mapping[str, Any]) -> str:
    spent, seconds = Spend(**summary["spend"]), summary["seconds"]
    times = _("{turns} in turns: model {requests}, tools {tools}, approvals {approvals}")
    tools = sorted(summary["tools"].items(), key=lambda item: -item[1]["calls"])
    rows = {
        _("Session"): f"{summary['session']}  {summary['title']}",
        _("Project"): summary["project"],
        _("Status"): _word(summary["status"]),
        _("Turns"): str(summary["turns"]),
        _("Time"): times.format(**{name: _duration(value) for name, value in seconds.items()}),
        _("Requests"): f"{spent.requests:,} · {_spent(ctx, spent)}",
        _("Tools"): ", ".join(_tool(name, row) for name, row in tools),
        _("Approvals"): _counts({_word(name): n for name, n in summary["approvals"].items()}),
        _("Hand-offs"): str(summary["handoffs"] or ""),
        _("Failed requests"): _counts(summary["failures"]),
        _("Rebases"): _counts(summary["rebases"]),
    }
    return plain_text(Display("table", rows=tuple(row for row in rows.items() if row[1])))


def lines(ctx: Context, events: Sequence[Event]) -> Iterator[str]:
    day = ""
    for event in events:
        date, clock = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event["time"])).split()
        if event["event"] == "prompt" and not event["depth"] and day:
            yield ""
        if date != day:
            yield (day := date)
        took = _duration(event["seconds"]) if "seconds" in event else ""
        yield f"{clock} {took:>7}  {'│ ' * event['depth']}{_described(ctx, event)}"


def _described(ctx: Context, event: Event) -> str:
    fields = {
        name: shortened(value, SHOWN_CHARS)
        for name, value in event.items()
        if isinstance(value, str)
    }
    fields |= {k: _word(fields[k]) for k in ("status", "decision", "outcome") if k in fields}
    if event["event"] == "request":
        fields["spent"] = _spent(ctx, spend([event]))
    if event["event"] == "call":
        notes = fields["status"] * (event["status"] != "ok"), fields.get("result")
        fields["notes"] = f" → {': '.join(filter(None, notes))}" if any(notes) else ""
    return {
        "prompt": "› {text}",
        "answer": "● {text}",
        "call": "  {tool} {subject}{notes}",
        "request": "  " + _("request ({purpose}) {model} · {spent}"),
        "approval": "  " + _("approval of {tool}: {decision}"),
        "review": "  " + _("review by {by}: {decision}. {reason}"),
        "failure": "! " + _("request ({purpose}) failed, {kind}: {message}"),
        "rebase": "  " + _("new prefix: {reason}"),
        "handoff": "┌ " + _("hand-off to sub-agent {to}"),
        "fork": "  " + _("forked from {of}"),
        "end": "■ {outcome}",
    }[event["event"]].format(**fields)


def _spent(ctx: Context, spent: Spend) -> str:
    text = _("{tokens:,} in ({share:.0%} cached), {output:,} out")
    tokens = text.format(
        tokens=spent.hit + spent.miss, share=spent.hit_rate or 0, output=spent.output
    )
    return f"{tokens} · {cost.format(spent)}" if (cost := ctx.find(Cost)) else tokens


def _tool(name: str, row: Mapping[str, float]) -> str:
    bad = _counts({_word("error"): row["failed"], _word("denied"): row["denied"]})
    return f"{name} ×{row['calls']}" + f" ({bad})" * bool(bad)


def _counts(counts: Mapping[str, float]) -> str:
    return ", ".join(f"{name} ×{count}" for name, count in counts.items() if count)


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f}s" if seconds < 10 else f"{seconds:.1f}s"
    minutes = int(seconds // 60)
    return (
        f"{minutes}m{int(seconds % 60):02}s"
        if minutes < 60
        else f"{minutes // 60}h{minutes % 60:02}m"
    )


def _word(code: str) -> str:
    return {
        "allow": _("allowed"),
        "deny": _("denied"),
        "denied": _("denied"),
        "done": _("done"),
        "error": _("failed"),
        "cancelled": _("interrupted"),
        "limit": _("stopped at a spending limit"),
        "max_turns": _("stopped at the limit of steps"),
        "bad_key": _("the key was refused"),
        "killed": _("cut off: the process ended"),
        "running": _("running"),
        "unfinished": _("unfinished"),
        "empty": _("no turn yet"),
    }.get(code, code)
