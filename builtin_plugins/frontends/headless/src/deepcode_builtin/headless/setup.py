"""Gives a session the hooks, agents and in-process MCP servers of the host program."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from deepcode_builtin.headless import approvals, approver
from deepcode_builtin.headless.incoming import field
from deepcode_builtin.headless.link import Link
from deepcode_sdk import Context, HookHandler, Settings
from deepcode_sdk.hooks import HookSource
from deepcode_sdk.mcp import McpServers

_CALLBACK = "callback"
_CACHE_MARK = "__SYSTEM_PROMPT_DYNAMIC_BOUNDARY__"


class Setup:
    """From the flags, and the `initialize` request if there was one."""

    def __init__(self, link: Link, settings: Settings, request: Mapping[str, Any]) -> None:
        self._link = link
        self._servers = [str(name) for name in field(request, "sdkMcpServers", list, [])]
        events = field(request, "hooks", dict, {})
        self._hooks = {e: [_group(g) for g in field(events, e, list, [])] for e in events}
        configs = [self._without_own(text) for text in settings.options.get("mcp_config", ())]
        options: dict[str, Any] = {"mcp_config": configs or None}
        if agents := field(request, "agents", dict, {}):
            options["agents"] = json.dumps(agents)
        if request.get("skills") is not None:
            options["skills"] = ",".join(map(str, field(request, "skills", list)))
        if field(request, "forwardSubagentText", bool, False):
            options["forward_subagent_text"] = True
        keys = (key for key in ("systemPrompt", "appendSystemPrompt") if request.get(key))
        self.settings = settings.overlay({key: _joined(request, key) for key in keys}, **options)

    def offers(self) -> list[object]:
        offers: list[object] = []
        if self._hooks:
            offers += [HookHandler(_CALLBACK, self._call_back), HookSource("host", self._hooks)]
        if approver(self.settings) == "stdio":
            offers += approvals.by_host(self._link.request)
        return offers

    def connect(self, ctx: Context) -> None:
        for name in self._servers:
            ctx.get(McpServers).add(name, partial(self._exchange, name))

    async def connected(self, ctx: Context) -> None:
        for name in self._servers:
            await ctx.get(McpServers).ready(name)

    def _without_own(self, config: str) -> str:
        """Take the servers that live in the host out of an `--mcp-config`. One that is a file or
        malformed is left to the MCP plugin."""
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            servers = json.loads(config)["mcpServers"]
            own = [name for name, server in servers.items() if server.get("type") == "sdk"]
            self._servers += [name for name in own if name not in self._servers]
            return json.dumps({"mcpServers": {n: s for n, s in servers.items() if n not in own}})
        return config

    async def _exchange(self, name: str, message: Mapping[str, Any]) -> Mapping[str, Any] | None:
        answer = await self._link.request("mcp_message", server_name=name, message=message)
        return field(answer, "mcp_response", dict) if "id" in message else None

    async def _call_back(
        self, ctx: Context, handler: Mapping[str, Any], payload: Mapping[str, Any]
    ) -> Mapping[str, Any]:
        named = {"callback_id": handler["id"], "tool_use_id": payload.get("tool_use_id")}
        return await self._link.request("hook_callback", **named, input=payload)


def _joined(request: Mapping[str, Any], key: str) -> str:
    """The TypeScript SDK gives a prompt in parts, and may mark where caching should end."""
    parts = request[key]
    if isinstance(parts, list) and all(isinstance(part, str) for part in parts):
        return "\n\n".join(part for part in parts if part != _CACHE_MARK)
    return field(request, key, str)


def _group(group: Any) -> dict[str, Any]:
    names = field(group, "hookCallbackIds", list)
    shared = {"type": _CALLBACK, **{key: group.get(key) for key in ("timeout", "onFailure")}}
    return {"matcher": group.get("matcher"), "hooks": [{**shared, "id": name} for name in names]}
