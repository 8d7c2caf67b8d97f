"""The servers of a session and its children, and what they offer."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, NamedTuple, cast

from deepcode_builtin.mcp import editing, entries, names, offers, resources, sources
from deepcode_builtin.mcp.server import Server
from deepcode_sdk import Context, DeepCodeError, Tool, trust
from deepcode_sdk.components import Bundle
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import Exchange, McpServers, Offer, ServerState

_ = translator(__file__)


class _Present(NamedTuple):
    """Always offered, so that the hooks can tell that there are servers."""

    name: str = "mcp"


def for_session(ctx: Context) -> McpServers:
    if ctx.parent is None:
        return Pool(ctx)
    pool = pool_of(ctx)
    pool.children.update(ctx.lineage[:-1])
    return cast(McpServers, _ForChild(pool, ctx))


def pool_of(ctx: Context) -> "Pool":
    return cast(Pool, ctx.lineage[-1].get(McpServers))


class _ForChild:
    """The pool, except that what a child adds is its own."""

    def __init__(self, pool: "Pool", ctx: Context) -> None:
        self._pool, self._ctx = pool, ctx

    def add(self, name: str, server: Mapping[str, Any] | Exchange) -> None:
        self._pool.lend(self._ctx, name, server)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)


class Pool:
    """The `McpServers`. Connections are background work of the root session, and end with it."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.servers: dict[str, Server] = {}
        self.children: set[Context] = set()
        self._borrowers: dict[str, set[Context]] = {}
        self._offers: dict[str, list[Any]] = {}
        self._resource_tools = resources.tools(self)

    def load(self, only: str = "") -> list[str]:
        """Start the configured servers, or take in the entry of `only` as it is now. Returns what
        is wrong with the files."""
        found = sources.find(self._ctx.settings, self._ctx.registry.all(Bundle).values())
        for name, configured in found.servers.items():
            if name == only or not (only or name in self.servers):
                self._put(configured)
        if self.servers:
            self._publish()
        return found.problems

    def states(self) -> list[ServerState]:
        return [self._state(self.servers[name]) for name in sorted(self.servers)]

    def add(self, name: str, server: Mapping[str, Any] | Exchange) -> None:
        if not callable(server):
            entries.parse(server)
        if name not in self.servers or self.servers[name].configured.written != server:
            self._put(sources.Configured(name, server, "session"))
            self._publish()
        self._borrowers.pop(name, None)

    def lend(self, child: Context, name: str, server: Mapping[str, Any] | Exchange) -> None:
        """Add a server for a child and its descendants. The gate lets a child have no tool that its
        ancestors lack, so they are offered it too, and `serves` keeps them from using it."""
        if name not in self.servers:
            self.add(name, server)
            self._borrowers[name] = set()
        elif self.servers[name].configured.written != server:
            problem = _("The session has another MCP server named {name}, and keeps that one.")
            raise DeepCodeError(problem.format(name=name))
        if name in self._borrowers:
            self._borrowers[name].add(child)

    def serves(self, ctx: Context, server: Server) -> bool:
        borrowers = self._borrowers.get(server.name)
        return borrowers is None or not borrowers.isdisjoint(ctx.lineage)

    async def release(self, child: Context) -> None:
        """End the servers that no other child has added."""
        self.children.discard(child)
        ending = []
        for name, borrowers in list(self._borrowers.items()):
            borrowers.discard(child)
            if not borrowers:
                del self._borrowers[name]
                self._offers.pop(name, None)
                ending.append(self.servers.pop(name))
        if ending:
            self._publish()
            await asyncio.gather(*(server.stop() for server in ending))

    async def ready(self, name: str = "") -> None:
        servers = [self.named(name)] if name else self.servers.values()
        await asyncio.gather(*(server.ready() for server in servers))

    async def reconnect(self, name: str) -> ServerState:
        server = self.named(name)
        if server.status == "disabled":
            raise DeepCodeError(server.problem)
        # An entry in the project may have changed since it was trusted, so it is not read again.
        if not server.configured.in_project and server.configured.scope != "session":
            self.load(only=server.name)
        await (server := self.servers[server.name]).reconnect()
        return self._state(server)

    async def enable(self, name: str, enabled: bool = True) -> None:
        server, ctx = self.named(name), self._ctx
        if server.configured.untrusted:
            raise DeepCodeError(server.problem)
        if server.configured.scope not in ("flag", "session"):
            editing.switch(ctx.app, ctx.settings, server.name, enabled)
        if not enabled:
            await server.stop(_("It is turned off by {key}.").format(key="/mcp disable"))
        elif server.status == "disabled":
            server.start()
            self._publish()

    def log(self, name: str) -> list[str]:
        lines, credentials = self.named(name).log, self._ctx.find(Credentials)
        return [credentials.mask(line) if credentials else line for line in lines]

    def offers(self, name: str) -> list[Offer]:
        server = self.named(name)
        found = [Offer("tool", tool.name, tool.spec.description) for tool in self.tools(server)]
        for prompt in server.listing.get("prompts", ()):
            about = prompt.get("description", "")
            found.append(Offer("prompt", f"/{server.prefix}{prompt['name']}", about))
        for resource in server.listing.get("resources", ()):
            found.append(Offer("resource", f"@{server.name}:{resource['uri']}", resource["name"]))
        return found

    async def save(self, name: str, entry: Mapping[str, Any], scope: str) -> None:
        editing.add(self._ctx.app, self._ctx.settings, scope, name, entry)
        await self.reload()

    async def remove(self, name: str) -> None:
        configured = self.named(name).configured
        editing.remove(self._ctx.app, self._ctx.settings, configured.scope, configured.name)
        await self.reload()

    async def reload(self) -> None:
        """New entries are judged by the trust that the files have now. The session keeps its own:
        to withdraw that would switch off the project's hooks in mid-task."""
        ctx, given = self._ctx, bool(self._ctx.settings.options.get("trust"))
        settings = ctx.settings.reread(given)
        settings = settings if given else trust.with_stored_trust(ctx.app, settings)
        found = sources.find(settings, ctx.registry.all(Bundle).values()).servers
        for name, server in (before := list(self.servers.items())):
            was, now = server.configured, found.get(name)
            if was.scope != "session" and (now is None or now.source != was.source):
                await server.stop()
                self.servers.pop(name, None)
                self._offers.pop(name, None)
        for name in (name for name in found if name not in self.servers):
            self._put(found[name])
        if before or self.servers:
            self._publish()

    async def sign_in(self, name: str, paste: Callable[[str], Awaitable[str | None]]) -> None:
        from deepcode_builtin.mcp.command import sign_in

        await sign_in(self.named(name), paste)

    async def sign_out(self, name: str) -> None:
        from deepcode_builtin.mcp.command import account

        await (await account(server := self.named(name))).sign_out()
        await server.reconnect()

    def named(self, name: str) -> Server:
        """The model knows a server only by the label in its tools' names."""
        labelled = (s for s in self.servers.values() if s.prefix == f"mcp__{name}__")
        if server := self.servers.get(name) or next(labelled, None):
            return server
        problem = _("There is no MCP server {name}. There are: {known}")
        raise DeepCodeError(problem.format(name=name, known=", ".join(self.servers) or "-"))

    def tools(self, server: Server) -> list[Tool]:
        return [item for item in self._offers.get(server.name, ()) if isinstance(item, Tool)]

    def _put(self, configured: sources.Configured) -> None:
        name, old = configured.name, self.servers.pop(configured.name, None)
        self._offers.pop(name, None)
        self._borrowers.pop(name, None)
        prefix = names.prefix(name, [other.prefix for other in self.servers.values()])
        server = self.servers[name] = Server(self._ctx, configured, prefix, self._changed)
        if old:
            server.succeed(old)
        if not configured.off:
            server.start(len(self.servers) - 1)

    def _changed(self, server: Server) -> None:
        if self.servers.get(server.name) is not server:
            return
        items: list[Any] = []
        if server.status == "connected":
            items = [*offers.tools(server), *offers.commands(server)]
            items += [resources.trigger(server)] if "resources" in server.listing else []
        self._offers[server.name] = items
        self._publish()

    def _publish(self) -> None:
        items = [
            _Present(),
            *(item for name in sorted(self._offers) for item in self._offers[name]),
        ]
        if any("resources" in server.listing for server in self.servers.values()):
            items += self._resource_tools
        for ctx in self._ctx, *self.children:
            ctx.offer("mcp", items)

    def _state(self, server: Server) -> ServerState:
        configured, tools = server.configured, tuple(tool.name for tool in self.tools(server))
        how = configured.scope, server.entry.transport, entries.target(configured.written)
        return ServerState(server.name, server.status, *how, server.problem, tools)
