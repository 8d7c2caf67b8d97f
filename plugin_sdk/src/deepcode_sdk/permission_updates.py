"""Claude Code's permission updates, which hooks and host programs are offered and send back."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from deepcode_kernel.context import Context
from deepcode_kernel.declarations import Mode
from deepcode_sdk.permissions import MODE, Permissions
from deepcode_sdk.trust import add_to_setting

__all__ = ["apply", "suggestions"]


def suggestions(rules: Sequence[str]) -> list[dict[str, Any]]:
    """The `permission_suggestions` that would grant a verdict's rules."""
    parts = (rule.removesuffix(")").partition("(") for rule in rules)
    listed = [
        {"toolName": tool} | ({"ruleContent": text} if text else {}) for tool, _p, text in parts
    ]
    offer = {"type": "addRules", "rules": listed, "behavior": "allow", "destination": "session"}
    return [offer] if listed else []


def apply(ctx: Context, update: Mapping[str, Any]) -> None:
    """Carry out one of `updatedPermissions`, for this session whatever its `destination`: no
    program writes the user's settings. A bad one raises `ValueError`, `KeyError` or `TypeError`."""
    if update["type"] == "addRules" and update["behavior"] in ("allow", "ask", "deny"):
        pairs = ((rule["toolName"], dict(rule).get("ruleContent")) for rule in update["rules"])
        rules = [f"{tool}({text})" if text else tool for tool, text in pairs]
        if update["behavior"] == "allow":
            ctx.get(Permissions).grant(rules)
        else:
            add_to_setting(ctx, f"permissions.{update['behavior']}", rules, "session")
    elif update["type"] == "addDirectories":
        add_to_setting(ctx, "permissions.additionalDirectories", update["directories"], "session")
    elif update["type"] == "setMode" and (mode := ctx.registry.find(Mode, update["mode"])):
        ctx.configure(MODE, mode.name)
    else:
        raise ValueError(json.dumps(update))
