"""Turns events into the lines of Claude Code's `stream-json`."""

import json
from collections.abc import Iterator
from typing import Any

from deepcode_builtin.headless.tally import usage_shape
from deepcode_sdk import Context, Message, Skill, SlashCommand, ToolCall, Usage, __version__
from deepcode_sdk.agents import Agents
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Appended, CallFinished, Event, Rebased, Requested, Retrying


def init_line(ctx: Context) -> dict[str, Any]:
    servers = found.states() if (found := ctx.find(McpServers)) else ()
    plugins = ctx.app.plugins.info.values()
    return {
        "type": "system",
        "subtype": "init",
        "cwd": str(ctx.cwd),
        "model": ctx.get(Models).choose().model.id,
        "permissionMode": ctx.settings["permissions.defaultMode"],
        "tools": list(ctx.tools),
        "mcp_servers": [{"name": server.name, "status": server.status} for server in servers],
        "slash_commands": list(ctx.registry.all(SlashCommand)),
        "skills": list(ctx.registry.all(Skill)),
        "agents": list(agents.kinds()) if (agents := ctx.find(Agents)) else [],
        "plugins": [{"name": p.name} for p in plugins if p.status == "enabled" and not p.builtin],
        "output_style": ctx.settings["outputStyle"] or "default",
        "deepcode_version": __version__,
    }


class Stream:
    """Each block of a reply is a line of its own, and the lines share the message's id."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._model, self._usage = "", Usage()
        self._data: dict[str, Any] = {}

    def lines(self, event: Event) -> Iterator[dict[str, Any]]:
        match event:
            case Requested(purpose="step") if event.session_id == self._ctx.session_id:
                self._model, self._usage = event.model, event.usage
            case CallFinished() if event.result.data and event.call.origin == "model":
                self._data[event.call.id] = event.result.data
            case Appended(Message(role="assistant") as message):
                yield from (self._assistant(message, block) for block in _blocks(message))
            case Appended(Message(role="tool") as message):
                yield self._tool_result(message)
            case Rebased() if event.reason.startswith("compact"):
                yield {"type": "system", "subtype": "compact_boundary"}
            case Retrying():
                yield {
                    "type": "system",
                    "subtype": "api_retry",
                    "attempt": event.attempt - 1,
                    "max_retries": event.attempts - 1,
                    "retry_delay_ms": round(1000 * event.delay),
                    "error_status": event.status or None,
                    "error": event.reason,
                }

    def _assistant(self, message: Message, block: dict[str, Any]) -> dict[str, Any]:
        body = {
            "id": f"msg_{message.id}",
            "type": "message",
            "role": "assistant",
            "model": self._model,
            "content": [block],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": usage_shape(self._usage),
        }
        return {"type": "assistant", "message": body, "parent_tool_use_id": None}

    def _tool_result(self, message: Message) -> dict[str, Any]:
        sources = [
            {"type": "base64", "media_type": image.media_type, "data": image.data}
            for image in message.images
        ]
        parts = [{"type": "image", "source": source} for source in sources]
        block = {
            "type": "tool_result",
            "tool_use_id": message.call_id,
            "content": [{"type": "text", "text": message.text}, *parts] if parts else message.text,
            "is_error": message.is_error,
        }
        return {
            "type": "user",
            "message": {"role": "user", "content": [block]},
            "parent_tool_use_id": None,
            "tool_use_result": self._data.pop(message.call_id, None),
        }


def _blocks(message: Message) -> Iterator[dict[str, Any]]:
    if message.reasoning:
        yield {"type": "thinking", "thinking": message.reasoning, "signature": ""}
    if message.text.strip():
        yield {"type": "text", "text": message.text}
    for call in message.calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": _input(call)}


def _input(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments, parse_constant=str)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}
