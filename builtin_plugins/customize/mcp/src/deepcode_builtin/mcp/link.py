"""A live connection, on the `mcp` library. What it hands on is plain JSON data."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import mcp_types as types
from pydantic import BaseModel, ValidationError

import mcp
from deepcode_builtin.mcp import elicitation, remote, transports
from deepcode_builtin.mcp.mending import mended
from deepcode_builtin.mcp.server import Outdated, Server, SignInNeeded, Unsuited
from deepcode_sdk import DeepCodeError, ToolError, __version__
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.shell import Process

_ = translator(__file__)
MAX_PAGES, MAX_LISTED = 1_000, 10_000
RELIST_SECONDS = 0.1
_CHANGES = {
    "notifications/tools/list_changed": {"tools"},
    "notifications/prompts/list_changed": {"prompts"},
    "notifications/resources/list_changed": {"resources", "templates"},
}

# The library would write on stderr, across the terminal's screen.
for _name in "mcp", "client":
    logging.getLogger(_name).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", category=mcp.MCPDeprecationWarning)


@asynccontextmanager
async def connected(
    server: Server, process: Process | None, modern: bool, seconds: float
) -> AsyncIterator["Link"]:
    """However the connection fails or ends, the error is a `DeepCodeError`."""
    link = Link(server, process, modern)
    try:
        async with asyncio.timeout(seconds) as limit, link.client:
            link.greeted = True
            await link.list_essentials()
            limit.reschedule(None)
            yield link
    except Exception as error:
        cause = _leaf(error)
        refused = type(cause) is mcp.MCPError and not (modern or link.greeted)
        problem = link.explain(cause)
        raise (Unsuited(str(problem)) if refused else problem) from None


class Link:
    def __init__(self, server: Server, process: Process | None, modern: bool) -> None:
        self._server, self._modern = server, modern
        self.greeted = False
        self.listing: dict[str, list[dict[str, Any]]] = {}
        self._stale = {"resources", "templates"}
        self._news, self._ending = asyncio.Event(), asyncio.Event()
        self._clocks: dict[asyncio.Timeout, float] = {}
        self._questions: set[asyncio.Future[Any]] = set()
        self._remote = remote.Remote(server, self._ending.set) if server.entry.url else None
        transport: transports.Transport
        if self._remote:
            transport = self._remote.transport()
        elif process:
            transport = transports.over_pipes(process, server.note)
        else:
            transport = transports.over_function(server.configured.written)
        self.client = mcp.Client(
            transports.watched(transport, self._ending.set),
            # Servers of the handshake's era are the many, and some die of the newer probe.
            mode="auto" if modern else "legacy",
            client_info=types.Implementation(name="deepcode", version=__version__),
            list_roots_callback=self._roots,
            elicitation_callback=self._elicit,
            message_handler=self._hear,
            middleware=[mended],
            validate_tool_results=False,
        )

    @property
    def instructions(self) -> str:
        return (self.client.instructions or "").strip()

    async def list_essentials(self) -> None:
        tools, prompts = await asyncio.gather(self._list("tools"), self._optional("prompts"))
        self.listing = {"tools": tools, "prompts": prompts}
        if self.client.server_capabilities.resources:
            self.listing["resources"] = []

    async def follow(self) -> None:
        """Keep the listing fresh, until the connection ends."""
        async with asyncio.TaskGroup() as group:
            group.create_task(self._refresh())
            if self._modern:
                group.create_task(self._subscribe())
            await self._ending.wait()
            raise DeepCodeError(_("The connection was closed."))

    async def call(
        self, tool: str, arguments: dict[str, Any], progress: Callable[[str], None]
    ) -> dict[str, Any]:
        async with self._request() as clock:

            async def advance(progress_: float, total: float | None, message: str | None) -> None:
                self._rewind(clock)
                count = f"{progress_:g}/{total:g}" if total else f"{progress_:g}"
                progress(f"{count} {message or ''}".strip() + "\n")

            callback: Any = advance
            try:
                return _plain(await self.client.call_tool(tool, arguments, None, callback))
            except mcp.MCPError as error:
                if error.code != types.URL_ELICITATION_REQUIRED:
                    raise
                for page in error.data["elicitations"]:
                    if (await self._ask(page))["action"] != "accept":
                        raise
                return _plain(await self.client.call_tool(tool, arguments, None, callback))

    async def prompt(self, name: str, arguments: dict[str, str]) -> dict[str, Any]:
        async with self._request():
            return _plain(await self.client.get_prompt(name, arguments))

    async def read(self, uri: str) -> dict[str, Any]:
        async with self._request():
            return _plain(await self.client.read_resource(uri))

    async def resources(self) -> list[dict[str, Any]]:
        async with self._request():
            return [*await self._list("resources"), *await self._optional("templates")]

    def explain(self, error: BaseException) -> DeepCodeError:
        if isinstance(error, DeepCodeError):
            return error
        if isinstance(error, mcp.SessionNotFoundError):
            return Outdated(_("The server has ended the session."))
        if self._remote and (problem := self._remote.explain(error)):
            return problem
        if isinstance(error, mcp.ConnectionClosedError):
            return DeepCodeError(_("The connection was closed."))
        if isinstance(error, mcp.MCPError):
            return DeepCodeError(f"MCP error {error.code}: {error.message[:2_000]}")
        if isinstance(error, ValidationError):
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"]))
            return DeepCodeError(
                _("Its answer is not valid MCP: {fault}.").format(fault=f"{where}: {first['msg']}")
            )
        if isinstance(error, TimeoutError):
            return DeepCodeError(_("It did not answer."))
        return DeepCodeError(describe(error))

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[asyncio.Timeout]:
        """The clock measures the server's silence: progress rewinds it, and a question stops it."""
        server, clock = self._server, asyncio.timeout(None)
        seconds = (server.entry.timeout or server.ctx.settings["mcp.toolTimeoutMs"]) / 1000
        try:
            async with clock:
                self._clocks[clock] = seconds
                self._rewind(clock)
                yield clock
        except TimeoutError:
            silent = f"The MCP server {server.name} did not answer in {seconds:g} s."
            raise ToolError(f"{silent} It may still have acted.") from None
        except Exception as error:
            if isinstance(problem := self.explain(error), SignInNeeded | Outdated):
                raise problem from None
            lost = isinstance(error, mcp.ConnectionClosedError) * " It may still have acted."
            raise ToolError(f"MCP server {server.name}: {problem}{lost}") from None
        finally:
            self._clocks.pop(clock, None)
            if not self._clocks:  # nobody waits for these answers now
                for question in self._questions:
                    question.cancel()

    def _rewind(self, clock: asyncio.Timeout) -> None:
        if clock in self._clocks and not clock.expired():
            deadline = asyncio.get_running_loop().time() + self._clocks[clock]
            clock.reschedule(None if self._questions else deadline)

    async def _list(self, kind: str) -> list[dict[str, Any]]:
        client, able = self.client, self.client.server_capabilities
        capability, fetch, key = {
            "tools": (able.tools or not (able.prompts or able.resources), client.list_tools, kind),
            "prompts": (able.prompts, client.list_prompts, kind),
            "resources": (able.resources, client.list_resources, kind),
            "templates": (able.resources, client.list_resource_templates, "resourceTemplates"),
        }[kind]
        items: list[dict[str, Any]] = []
        cursor = None
        for _page in range(MAX_PAGES if capability else 0):
            try:
                page = _plain(await fetch(cursor=cursor))
            except mcp.MCPError as error:
                if error.code != types.METHOD_NOT_FOUND:
                    raise
                break
            items += page[key]
            before, cursor = cursor, page.get("nextCursor")
            if not cursor or cursor == before or len(items) >= MAX_LISTED:
                break
        return items[:MAX_LISTED]

    async def _optional(self, kind: str) -> list[dict[str, Any]]:
        """A list whose failure must not cost the server's tools."""
        try:
            async with asyncio.timeout(self._server.ctx.settings["mcp.timeoutMs"] / 2000):
                return await self._list(kind)
        except Exception as error:
            self._server.note(f"{kind}: {self.explain(error)}")
            return self._server.listing.get(kind, [])

    async def _refresh(self) -> None:
        if not self.client.server_capabilities.resources:
            self._stale -= {"resources", "templates"}
        while True:
            kinds, self._stale = self._stale, set()
            if kinds:
                self._server.relisted({kind: await self._optional(kind) for kind in kinds})
            await self._news.wait()
            await asyncio.sleep(RELIST_SECONDS)  # changes come in bursts
            self._news.clear()

    async def _subscribe(self) -> None:
        """In the 2026 protocol changes are told only to those who ask. They reach `_hear`."""
        kinds = {f"{kind}_list_changed": True for kind in ("tools", "prompts", "resources")}
        listen: Any = self.client.listen
        try:
            async with listen(**kinds) as events:
                async for _event in events:
                    pass
        except Exception as error:
            self._server.note(f"subscriptions/listen: {self.explain(error)}")

    async def _hear(self, message: Any) -> None:
        if isinstance(message, Exception):
            self._server.note(describe(message))
        elif message.method in _CHANGES:
            self._stale |= _CHANGES[message.method]
            self._news.set()
        elif message.method == "notifications/message":
            self._server.note(f"{message.params.level}: {message.params.data}")

    async def _roots(self, context: Any) -> types.ListRootsResult:
        ctx = self._server.ctx
        folders = permissions.folders() if (permissions := ctx.find(Permissions)) else [ctx.project]
        roots = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        return types.ListRootsResult.model_validate({"roots": roots})

    async def _elicit(self, context: Any, params: BaseModel) -> types.ElicitResult:
        return types.ElicitResult.model_validate(await self._ask(_plain(params)))

    async def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        question = self._server.ctx.background(elicitation.answer(self._server, request))
        self._questions.add(question)
        try:
            for clock in self._clocks:
                self._rewind(clock)
            await asyncio.wait([question])
            return {"action": "cancel"} if question.cancelled() else question.result()
        finally:
            question.cancel()
            self._questions.discard(question)
            for clock in self._clocks:
                self._rewind(clock)


def _plain(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


def _leaf(error: BaseException) -> BaseException:
    return _leaf(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
