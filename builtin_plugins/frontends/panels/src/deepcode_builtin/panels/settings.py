"""The routes of the settings page."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from deepcode_sdk import Context
from deepcode_sdk.credentials import DEEPSEEK_KEY, Credentials
from deepcode_sdk.preferences import Preferences
from deepcode_sdk.server import Server, body, field, reply
from deepcode_sdk.settings_files import settings_file
from deepcode_sdk.text import clean


def routes(server: Server) -> list[BaseRoute]:
    async def show(request: Request) -> Response:
        async with server.context(request.query_params.get("folder", "")) as ctx:
            return reply(_described(ctx, request.query_params.get("scope", "user")))

    async def save(request: Request) -> Response:
        given = await body(request)
        key, scope = field(given, "key", str), field(given, "scope", str, "user")
        async with server.context(field(given, "folder", str, "")) as ctx:
            remark = await ctx.get(Preferences).save(key, given.get("value"), scope)
            for session in server.sessions():
                session.ctx.get(Preferences).reload()
            return reply({**_described(ctx, scope), "remark": remark})

    async def forget_key(request: Request) -> Response:
        async with server.context() as ctx:
            return reply({"deleted": await ctx.get(Credentials).delete(DEEPSEEK_KEY)})

    return [
        Route("/api/settings", show),
        Route("/api/settings", save, methods=["PUT"]),
        Route("/api/key", forget_key, methods=["DELETE"]),
    ]


def _described(ctx: Context, scope: str) -> dict[str, Any]:
    states = [state._asdict() for state in ctx.get(Preferences).states(scope)]
    return {"file": clean(str(settings_file(ctx.settings, scope))), "settings": states}
