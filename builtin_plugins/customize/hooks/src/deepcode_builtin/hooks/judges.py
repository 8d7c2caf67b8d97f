"""The `prompt` and `agent` handlers: a model judges the event."""

import json
from collections.abc import Mapping
from typing import Any

from deepcode_sdk import Context, DeepCodeError, Message
from deepcode_sdk.agents import Agents, Assignment
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import MODE
from deepcode_sdk.review import reviewer_epoch
from deepcode_sdk.text import prompt_file, reminder

_ = translator(__file__)
MAX_STEPS = 50
MAX_EVENT_CHARS = 400_000
_TOOLS = ["Read", "Grep", "Glob"]
_STOPS = ("Stop", "SubagentStop")


async def prompt(
    ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any]
) -> Mapping[str, Any]:
    rules, question = prompt_file(__file__, "judge.md"), _question(hook, event)
    models, name = ctx.get(Models), event["hook_event_name"]
    if name in _STOPS and models.choose(hook.get("model", "")).model == models.choose().model:
        # Whether the work is done shows in the conversation, and that is in the cache.
        asked = Message("user", reminder(f"{rules} Call no tool.\n\n{question}"), source="hook")
        reply = await ctx.complete("hook", [asked])
    else:
        epoch = reviewer_epoch(ctx, hook.get("model", "haiku"), rules)
        reply = await ctx.complete("hook", [Message("user", question)], epoch)
    output = _output(reply.text, name)
    if output and name in ("PreToolUse", "PostToolUse") and not hook.get("continueOnBlock"):
        output |= {"continue": False, "stopReason": output["reason"]}
    return output


async def agent(
    ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any]
) -> Mapping[str, Any]:
    agents, name = ctx.get(Agents), hook.get("agent")
    if name and not agents.find(name):
        raise DeepCodeError(_("there is no agent {name}").format(name=name))
    rules = prompt_file(__file__, "judge.md")
    work = Assignment(
        _question(hook, event),
        name or "hook judge",
        f"Look at the project's files as far as you need to.\n\n{rules}",
        _TOOLS,
        hook.get("model", "" if name else "haiku"),
        MAX_STEPS,
        settings={MODE: "dontAsk"},
        internal=True,
    )
    ended = await agents.run(work)
    if ended.outcome != "done":
        raise DeepCodeError(ended.text)
    return _output(ended.text, event["hook_event_name"])


def _question(hook: Mapping[str, Any], event: Mapping[str, Any]) -> str:
    facts, text = json.dumps(event, ensure_ascii=False, default=str), str(hook.get("prompt", ""))
    if len(facts) > MAX_EVENT_CHARS:
        facts = f"{facts[:MAX_EVENT_CHARS]} [The rest is cut.]"
    whole = text if "$ARGUMENTS" in text else f"{text}\n\nThe event: $ARGUMENTS"
    return whole.replace("$ARGUMENTS", facts).strip()


def _output(text: str, event: str) -> dict[str, Any]:
    """Older prompts ask the model for a `decision` in place of `ok`."""
    try:
        found = json.loads(text[text.find("{") : text.rfind("}") + 1])
        ok = found["ok"] if "ok" in found else found["decision"] not in ("block", "deny")
    except (ValueError, KeyError):
        ok = None
    if not isinstance(ok, bool):
        raise DeepCodeError(_("the model gave no verdict: {text}").format(text=text[:200]))
    if ok or (event in _STOPS and found.get("impossible") is True):
        return {}
    return {"decision": "block", "reason": str(found.get("reason") or "")}
