"""Reaches a server over Streamable HTTP or SSE, with its headers or the user's tokens."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import httpx2

from deepcode_builtin.mcp import oauth, web
from deepcode_builtin.mcp.server import Outdated, Server, SignInNeeded
from deepcode_sdk import DeepCodeError, http
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell, script
from mcp import MCPError
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

_ = translator(__file__)
MAX_EVENT_BYTES = 64 << 20
HELPER_SECONDS = 60
_REFUSALS = (401, 403)
_SAID_BYTES, _SAID_CHARS = 4_000, 300
# The protocol has 404 for this, but servers that follow the TypeScript examples answer 400.
_FORGOTTEN = re.compile(r"session|not initialized", re.IGNORECASE)


class Remote:
    """One connection. `ended` is called when it is of no more use."""

    def __init__(self, server: Server, ended: Callable[[], None]) -> None:
        self._server, self._ended = server, ended
        self._status, self._said, self._forgotten = 0, "", False

    @asynccontextmanager
    async def transport(self) -> AsyncIterator[tuple[Any, Any]]:
        server, entry = self._server, self._server.entry
        auth: httpx2.Auth | None = None
        if entry.headers_helper:
            auth = _Helper(server)
        elif oauth.applies(server):
            auth = oauth.Account(server).auth
        headers = _checked(dict(entry.headers))
        hooks = {"response": [self._see]}
        client = web.client(server.ctx.settings, headers=headers, auth=auth, event_hooks=hooks)
        options: dict[str, Any] = {"max_sse_event_size": MAX_EVENT_BYTES}
        if entry.transport == "sse":
            options["httpx_client_factory"] = lambda **_options: client
            async with sse_client(entry.url, **options) as streams:
                yield streams
        else:
            async with (
                client,
                streamable_http_client(entry.url, http_client=client, **options) as streams,
            ):
                yield streams

    def explain(self, error: BaseException) -> DeepCodeError | None:
        cause = error.__cause__ if isinstance(error, MCPError) and error.__cause__ else error
        if isinstance(cause, AuthorizationRequiredError):
            return SignInNeeded(self._server.name, cause.challenge)
        if isinstance(cause, OAuthError):
            return oauth.explain(cause)
        if isinstance(cause, httpx2.RequestError):
            return DeepCodeError(web.explain(cause))
        if self._forgotten:
            return Outdated(_("The server has ended the session."))
        elsewhere = self._status in (404, 405) or "Unexpected content type" in str(error)
        if self._status < 400 and not elsewhere:
            return None
        if self._status in _REFUSALS:
            text = _("{url} answered HTTP {status}. Check the entry's headers.")
        elif elsewhere:
            text = _(
                "{url} answered HTTP {status}. Check the entry's url, and its type: http or sse."
            )
        elif isinstance(error, MCPError) and error.message != "Server returned an error response":
            return None  # the server's own words say more
        else:
            text = _("{url} answered HTTP {status}.")
        text = text.format(url=http.shown(self._server.entry.url), status=self._status)
        return DeepCodeError(f"{text} {self._said}".strip())

    async def _see(self, response: httpx2.Response) -> None:
        """The library keeps a refusal's status to itself, and over SSE it then sends no more."""
        sse, posted = self._server.entry.transport == "sse", response.request.method == "POST"
        if sse or posted:
            self._status, self._said = response.status_code, await _reason(response)
            resumed = self._status == 400 and "Mcp-Session-Id" in response.request.headers
            self._forgotten = resumed and bool(_FORGOTTEN.search(self._said))
        if sse and posted and self._status >= 400 and self._status not in _REFUSALS:
            self._ended()


class _Helper(httpx2.Auth):
    """Runs `headersHelper` for each connection, and again when its headers are refused."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._headers: httpx2.Headers | None = None

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        fresh = self._headers is None
        request.headers.update(await self._run() if self._headers is None else self._headers)
        response = yield request
        if response.status_code in _REFUSALS and not fresh:
            request.headers.update(await self._run())
            yield request

    async def _run(self) -> httpx2.Headers:
        server, entry = self._server, self._server.entry
        about = {"MCP_SERVER_NAME": server.name, "MCP_SERVER_URL": entry.url}
        env = {f"{maker}_{k}": v for maker in ("DEEPCODE", "CLAUDE_CODE") for k, v in about.items()}
        command = Command(
            script(entry.headers_helper), server.ctx.project, server.environment() | env
        )
        ran = await server.ctx.get(Shell).run(command, timeout=HELPER_SECONDS, limit=1 << 16)
        server.note(ran.stderr)
        if ran.code:
            problem = _("headersHelper failed with exit code {code}. {said}")
            raise DeepCodeError(problem.format(code=ran.code, said=ran.stderr[-300:]))
        try:
            self._headers = _checked(json.loads(ran.stdout))
        except (ValueError, AttributeError):
            raise DeepCodeError(_("headersHelper must print a JSON object of strings.")) from None
        return self._headers


async def _reason(response: httpx2.Response) -> str:
    """What a failure says in a few words. A refusal may quote the secret that it refuses."""
    if response.status_code < 400 or response.status_code in _REFUSALS:
        return ""
    kind, size = (response.headers.get(f"Content-{name}", "") for name in ("Type", "Length"))
    if "html" in kind or not size.isdecimal() or int(size) > _SAID_BYTES:
        return ""
    return " ".join((await response.aread()).decode(errors="replace").split())[:_SAID_CHARS]


def _checked(headers: dict[str, str]) -> httpx2.Headers:
    """The HTTP library's own complaint would quote the secret."""
    for name, value in headers.items():
        if not (name.isascii() and f"{name}{value.strip()}".isprintable()):
            problem = _("The header {name} has a line break or another forbidden character.")
            raise DeepCodeError(problem.format(name=name))
    return httpx2.Headers({k.strip(): v.strip() for k, v in headers.items()}, encoding="utf-8")
