"""A mode that keeps the tests as they are, and a hook type that blocks text."""

import re
from collections.abc import Mapping
from typing import Any

from deepcode_sdk import Context, HookHandler, Mode, hookimpl

TESTS = ("tests/**", "test/**", "__tests__/**", "test_*.py", "*_test.*", "*.test.*", "*.spec.*")


@hookimpl
def deepcode_modes() -> list[Mode]:
    deny = tuple(f"Edit(**/{pattern})" for pattern in TESTS)
    reminder = "The tests are locked. Make them pass by changing the code."
    return [Mode("keepTests", "Change the code, never the tests.", deny=deny, reminder=reminder)]


async def _forbid(
    ctx: Context, handler: Mapping[str, Any], event: Mapping[str, Any]
) -> Mapping[str, Any]:
    """`{"type": "forbid", "pattern": "…", "reason": "…"}`, for `PreToolUse`."""
    given = event.get("tool_input", {})
    added = "\n".join(str(given.get(key, "")) for key in ("command", "content", "new_string"))
    if not (found := re.search(handler["pattern"], added)):
        return {}
    reason = f"{found[0]!r} is not wanted here. {handler.get('reason', '')}".strip()
    answer = {"permissionDecision": "deny", "permissionDecisionReason": reason}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **answer}}


@hookimpl
def deepcode_hook_handlers() -> list[HookHandler]:
    return [HookHandler("forbid", _forbid)]
