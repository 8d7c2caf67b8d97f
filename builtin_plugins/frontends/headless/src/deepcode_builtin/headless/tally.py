"""Adds up a turn's events into the `result` object that Claude Code's scripts expect."""

import time
from typing import Any

from deepcode_sdk import Call, Usage
from deepcode_sdk.protocol import CallFinished, Event, Requested, Shown, TurnEnded, TurnStarted
from deepcode_sdk.text import plain_text

_SUBTYPES = {"done": "success", "max_turns": "error_max_turns", "limit": "error_max_budget_usd"}


class Bill:
    """What the whole run has used so far, by model."""

    def __init__(self) -> None:
        self.models: dict[str, Usage] = {}

    def add(self, request: Requested) -> None:
        before = self.models.get(request.model)
        self.models[request.model] = _sum([before, request.usage]) if before else request.usage


class Tally:
    """One turn. `shown` is what slash commands printed, and `denials` the calls that were refused.
    It is not `prompted` if a plugin woke the agent."""

    def __init__(self, bill: Bill) -> None:
        self._bill, self._started = bill, time.monotonic()
        self._requests: list[Requested] = []
        self.denials: list[tuple[Call, str]] = []
        self.shown: list[str] = []
        self.prompted = False

    def hear(self, event: Event) -> None:
        if isinstance(event, TurnStarted):
            self.prompted = bool(event.text)
        elif isinstance(event, Requested):
            self._requests.append(event)
            self._bill.add(event)
        elif isinstance(event, CallFinished) and event.result.denied:
            self.denials.append((event.call, event.result.text))
        elif isinstance(event, Shown):
            self.shown.append(plain_text(event.display))

    def steps(self, session_id: str) -> int:
        return sum(r.purpose == "step" and r.session_id == session_id for r in self._requests)

    def text(self, ended: TurnEnded) -> str:
        return ended.text or "\n".join(self.shown)

    def result(self, ended: TurnEnded, session_id: str) -> dict[str, Any]:
        done, requests = ended.outcome == "done", self._requests
        total = _sum(list(self._bill.models.values()))
        return {
            "type": "result",
            "subtype": _SUBTYPES.get(ended.outcome, "error_during_execution"),
            "is_error": not done,
            **({"result": self.text(ended)} if done else {"errors": [ended.text]}),
            "stop_reason": "end_turn" if done else None,
            "terminal_reason": "completed" if done else ended.outcome,
            "api_error_status": ended.status or None,
            "num_turns": self.steps(session_id),
            "duration_ms": round(1000 * (time.monotonic() - self._started)),
            "duration_api_ms": round(1000 * sum(request.seconds for request in requests)),
            "total_cost_usd": total.usd,
            "total_cost_cny": total.cny,
            "usage": usage_shape(_sum([request.usage for request in requests])),
            "modelUsage": {model: _model_shape(used) for model, used in self._bill.models.items()},
            "permission_denials": [
                {"tool_name": call.name, "tool_use_id": call.id, "tool_input": call.arguments}
                for call, _ in self.denials
            ],
        }


def usage_shape(usage: Usage) -> dict[str, Any]:
    return {
        "input_tokens": usage.miss,
        "cache_read_input_tokens": usage.hit,
        "cache_creation_input_tokens": 0,
        "output_tokens": usage.output,
        "output_tokens_details": {"thinking_tokens": usage.reasoning},
    }


def _model_shape(usage: Usage) -> dict[str, Any]:
    return {
        "inputTokens": usage.miss,
        "cacheReadInputTokens": usage.hit,
        "cacheCreationInputTokens": 0,
        "outputTokens": usage.output,
        "costUSD": usage.usd,
    }


def _sum(usages: list[Usage]) -> Usage:
    """One unknown price makes the total unknown."""

    def total(field: str) -> Any:
        values = [getattr(usage, field) for usage in usages]
        return None if None in values else round(sum(values), 10)

    return Usage(*map(total, ("hit", "miss", "output", "reasoning", "usd", "cny")))
