"""The service that knows a session's MCP servers, and adds more.

    servers = ctx.get(McpServers)
    servers.add("db", {"command": "db-server"})

docs/mcp.md has the format of an entry.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

__all__ = ["Exchange", "McpServers", "Offer", "ServerState", "Status"]

Status = Literal["pending", "connected", "needs-auth", "failed", "disabled"]
Exchange = Callable[[Mapping[str, Any]], Awaitable[Mapping[str, Any] | None]]
"""Gives a server one JSON-RPC message, and returns its response. A notification needs none."""


class ServerState(NamedTuple):
    """One server. `scope` is user, project, local, flag, plugin or session. `target` is its command
    or URL, without secrets. `problem` says why it is not connected, and `tools` has the names that
    the model calls."""

    name: str
    status: Status
    scope: str
    transport: str
    target: str = ""
    problem: str = ""
    tools: tuple[str, ...] = ()


class Offer(NamedTuple):
    """Something that a server has, by the name that the model or the user gives it."""

    kind: Literal["tool", "prompt", "resource"]
    name: str
    description: str


class McpServers(Protocol):
    """A child session shares its parent's servers. An unknown `name` raises `DeepCodeError`."""

    def states(self) -> Sequence[ServerState]:
        """The servers as they are now, by name."""

    def add(self, name: str, server: Mapping[str, Any] | Exchange) -> None:
        """Connect in the background, in place of any other server of that name. What a child adds
        replaces nothing, serves only it and its descendants, and ends with it. The caller answers
        for the user's consent. A bad entry, or a child's taken name, raises `DeepCodeError`."""

    async def ready(self, name: str = "") -> None:
        """Wait until this server, or every one, has connected or failed."""

    async def reconnect(self, name: str) -> ServerState:
        """Connect anew, and wait for the outcome."""

    async def enable(self, name: str, enabled: bool = True) -> None:
        """Turn a server on or off. For a configured one, the project remembers the choice."""

    def log(self, name: str) -> Sequence[str]:
        """The last lines that the server logged or printed."""

    def offers(self, name: str) -> Sequence[Offer]:
        """The server's tools, prompts and resources."""

    async def save(self, name: str, entry: Mapping[str, Any], scope: str) -> None:
        """Add an entry at the user's word to the `user`, `project` or `local` file, and use it."""

    async def remove(self, name: str) -> None:
        """Take a server out of its file, and end its connection."""

    async def reload(self) -> None:
        """Start and stop the servers that have been added to the files or removed from them."""

    async def sign_in(self, name: str, paste: Callable[[str], Awaitable[str | None]]) -> None:
        """Sign in with OAuth. `paste` shows a text with the address, and returns the one at which
        the browser ended, or `None` to give up. It is cancelled if the browser comes back."""

    async def sign_out(self, name: str) -> None:
        """Revoke and forget the server's tokens."""
