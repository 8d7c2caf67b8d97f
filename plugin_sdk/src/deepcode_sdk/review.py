"""Puts a tool call to a second model, which sees the user's words and no tool output."""

import json
from collections.abc import Collection, Sequence

from deepcode_kernel.context import Context
from deepcode_kernel.values import Call, Epoch, Message, ToolSpec
from deepcode_sdk.models import Models

__all__ = ["case_of", "reviewer_epoch", "ruling"]

MAX_CALL_CHARS = 100_000
MAX_USER_CHARS = 24_000
MAX_REASON_CHARS = 500


def reviewer_epoch(ctx: Context, model: str, system: str, tools: Sequence[ToolSpec] = ()) -> Epoch:
    """For `ctx.complete`: this model, without thinking."""
    choice = ctx.get(Models).choose(model, "off")
    return Epoch(choice.provider, choice.model.id, choice.effort, system, tuple(tools))


def case_of(ctx: Context, call: Call, effects: Sequence[str] = ()) -> Message:
    """What is to be judged, as JSON, so that no part can pass for another. A sub-agent's prompt
    is a model's words, so the user's are taken from the top session.

    Raises `ValueError` for a call that is too long to be shown whole.
    """
    arguments = dict(call.arguments)
    if any(effect.kind == "execute" for effect in call.effects):
        arguments.pop("description", None)  # the model's own account of it proves nothing
    if len(json.dumps(arguments, ensure_ascii=False)) > MAX_CALL_CHARS:
        raise ValueError(f"the call is longer than {MAX_CALL_CHARS:,} characters")
    said, room = list[str](), MAX_USER_CHARS
    for message in reversed(ctx.lineage[-1].log.messages):
        if message.role == "user" and not message.source and room > 0:
            said.insert(0, message.text[:room])
            room -= len(message.text)
    case = {
        "project": str(ctx.project),
        "user_messages": said,
        "cwd": str(ctx.cwd),
        "call": {"tool": call.name, "arguments": arguments, "effects": list(effects)},
    }
    return Message("user", json.dumps(case, ensure_ascii=False))


def ruling(text: str, decisions: Collection[str]) -> tuple[str, str]:
    """The `decision` and `reason` of a JSON reply. Raises `ValueError` for any other reply."""
    try:
        found = json.loads(text[text.find("{") : text.rfind("}") + 1])
        if found["decision"] in decisions:
            return found["decision"], str(found.get("reason", ""))[:MAX_REASON_CHARS]
    except (ValueError, KeyError, TypeError):
        pass
    raise ValueError("its answer was no decision")
