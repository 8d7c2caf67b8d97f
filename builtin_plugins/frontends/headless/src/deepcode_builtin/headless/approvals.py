"""Has the host program, or an MCP tool, approve calls in the user's place."""

import json
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any

from deepcode_sdk import Call, Context, DeepCodeError, Verdict, permission_updates
from deepcode_sdk.automation import Delegate
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Reviewer

_ = translator(__file__)
_ORIGIN = "permission prompt"
_Ask = Callable[[Context, dict[str, Any], Verdict], Awaitable[object]]


def by_host(request: Callable[..., Awaitable[Mapping[str, Any]]]) -> list[object]:
    async def ask(ctx: Context, fields: dict[str, Any], verdict: Verdict) -> object:
        fields["permission_suggestions"] = permission_updates.suggestions(verdict.rules)
        fields |= {"agent_id": ctx.session_id} if ctx.parent else {}
        return await request("can_use_tool", **fields, decision_reason=verdict.reason)

    return [Delegate("host", partial(_decide, ask))]


def by_tool(name: str) -> list[object]:
    async def ask(ctx: Context, fields: dict[str, Any], verdict: Verdict) -> object:
        result = await ctx.lineage[-1].call(name, fields, _ORIGIN, ask=False)
        if result.is_error:
            raise DeepCodeError(result.text)
        try:
            return json.loads(result.text)
        except ValueError:
            return None

    async def consent(ctx: Context, call: Call, verdict: Verdict) -> Verdict | None:
        """To name the tool in the flag is consent to our calls of it, and not to the model's."""
        return Verdict("allow") if (call.origin, call.name) == (_ORIGIN, name) else None

    return [Delegate(name, partial(_decide, ask)), Reviewer(_ORIGIN, consent, rank=0)]


async def _decide(ask: _Ask, ctx: Context, call: Call, verdict: Verdict) -> Verdict:
    """Whatever is not a clear yes is a no."""
    fields = {"tool_name": call.name, "input": call.arguments, "tool_use_id": call.id}
    try:
        answer = await ask(ctx, fields, verdict)
    except DeepCodeError as error:
        return Verdict("deny", f"Asking for approval failed: {error}")
    match answer:
        case {"behavior": "deny", **rest}:
            reason = str(rest.get("message") or "The user declined.")
            return Verdict("deny", reason, ends_turn=rest.get("interrupt") is True)
        case {"behavior": "allow", **rest} if isinstance(rest.get("updatedInput"), dict | None):
            _update(ctx.lineage[-1], rest.get("updatedPermissions"))
            changed: Any = rest.get("updatedInput") or call.arguments
            return Verdict("allow", arguments=None if changed == call.arguments else changed)
    return Verdict("deny", 'The approver must answer {"behavior": "allow" or "deny"}, and did not.')


def _update(ctx: Context, updates: Any) -> None:
    try:
        for update in updates or ():
            permission_updates.apply(ctx, update)
    except (DeepCodeError, ValueError, KeyError, TypeError) as error:
        text = _("The host's updatedPermissions could not be applied: {error!r}")
        ctx.notify(text.format(error=error), "warning")
