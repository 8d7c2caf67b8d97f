"""Carries out the control requests of a host program."""

from collections.abc import Mapping
from typing import Any

from deepcode_builtin.headless.incoming import field
from deepcode_builtin.headless.places import PROMPT_KEY
from deepcode_sdk import Context, DeepCodeError, Mode, Provider, Session, SlashCommand
from deepcode_sdk.agents import Agents
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.context_window import Compactor, ContextWindow
from deepcode_sdk.mcp import McpServers, ServerState
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import MODE
from deepcode_sdk.protocol import Cancel
from deepcode_sdk.tasks import Tasks
from deepcode_sdk.text import gist


def description(ctx: Context) -> dict[str, Any]:
    """The answer to `initialize`."""
    commands = ctx.registry.all(SlashCommand).values()
    kinds = agents.kinds() if (agents := ctx.find(Agents)) else {}
    served = [(p.name, m.id) for p in ctx.registry.all(Provider).values() for m in p.models]
    style = ctx.settings["outputStyle"] or "default"
    return {
        "commands": [
            {"name": c.name, "description": c.description, "argumentHint": c.hint} for c in commands
        ],
        "agents": [{"name": name, "description": about} for name, about in kinds.items()],
        "models": [{"value": f"{p}:{m}", "displayName": m, "description": p} for p, m in served],
        "account": {},
        "output_style": style,
        "available_output_styles": list(dict.fromkeys(["default", style])),
        "hook_on_failure_supported": True,
    }


async def carry_out(session: Session, request: Mapping[str, Any], model: str) -> dict[str, Any]:
    """`model` is the one that the run began with."""
    ctx = session.ctx
    match field(request, "subtype", str):
        case "interrupt":
            session.send(Cancel())
        case "set_permission_mode":
            return _set_mode(ctx, field(request, "mode", str))
        case "set_model":
            name = field(request, "model", str, "default")
            name = model if name == "default" else name
            ctx.get(Models).choose(name)
            ctx.configure("model", name)
        case "rewind_files":
            return await _rewind(session, request)
        case "mcp_status":
            servers = found.states() if (found := ctx.find(McpServers)) else ()
            return {"mcpServers": [_server(server) for server in servers]}
        case "mcp_reconnect":
            state = await ctx.get(McpServers).reconnect(field(request, "serverName", str))
            if state.status != "connected":
                raise DeepCodeError(state.problem or state.status)
        case "mcp_toggle":
            name, enabled = field(request, "serverName", str), field(request, "enabled", bool)
            await ctx.get(McpServers).enable(name, enabled)
        case "stop_task":
            await ctx.get(Tasks).stop(field(request, "task_id", str))
        case "get_context_usage":
            return _context_usage(ctx)
        case "initialize":
            raise DeepCodeError("initialize must be the first line, and come only once.")
        case unknown:
            raise DeepCodeError(f"There is no control request {gist(unknown, 80)!r}.")
    return {}


def _set_mode(ctx: Context, name: str) -> dict[str, Any]:
    if (mode := ctx.registry.find(Mode, name)) is None:
        known = ", ".join(ctx.registry.all(Mode))
        raise DeepCodeError(f"There is no permission mode {name!r}. Choose from: {known}.")
    ctx.configure(MODE, mode.name)
    return {"mode": mode.name}


async def _rewind(session: Session, request: Mapping[str, Any]) -> dict[str, Any]:
    ctx, name = session.ctx, field(request, "user_message_id", str)
    if session.busy:
        raise DeepCodeError("A turn is running. Interrupt it, or wait for its result.")
    if not (message_id := ctx.log.recall(PROMPT_KEY + name)):
        raise DeepCodeError(f"No prompt of this session has the uuid {name}.")
    checkpoints = ctx.get(Checkpoints)
    point = checkpoints.point(message_id)
    if field(request, "dry_run", bool, False):
        changes = (await checkpoints.preview(point)).changes
    elif (restored := await checkpoints.restore(point)).left:
        raise DeepCodeError(restored.report)
    else:
        changes = restored.done
    return {"canRewind": True, "filesChanged": [str(change.path) for change in changes]}


def _server(state: ServerState) -> dict[str, Any]:
    tools = [{"name": name.split("__", 2)[-1]} for name in state.tools]
    shape = {"name": state.name, "status": state.status, "scope": state.scope, "tools": tools}
    return {**shape, **({"error": state.problem} if state.problem else {})}


def _context_usage(ctx: Context) -> dict[str, Any]:
    window = ctx.get(ContextWindow)
    fill = window.fill()
    said = min(fill.used, sum(map(window.tokens, ctx.log.messages)))
    parts = {
        "System prompt and tools": fill.used - said,
        "Messages": said,
        "Free space": max(fill.window - fill.used, 0),
    }
    levels = compactor.levels() if (compactor := ctx.find(Compactor)) else None
    return {
        "categories": [{"name": name, "tokens": n, "color": ""} for name, n in parts.items()],
        "totalTokens": fill.used,
        "maxTokens": fill.room,
        "rawMaxTokens": fill.window,
        "percentage": round(100 * fill.used / fill.window, 1),
        "model": ctx.get(Models).choose().model.id,
        "isAutoCompactEnabled": levels is not None,
        **({"autoCompactThreshold": levels.summary} if levels else {}),
        **{key: [] for key in ("memoryFiles", "mcpTools", "agents", "gridRows")},
    }
