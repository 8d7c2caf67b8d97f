"""What a session with servers does at each hook: it waits for them, and tells the model of them."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress

from attrs import evolve

from deepcode_builtin.mcp import resources
from deepcode_builtin.mcp.loading import loaded
from deepcode_builtin.mcp.names import spelled
from deepcode_builtin.mcp.pool import pool_of
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Call, Context, ModelError, Prompt, Retry, Section, ToolError, ToolResult
from deepcode_sdk.i18n import translator

_ = translator(__file__)
SEARCH = "ToolSearch"
BOUNDED_SECONDS = 5
MAX_INSTRUCTION_CHARS = 2_000
_HINT_CHARS, _HINTS_CHARS = 160, 800


async def start(ctx: Context) -> None:
    for problem in (pool := pool_of(ctx)).load():
        ctx.notify(problem, "warning")
    first = str(ctx.settings.options.get("prompt", ""))
    for server in pool.servers.values():
        if first.startswith(f"/{server.prefix}"):  # a command that is yet to arrive
            await server.ready()


async def adopt(ctx: Context) -> None:
    pool_of(ctx).children.add(ctx)


async def release(ctx: Context) -> None:
    await pool_of(ctx).release(ctx)


async def attach(ctx: Context, prompt: Prompt) -> Prompt | None:
    if ctx.parent or prompt.handled:
        return None
    return await resources.attach(ctx, _own(ctx), prompt)


async def sections(ctx: Context) -> list[Section]:
    """Tools are sent in full only from the first request on, so that waits for those that ask."""
    servers, searchable = _own(ctx), SEARCH in ctx.tools
    if ctx.log.epoch is None:
        await _wait_a_while([s for s in servers if s.entry.always_load or not searchable])
    coming = [s for s in servers if s.status == "pending" and not s.listing and searchable]
    lost = [s for s in servers if s.status in ("failed", "needs-auth")]
    lines = []
    if coming:
        names = ", ".join(f"{server.prefix}*" for server in coming)
        lines.append(
            f"Still connecting; {SEARCH} waits for the one you name, and finds its tools: {names}"
        )
    if lost:
        lines.append(
            f"Not available; the user can see why in /mcp: {', '.join(s.name for s in lost)}"
        )
    told = [s for s in servers if s.instructions and _has_tools(ctx, s)]
    room = min(_HINT_CHARS, _HINTS_CHARS // max(len(told), 1))
    for server in told:
        hint = f"{server.name}: {' '.join(server.instructions.split())[:room]}"
        lines.append(_instructions(server) if server.entry.always_load else hint)
    return [
        Section("MCP servers", "\n".join(["MCP servers:", *lines] if lines else []), "session", 11)
    ]


async def prepare(ctx: Context, call: Call) -> Call | None:
    """A call waits for its own server only, and a search for the servers that it names."""
    servers = _own(ctx)
    for other in (server for server in pool_of(ctx).servers.values() if server not in servers):
        names = other.name, other.prefix.removeprefix("mcp__").removesuffix("__")
        read = (
            call.name in (resources.LIST, resources.READ) and call.arguments.get("server") in names
        )
        if read or call.name.startswith(other.prefix):
            raise ToolError(f"The MCP server {other.name} is only for the sub-agent that has it.")
    if call.name == SEARCH:
        query = str(call.arguments.get("query", ""))
        named = [server for server in servers if _is_named(server, query)]
        await asyncio.gather(*(server.needed() for server in named))
        if not named and (not query.strip().startswith("select:") or "McpResource" in query):
            await _wait_a_while(servers)
            named = [server for server in servers if server.status == "pending"]
        notes = [_absence(server) for server in named if server.status != "connected"]
        return evolve(call, notes=(*call.notes, *notes))
    if call.name in (resources.LIST, resources.READ):
        named = [server for server in servers if server.name == call.arguments.get("server")]
        await (named[0].ready() if named else _wait_a_while(servers))
    for server in servers:
        if call.name.startswith((server.prefix, f"mcp__{spelled(server.name)}__")):
            await server.needed()
            if server.status != "connected" and call.name not in ctx.tools:
                raise ToolError(_absence(server))
    return None


async def instruct(ctx: Context, call: Call, result: ToolResult) -> ToolResult | None:
    """A server's instructions cost tokens only once the model has looked up a tool of it."""
    if call.name != SEARCH:
        return None
    servers = pool_of(ctx).servers.values()
    texts = [_instructions(s) for s in servers if s.instructions and s.prefix in result.summary]
    new = [text for text in texts if not any(text in m.text for m in ctx.log.messages)]
    return evolve(result, text="\n".join([result.text, *new]))


async def withdraw(ctx: Context, error: ModelError, attempt: int) -> Retry | None:
    """When the API refuses a tool by name, defer it. It can still be looked up and called."""
    epoch, words = ctx.log.epoch, set(re.findall(r"mcp__[\w-]+", str(error)))
    if error.kind != "request" or epoch is None:
        return None
    if not (refused := [spec.name for spec in epoch.tools if spec.name in words]):
        return None
    text = _("The API refused the schema of {tool}, which is deferred from now on.")
    ctx.notify(text.format(tool=", ".join(refused)), "warning")
    kept = tuple(spec for spec in epoch.tools if spec.name not in refused)
    ctx.log.rebase("tools", evolve(epoch, tools=kept))
    return Retry(0, attempt + 1)


def _own(ctx: Context) -> list[Server]:
    pool = pool_of(ctx)
    return [server for server in pool.servers.values() if pool.serves(ctx, server)]


async def _wait_a_while(servers: Sequence[Server]) -> None:
    if pending := [server for server in servers if server.status == "pending"]:
        waiting = [asyncio.create_task(server.ready()) for server in pending]
        try:
            with suppress(Exception):  # each server reports it
                await loaded()  # our own slowness does not count against them
            await asyncio.wait(waiting, timeout=BOUNDED_SECONDS)
        finally:
            for task in waiting:
                task.cancel()


def _is_named(server: Server, query: str) -> bool:
    spellings = "|".join(map(re.escape, (server.name, server.prefix.split("__")[1])))
    if "mcp__" in query or query.strip().startswith("select:"):
        return bool(re.search(rf"mcp__(?:{spellings})(?:__|(?![\w-]))", query))
    return bool(re.search(rf"(?<![a-z0-9])(?:{spellings})(?![a-z0-9])", query, re.IGNORECASE))


def _has_tools(ctx: Context, server: Server) -> bool:
    return any(tool.name in ctx.tools for tool in pool_of(ctx).tools(server))


def _instructions(server: Server) -> str:
    text = server.instructions[:MAX_INSTRUCTION_CHARS]
    return f"Instructions of the MCP server {server.name}:\n{text}"


def _absence(server: Server) -> str:
    if server.status == "pending":
        return (
            f"The MCP server {server.name} is still connecting. Search for its name to wait for it."
        )
    return f"The MCP server {server.name} is not available. {server.problem}"
