"""Fires the events of a tool call, and carries out what their hooks say."""

import asyncio
import json
import time
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from deepcode_builtin.hooks.mcp_tool import tool_name
from deepcode_builtin.hooks.runner import running_hook
from deepcode_builtin.hooks.session import Passage, of, tool_fields
from deepcode_sdk import (
    Call,
    Context,
    DeepCodeError,
    ToolError,
    ToolResult,
    Verdict,
    permission_updates,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import current_mode

_ = translator(__file__)
_HALTED = "Not run: a hook has ended the turn."
_SHARE_OF_GUARD_TIME = 0.9


async def before(ctx: Context, call: Call) -> Call | None:
    if running_hook() or call.name not in ctx.tools:
        return None
    hooks, by_model = of(ctx), call.origin == "model"
    await hooks.started()
    if by_model and hooks.halt is not None:
        raise ToolError(_HALTED)
    outcome = await hooks.fire("PreToolUse", tool_fields(ctx, call))
    if by_model and hooks.halt is not None and outcome.decision != "deny":
        raise ToolError(_HALTED)
    if isinstance(changed := outcome.output.get("updatedInput"), Mapping):
        call = evolve(call, arguments=changed)
    hooks.passages.append(Passage(ctx, call, outcome))
    return call


async def guard(ctx: Context, call: Call) -> Verdict | None:
    said = [passage.before for passage in of(ctx).passing(call) if passage.ctx is ctx]
    for decision in "deny", "ask":
        if outcome := next((each for each in said if each.decision == decision), None):
            return Verdict("deny" if decision == "deny" else "ask", outcome.reason)
    return None


async def allowed(ctx: Context, call: Call, verdict: Verdict) -> Verdict | None:
    """A hook's consent holds for the very call that it saw. To name a tool in a hook is consent."""
    if hook := running_hook():
        consent = hook.handler["type"] == "mcp_tool" and tool_name(ctx, hook.handler) == call.name
    else:
        passage = _passage(ctx, call)
        consent = passage is not None and passage.before.decision == "allow"
    return Verdict("allow", _("Allowed by a hook.")) if consent else None


async def requested(ctx: Context, call: Call, verdict: Verdict) -> Verdict | None:
    if (passage := _passage(ctx, call)) is None:
        # The gate judges a call again once a hook has amended it.
        reviews = (x.review for x in of(ctx).passing(call) if x.review and x.call.name == call.name)
        amended = any(review.arguments == call.arguments for review in reviews)
        return Verdict("allow", _("Allowed by a hook.")) if amended else None
    if not passage.requested and current_mode(ctx).otherwise != "deny":
        passage.requested = True
        passage.review = await _review(passage.ctx, call, verdict)
    return passage.review


async def starting(ctx: Context, call: Call) -> None:
    for passage in of(ctx).passing(call):
        passage.started = time.monotonic()


async def after(ctx: Context, call: Call, result: ToolResult) -> ToolResult | None:
    hooks, event = of(ctx), "PostToolUseFailure" if result.is_error else "PostToolUse"
    if not hooks.hooks(event):
        return None
    now, task = time.monotonic(), asyncio.current_task()
    started = next((passage.started for passage in hooks.passing(call)), now)
    interrupted = bool(task and task.cancelling())
    fields = tool_fields(ctx, call) | {"duration_ms": round((now - started) * 1000)}
    if result.is_error:
        fields |= {"error": _error(result), "is_interrupt": interrupted}
    else:
        fields["tool_response"] = result.data or result.text
    if interrupted:
        hooks.later(hooks.fire(event, fields))
        return None
    outcome = await hooks.fire(event, fields)
    changed = outcome.output.get("updatedToolOutput")
    if changed is None and call.name.startswith("mcp__"):
        changed = outcome.output.get("updatedMCPToolOutput")
    if changed is not None:
        result = evolve(result, text=_as_text(changed), images=(), data={})
    if outcome.decision == "deny":
        hooks.say(outcome.reason)
        result = evolve(result, text=f"{result.text}\n[{outcome.reason}]")
    return result


def _passage(ctx: Context, call: Call) -> Passage | None:
    found = of(ctx).passing(call)
    same = (x for x in found if (x.call.name, x.call.arguments) == (call.name, call.arguments))
    return next(same, None)


async def _review(ctx: Context, call: Call, verdict: Verdict) -> Verdict | None:
    offers = permission_updates.suggestions(verdict.rules)
    fields = tool_fields(ctx, call) | {"permission_suggestions": offers}
    # The gate denies a call whose review outlasts its limit; a slow hook should lead to the user.
    seconds = ctx.settings["guardTimeoutSeconds"] * _SHARE_OF_GUARD_TIME
    outcome = await of(ctx).fire("PermissionRequest", fields, seconds)
    if outcome.decision == "deny":
        return Verdict("deny", outcome.reason, ends_turn=outcome.output.get("interrupt") is True)
    if outcome.decision != "allow":
        return None
    try:
        for update in outcome.output.get("updatedPermissions") or ():
            permission_updates.apply(ctx.lineage[-1], update)
    except (DeepCodeError, ValueError, KeyError, TypeError) as error:
        text = _("A hook's updatedPermissions could not be applied: {error!r}")
        of(ctx).say(text.format(error=error), "warning")
    changed = outcome.output.get("updatedInput")
    amended = changed if isinstance(changed, Mapping) and changed != call.arguments else None
    return Verdict("allow", _("Allowed by a hook."), arguments=amended)


def _error(result: ToolResult) -> str:
    if (code := result.data.get("exitCode")) and not result.data.get("interrupted"):
        return f"Exit code {code}\n{result.data.get('stdout', '')}".strip()
    return result.text


def _as_text(output: Any) -> str:
    """What the model reads of a result that has the shape of a `tool_response`, or of MCP's."""
    if isinstance(output, list) and all(isinstance(x, Mapping) and "text" in x for x in output):
        return "\n".join(str(block["text"]) for block in output)
    if isinstance(output, Mapping) and "stdout" in output:
        return f"{output['stdout']}\n{output.get('stderr') or ''}".strip()
    if isinstance(output, Mapping) and (inner := output.get("file") or output.get("content")):
        return _as_text(inner)
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
