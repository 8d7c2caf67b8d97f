"""Tells what is scheduled to wake a session."""

from typing import Any

from deepcode_kernel.context import Context

__all__ = ["TIMERS", "session_crons"]

TIMERS = "schedule.timers"
"""The key of a session's loops and reminders in its log."""


def session_crons(ctx: Context) -> list[dict[str, Any]]:
    """The `id`, `schedule`, `recurring` and `prompt` of each, as hooks get them."""
    timers = ctx.lineage[-1].log.recall(TIMERS) or ()
    return [{key: t[key] for key in ("id", "schedule", "recurring", "prompt")} for t in timers]
