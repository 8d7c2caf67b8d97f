"""Tells the model, briefly and rarely, what it cannot see for itself."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from deepcode_sdk import Call, Context, ToolResult, hookimpl
from deepcode_sdk.protocol import Event, TurnEnded

if TYPE_CHECKING:
    from deepcode_builtin.reminders.watch import Watch

AWAY_SECONDS = 30 * 60
_IDLE_SINCE = "reminders.1:idle"
_watches: WeakKeyDictionary[Context, Watch] = WeakKeyDictionary()


@hookimpl
def deepcode_before_call(ctx: Context, call: Call) -> None:
    if watch := _watches.get(ctx):
        watch.files.before(call)


@hookimpl(trylast=True)  # after a formatter, whose changes are part of the call
def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> None:
    if ctx not in _watches:
        from deepcode_builtin.reminders.watch import Watch

        _watches[ctx] = Watch()
    _watches[ctx].after(call, result)


@hookimpl
def deepcode_before_step(ctx: Context) -> list[str]:
    watch = _watches.get(ctx)
    return [*_absence(ctx), *(watch.news(ctx) if watch else ())]


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, TurnEnded) and not ctx.parent and ctx.log.epoch:
        ctx.log.remember(_IDLE_SINCE, round(time.time()))


def _absence(ctx: Context) -> list[str]:
    """Only when the user has spoken: a reminder alone would make a woken agent take a step."""
    since = ctx.log.recall(_IDLE_SINCE)
    if not since or (seconds := time.time() - since) < AWAY_SECONDS:
        return []
    latest = next((m for m in reversed(ctx.log.messages) if not m.source), None)
    ctx.log.remember(_IDLE_SINCE, None)
    if not latest or latest.role != "user":
        return []
    units = (("days", 86_400), ("hours", 3_600), ("minutes", 60))
    span = next(f"{seconds // size:.0f} {unit}" for unit, size in units if seconds >= 2 * size)
    return [f"The user is back after {span}. Files and processes may have changed meanwhile."]
