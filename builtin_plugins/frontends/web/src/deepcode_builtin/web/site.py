"""Joins our routes and the plugins' into one application, with one guard and one error format."""

import mimetypes
import os
import sys
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnect

from deepcode_builtin.web.guard import MAX_BODY_BYTES, too_large
from deepcode_builtin.web.hub import Hub
from deepcode_builtin.web.sessions import SessionRoutes
from deepcode_builtin.web.setup import SetupRoutes
from deepcode_builtin.web.wire import failure
from deepcode_sdk import DeepCodeError
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, Routes

_ = translator(__file__)
_MAX_REASON_BYTES = 120  # of a socket's closing frame


def site(hub: Hub) -> Starlette:
    for suffix in ".js", ".mjs":  # a system's own table may have them as plain text
        mimetypes.add_type("text/javascript", suffix)
    added: list[BaseRoute] = []
    names: list[str] = []
    pages: list[Path] = []
    for part in hub.ctx.registry.all(Routes).values():
        try:
            added += part.build(hub) if part.build else ()
            if part.static:
                files = StaticFiles(directory=part.static, follow_symlink=True)
                added.append(Mount(f"/static/{part.name}", files))
                pages += [part.static / part.page] if part.page else []
            names.append(part.name)
        except Exception as error:
            text = _("The routes of {name} were left out: {error}")
            print(text.format(name=part.name, error=describe(error)), file=sys.stderr)

    async def page(request: Request) -> Response:
        if not pages:
            raise Refusal(_("No enabled plugin has a page. The API is at /api."), 404, "not_found")
        return FileResponse(pages[0])

    own = [Route("/", page), *SetupRoutes(hub, names).routes(), *SessionRoutes(hub).routes()]
    app = Starlette(
        routes=[*own, *added],
        middleware=[Middleware(Errors)],
        exception_handlers={HTTPException: _refused},
        max_body_size=MAX_BODY_BYTES,
    )
    app.router.redirect_slashes = False  # it would lead a browser out of its cookie's path
    return app


class Errors:
    """Whatever a route raises becomes an answer with one line."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        last = ""

        async def watched(message: Message) -> None:
            nonlocal last
            last = message["type"]
            await send(message)

        try:
            await self._app(scope, receive, watched)
        except (ClientDisconnect, WebSocketDisconnect):
            pass
        except Exception as error:
            status, code, text = _explained(error)
            if status == 500 and os.environ.get("DEEPCODE_DEBUG") == "1":
                raise
            if status == 500:
                print(f"deepcode: {scope['path']!r}: {text}", file=sys.stderr)
            if scope["type"] == "websocket" and last != "websocket.close":
                reason = text.encode(errors="replace")[:_MAX_REASON_BYTES].decode(errors="ignore")
                await send({"type": "websocket.close", "code": 1011, "reason": reason})
            elif not last:
                await failure(status, code, text)(scope, receive, send)


def _explained(error: Exception) -> tuple[int, str, str]:
    match error:
        case Refusal():
            return error.status, error.code, str(error)
        case DeepCodeError():
            return 400, "bad_key" if error.outcome == "bad_key" else "error", str(error)
        case OSError(filename=name) if name:
            return 400, "error", f"{name}: {error.strerror}."
    return 500, "error", describe(error)


def _refused(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    if error.status_code == 413:
        return too_large()
    code = "not_found" if error.status_code == 404 else "error"
    return failure(error.status_code, code, f"{request.scope['path']}: {error.detail}.")
