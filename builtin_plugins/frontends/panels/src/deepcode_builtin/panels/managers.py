"""The routes that manage MCP servers, skills and plugins, each through its plugin's service."""

import json
import shlex
from collections.abc import Mapping
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from deepcode_builtin.panels.dialogue import Dialogue, converse
from deepcode_sdk import Context, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import PluginControl
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.protocol import Event, Notice
from deepcode_sdk.server import Refusal, Server, body, field, reply
from deepcode_sdk.skills import Skills
from deepcode_sdk.text import plain_text

_ = translator(__file__)


def routes(server: Server) -> list[BaseRoute]:
    return [*_mcp(server), *_skills(server), *_plugins(server)]


def _mcp(server: Server) -> list[BaseRoute]:
    async def servers_of(session: str) -> McpServers:
        return (await server.session(session)).ctx.get(McpServers)

    async def show(request: Request) -> Response:
        servers = await servers_of(request.path_params["id"])
        if name := request.query_params.get("name"):
            offers = [offer._asdict() for offer in servers.offers(name)]
            return reply({"offers": offers, "log": servers.log(name)})
        return reply({"servers": [state._asdict() for state in servers.states()]})

    async def change(request: Request) -> Response:
        servers, given = await servers_of(request.path_params["id"]), await body(request)
        name = field(given, "name", str)
        match action := field(given, "action", str):
            case "add":
                if (scope := field(given, "scope", str)) not in ("user", "project", "local"):
                    raise Refusal("scope must be user, project or local.")
                await servers.save(name, _entry(given), scope)
                await _spread(server)
            case "remove":
                await servers.remove(name)
                await _spread(server)
            case "enable" | "disable":
                await servers.enable(name, action == "enable")
            case "reconnect":
                await servers.reconnect(name)
            case "logout":
                await servers.sign_out(name)
            case _:
                raise Refusal("action must be add, remove, enable, disable, reconnect or logout.")
        return reply({"servers": [state._asdict() for state in servers.states()]})

    async def sign_in(given: Mapping[str, Any], dialogue: Dialogue) -> str:
        async def paste(text: str) -> str | None:
            return answer if isinstance(answer := await dialogue.ask(text), str) else None

        servers = await servers_of(field(given, "session", str))
        await servers.sign_in(field(given, "name", str), paste)
        return ""

    return [
        Route("/api/sessions/{id}/mcp", show),
        Route("/api/sessions/{id}/mcp", change, methods=["POST"]),
        WebSocketRoute("/api/mcp/login", partial(converse, work=sign_in)),
    ]


def _entry(given: Mapping[str, Any]) -> Mapping[str, Any]:
    """An object, perhaps with a `command` line beside it, or JSON as the user pasted it."""
    if isinstance(text := given.get("entry"), str):
        return storage.parse(text, "JSON")
    try:
        words = shlex.split(field(given, "command", str, ""))
    except ValueError:
        raise Refusal(_("The command has a quote that is not closed.")) from None
    command = {"command": words[0], "args": words[1:]} if words else {}
    return {**command, **field(given, "entry", dict, {})}


def _skills(server: Server) -> list[BaseRoute]:
    def described(skills: Skills) -> Response:
        skills.reload()
        skipped = [{"path": path, "reason": reason} for path, reason in skills.skipped()]
        return reply({"skills": [state._asdict() for state in skills.states()], "skipped": skipped})

    async def show(request: Request) -> Response:
        async with server.context(request.query_params.get("folder", "")) as ctx:
            return described(ctx.get(Skills))

    async def switch(request: Request) -> Response:
        given = await body(request)
        async with server.context(field(given, "folder", str, "")) as ctx:
            ctx.get(Skills).switch(field(given, "name", str), field(given, "state", str))
            await _spread(server, servers=False)
            return described(ctx.get(Skills))

    return [Route("/api/skills", show), Route("/api/skills", switch, methods=["PUT"])]


def _plugins(server: Server) -> list[BaseRoute]:
    async def read(ctx: Context, *words: str) -> Any:
        return json.loads(str(await ctx.get(PluginControl).run([*words, "--json"], None)))

    async def installed(request: Request) -> Response:
        async with server.context(request.query_params.get("folder", "")) as ctx:
            warnings, plugins = _warnings(ctx), await read(ctx, "list")
            offers = ctx.get(PluginControl).offers()
        for plugin in plugins:
            plugin["offers"] = offers.get(plugin["name"], {})
        return reply({"plugins": plugins, "warnings": warnings})

    async def market(request: Request) -> Response:
        async with server.context(request.query_params.get("folder", "")) as ctx:
            warnings, plugins = _warnings(ctx), await read(ctx, "search")
            markets = await read(ctx, "marketplace", "list")
        return reply({"plugins": plugins, "marketplaces": markets, "warnings": warnings})

    async def run(given: Mapping[str, Any], dialogue: Dialogue) -> str:
        async def confirm(facts: str, question: str) -> bool:
            return await dialogue.ask(question, facts) is True

        def hear(event: Event) -> None:
            if isinstance(event, Notice):
                dialogue.tell(notice=event.text)

        words = field(given, "words", list)
        if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
            raise Refusal("words must be a list of strings.")
        async with server.context(field(given, "folder", str, "")) as ctx:
            ctx.listen(hear)
            try:
                shown = await ctx.get(PluginControl).run(words, confirm)
            finally:
                await _spread(server)
        return shown if isinstance(shown, str) else plain_text(shown)

    return [
        Route("/api/plugins", installed),
        Route("/api/plugins/market", market),
        WebSocketRoute("/api/plugins/run", partial(converse, work=run)),
    ]


def _warnings(ctx: Context) -> list[str]:
    """A list that gathers the notices from now on."""
    texts: list[str] = []
    ctx.listen(lambda event: texts.append(event.text) if isinstance(event, Notice) else None)
    return texts


async def _spread(server: Server, servers: bool = True) -> None:
    """Have the open sessions take in a change."""
    for ctx in [session.ctx for session in server.sessions()]:
        ctx.reload(keep_project=True)
        if servers and (pool := ctx.find(McpServers)) and not ctx.settings["bare"]:
            await pool.reload()
        if skills := ctx.find(Skills):
            skills.reload()
