"""Servers' resources: the tools that list and read them, and `@server:uri` in a prompt."""

import json
import re
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Annotated

from attrs import evolve

from deepcode_builtin.mcp import results
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Context, DeepCodeError, Policy, Prompt, Tool, ToolError, ToolResult, tool
from deepcode_sdk.composer import Candidate, Trigger
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.mcp.pool import Pool

_ = translator(__file__)
LIST, READ = "ListMcpResourcesTool", "ReadMcpResourceTool"
MAX_MENTIONS = 50
MAX_CANDIDATES = 100
_FIELDS = ("uri", "uriTemplate", "name", "description", "mimeType")
# Chinese punctuation ends an address, because no space follows it.
_URI = r"([^\s，。；！？、）」`]+)"


def tools(pool: "Pool") -> list[Tool]:
    @tool(name=LIST, read_only=True, effects=(), deferred=True)
    async def list_resources(ctx: Context, server: Annotated[str, "Default: all."] = "") -> str:
        """List the resources of MCP servers."""
        lines = []
        chosen = [_readable(ctx, pool.named(server))] if server else pool.servers.values()
        for each in chosen:
            if (server or "resources" in each.listing) and _is_offered(ctx, each):
                try:
                    for item in await each.use(lambda link: link.resources()):
                        fields = {key: item[key] for key in _FIELDS if key in item}
                        lines.append(
                            json.dumps({"server": each.name, **fields}, ensure_ascii=False)
                        )
                except DeepCodeError as error:
                    lines.append(str(error))
        return results.capped(ctx, "\n".join(lines)) or "There are no resources."

    @tool(name=READ, read_only=True, effects=(), deferred=True, subject="uri")
    async def read_resource(ctx: Context, server: str, uri: str) -> ToolResult:
        """Read a resource of an MCP server."""
        answer = await _readable(ctx, pool.named(server)).use(lambda link: link.read(uri))
        text, pictures = await results.content(ctx, answer["contents"])
        return ToolResult(results.capped(ctx, text) or "(no content)", images=pictures)

    return [list_resources, read_resource]


def trigger(server: Server) -> Trigger:
    about = _("Attach a resource of {name}").format(name=server.name)
    return Trigger(f"@{server.name}:", about, partial(_complete, server))


async def attach(ctx: Context, servers: Iterable[Server], prompt: Prompt) -> Prompt:
    for server in servers:
        found = re.findall(rf"(?<![A-Za-z0-9_.`])@{re.escape(server.name)}:{_URI}", prompt.text)
        if found:
            await server.ready()
        known = {item["uri"] for item in server.listing.get("resources", ())}
        uris = (uri if uri in known else uri.rstrip(".,;:!?)]}'\"") for uri in found)
        for uri in list(dict.fromkeys(uris))[:MAX_MENTIONS]:
            mention, arguments = f"@{server.name}:{uri}", {"server": server.name, "uri": uri}
            result = ToolResult(server.problem or _("It offers no resources."), True)
            if READ in ctx.tools and "resources" in server.listing:
                result = await ctx.call(READ, arguments, origin="mention")
            if result.is_error:
                text = _("{mention} is not attached. {reason}")
                ctx.notify(text.format(mention=mention, reason=result.text))
            else:
                context = (*prompt.context, f"The user attached {mention}:\n{result.text}")
                prompt = evolve(prompt, context=context, images=(*prompt.images, *result.images))
    return prompt


async def _complete(server: Server, ctx: Context, typed: str) -> list[Candidate]:
    found = []
    for item in *server.listing.get("resources", ()), *server.listing.get("templates", ()):
        uri, brace, _rest = (item.get("uri") or item["uriTemplate"]).partition("{")
        if typed.casefold() in f"{uri} {item['name']}".casefold():
            found.append(Candidate(f"@{server.name}:{uri}", item["name"], partial=bool(brace)))
    return found[:MAX_CANDIDATES]


def _is_offered(ctx: Context, server: Server) -> bool:
    """A rule that denies a whole server denies its resources too."""
    return all(session.get(Policy).offers(f"{server.prefix}resources") for session in ctx.lineage)


def _readable(ctx: Context, server: Server) -> Server:
    if not _is_offered(ctx, server):
        raise ToolError(f"The MCP server {server.name} is turned off in this session.")
    return server
