"""The JSON that a status line command reads, in Claude Code's shape."""

import time
from contextlib import suppress
from typing import Any

from deepcode_sdk import Context, DeepCodeError, Usage, __version__
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.cost import Cost, Spend
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.protocol import CallFinished, Event, Requested
from deepcode_sdk.sessions import Sessions


class Tally:
    """What no service counts, since the line was first drawn."""

    def __init__(self) -> None:
        self.since, self.api_seconds = time.monotonic(), 0.0
        self.added = self.removed = 0
        self.last: dict[str, Usage] = {}

    def hear(self, event: Event) -> None:
        if isinstance(event, Requested):
            self.api_seconds += event.seconds
            if event.purpose == "step":
                self.last[event.session_id] = event.usage
        elif isinstance(event, CallFinished) and event.call.name in ("Edit", "Write"):
            data = event.result.data
            marks = [row[:1] for hunk in data.get("structuredPatch", ()) for row in hunk["lines"]]
            created = data.get("content", "") if data.get("type") == "create" else ""
            self.added += marks.count("+") + len(created.splitlines())
            self.removed += marks.count("-")


def facts(ctx: Context, tally: Tally) -> dict[str, Any]:
    choice, rules = ctx.get(Models).choose(), ctx.get(Permissions)
    spend = cost.session() if (cost := ctx.find(Cost)) else Spend()
    used = window.fill().used if (window := ctx.find(ContextWindow)) else 0
    share, transcript = round(100 * used / choice.model.context_window), ""
    with suppress(DeepCodeError):
        transcript = str(ctx.get(Sessions).transcript_path())
    usage = tally.last.get(ctx.session_id)
    return {
        "session_id": ctx.session_id,
        "transcript_path": transcript,
        "cwd": str(ctx.cwd),
        "version": __version__,
        "model": {"id": choice.model.id, "display_name": choice.model.id},
        "effort": {"level": choice.effort},
        "thinking": {"enabled": choice.effort != "none"},
        "mode": rules.mode.name,
        "output_style": {"name": ctx.settings["outputStyle"] or "default"},
        "workspace": {
            "current_dir": str(ctx.cwd),
            "project_dir": str(ctx.project),
            "added_dirs": list(map(str, rules.folders()[1:])),
        },
        "cost": {
            "total_cost_usd": spend.usd,
            "estimated_yuan": spend.cny,
            "input_tokens": spend.hit + spend.miss,
            "output_tokens": spend.output,
            "cache_hit_rate": spend.hit_rate,
            "total_duration_ms": round((time.monotonic() - tally.since) * 1000),
            "total_api_duration_ms": round(tally.api_seconds * 1000),
            "total_lines_added": tally.added,
            "total_lines_removed": tally.removed,
        },
        "context_window": {
            "total_input_tokens": spend.hit + spend.miss,
            "total_output_tokens": spend.output,
            "context_window_size": choice.model.context_window,
            "used_percentage": share,
            "remaining_percentage": 100 - share,
            "current_usage": usage
            and {
                "input_tokens": usage.miss,
                "output_tokens": usage.output,
                "cache_creation_input_tokens": 0,
                "cache_read_input_tokens": usage.hit,
            },
        },
        "exceeds_200k_tokens": used > 200_000,
    }
