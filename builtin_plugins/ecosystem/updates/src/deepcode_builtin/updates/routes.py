"""The `Updates` service over HTTP, for the app's banner and its settings page."""

import asyncio
from collections.abc import Sequence

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, Server, body, field, reply
from deepcode_sdk.updates import Updates

_ = translator(__file__)


def build(server: Server) -> Sequence[Route]:
    refreshing: set[asyncio.Task[None]] = set()

    async def refresh() -> None:
        async with server.context() as ctx:
            await ctx.get(Updates).refresh()

    async def close() -> None:
        for task in refreshing:
            task.cancel()
        await asyncio.gather(*refreshing, return_exceptions=True)

    async def status(request: Request) -> Response:
        """Asking also starts whatever is due, so a server with no page open makes no request."""
        async with server.context() as ctx:
            found = ctx.get(Updates).status()
        if found.state != "off" and not refreshing:
            refreshing.add(task := asyncio.create_task(refresh()))
            task.add_done_callback(refreshing.discard)
        return reply(found._asdict())

    async def check(request: Request) -> Response:
        async with server.context() as ctx:
            return reply((await ctx.get(Updates).check())._asdict())

    async def versions(request: Request) -> Response:
        async with server.context() as ctx:
            offers = await ctx.get(Updates).offers()
        return reply({"versions": [offer._asdict() for offer in offers]})

    async def install(request: Request) -> Response:
        version = field(await body(request), "version", str, "")
        async with server.context() as ctx:
            return reply((await ctx.get(Updates).install(version))._asdict())

    async def relaunch(request: Request) -> Response:
        data = await body(request)
        version, session = field(data, "version", str, ""), field(data, "session", str, "")
        async with server.context() as ctx:
            found = await (updates := ctx.get(Updates)).install(version)
            if found.state != "installed":
                raise Refusal(_("There is no update to install."), 409)
            updates.relaunch(server.restart(session))
        return reply(found._asdict())

    server.on_close(close)
    posted = check, install, relaunch
    return [
        Route("/api/updates", status),
        Route("/api/updates/versions", versions),
        *(Route(f"/api/updates/{each.__name__}", each, methods=["POST"]) for each in posted),
    ]
