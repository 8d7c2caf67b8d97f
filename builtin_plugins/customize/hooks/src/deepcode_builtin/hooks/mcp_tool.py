"""The `mcp_tool` handler: calls a tool of an MCP server, through the gate."""

import json
import re
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.hooks.answers import from_text
from deepcode_sdk import Context, DeepCodeError

_FIELD = re.compile(r"\$\{(\w+(?:\.[\w-]+)*)\}")


async def run(ctx: Context, hook: Mapping[str, Any], event: Mapping[str, Any]) -> Mapping[str, Any]:
    arguments = _filled(hook.get("input", {}), event)
    result = await ctx.call(tool_name(ctx, hook), arguments, origin="hook")
    if result.is_error:
        raise DeepCodeError(result.text)
    return from_text(result.text, event["hook_event_name"])


def tool_name(ctx: Context, hook: Mapping[str, Any]) -> str:
    name = f"mcp__{hook['server']}__{hook['tool']}"
    return name if name in ctx.tools else re.sub(r"[^\w-]", "_", name, flags=re.ASCII)


def _filled(value: Any, event: Mapping[str, Any]) -> Any:
    """`${tool_input.file_path}` stands for that field, and keeps its type if it stands alone."""

    def field(match: re.Match[str]) -> Any:
        found: Any = event
        for key in match[1].split("."):
            found = found.get(key, "") if isinstance(found, Mapping) else ""
        return found

    def text(match: re.Match[str]) -> str:
        return found if isinstance(found := field(match), str) else json.dumps(found)

    if isinstance(value, str):
        return field(alone) if (alone := _FIELD.fullmatch(value)) else _FIELD.sub(text, value)
    if isinstance(value, Mapping):
        return {key: _filled(item, event) for key, item in value.items()}
    return [_filled(item, event) for item in value] if isinstance(value, list) else value
