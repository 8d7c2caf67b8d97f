"""Keeps rarely used tools out of each request, until the model looks them up."""

import json
from typing import Annotated, Any

from attrs import evolve

from deepcode_builtin.tool_search.shelf import BRIDGE, SEARCH, Shelf
from deepcode_sdk import (
    Call,
    Context,
    Option,
    Section,
    Service,
    Setting,
    Tool,
    ToolError,
    hookimpl,
    tool,
)
from deepcode_sdk.toolbox import Toolbox


@tool(name=SEARCH, read_only=True, effects=())
async def tool_search(
    ctx: Context, query: Annotated[str, 'Keywords, or "select:Name1,Name2".']
) -> Any:
    """Get the schemas of deferred tools."""
    from deepcode_builtin.tool_search.search import search

    return search(ctx.tools, Shelf(ctx).deferred(), query)


@tool(name=BRIDGE, read_only=True, effects=())
async def call_tool(name: str, arguments: dict[str, Any]) -> None:
    """Call a deferred tool, once ToolSearch has given you its schema."""
    raise ToolError("Give the tool's `name`, and its `arguments` as a JSON object.")


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [tool_search, call_tool]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Toolbox, Shelf)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Tokens for the schemas of added tools in each request; the rest are deferred."
    lean = "Send only the core tools; the model looks the others up when it needs them."
    each = 'For each tool, {"alwaysLoad": true} to send it in full, or false to defer it.'
    return [
        Setting("tools", dict, {}, each),
        Setting("toolBudgetTokens", int, 4_000, about),
        Setting("lean", bool, False, lean, sticky=True),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [Option(("--lean",), "Send only the core tools, and defer the rest.", "flag", "lean")]


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    return [Section("deferred tools", Shelf(ctx).listing(), "session", order=10)]


@hookimpl(tryfirst=True)
def deepcode_prepare_call(call: Call) -> Call | None:
    """Take the bridge away, so that rules and hooks see the real tool. Only a call of the bridge
    that makes no sense reaches the bridge itself."""
    if call.name != BRIDGE:
        return None
    rest = dict(call.arguments)
    name = rest.pop("name", None)
    arguments = rest.get("arguments", rest)  # models also put them beside the name
    try:
        arguments = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return None
    if isinstance(name, str) and isinstance(arguments, dict | None):
        return evolve(call, name=name, arguments=arguments or {})
    return None
