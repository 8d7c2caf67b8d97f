"""Stands before every route, file and socket: only the user's own clients get through."""

import hashlib
import hmac
import secrets
import time

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deepcode_builtin.web.wire import failure
from deepcode_sdk.i18n import translator

_ = translator(__file__)
HOST = "127.0.0.1"
COOKIE = "deepcode"
MAX_BODY_BYTES = 96 << 20
TICKET_SECONDS = 120
_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_PAGE_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; font-src 'self' data:;"
    " img-src 'self' data: blob:; media-src blob:; connect-src 'self' ws://{host}"
)
# What the API gives may be a project's own HTML or SVG, which must not run as one of our pages.
_API_POLICY = f"{_NOTHING}; sandbox allow-downloads"
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Access:
    """The secrets of one server."""

    def __init__(self, port: int, token: str = "") -> None:
        self.port, self.token = port, token or secrets.token_urlsafe(32)
        # Browsers send a host's cookies to all its ports, but only on the cookie's path.
        self.base = "/w/" + hashlib.sha256(f"path {self.token}".encode()).hexdigest()[:24]
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}
        self._ticket = "", 0.0

    def address(self) -> str:
        return f"http://{HOST}:{self.port}/?token={self.token}"

    def address_for_once(self) -> str:
        """For a browser's command line, which every user of the machine can read."""
        self._ticket = secrets.token_urlsafe(32), time.monotonic() + TICKET_SECONDS
        return f"http://{HOST}:{self.port}/?token={self._ticket[0]}"

    def is_token(self, text: str) -> bool:
        return _same(text, self.token)

    def redeem(self, text: str) -> bool:
        ticket, until = self._ticket
        if time.monotonic() < until and _same(text, ticket):
            self._ticket = "", 0.0
            return True
        return self.is_token(text)


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, base = HTTPConnection(scope), self._access.base
        path: str = scope["path"]
        if inside := _same(path[: len(base) + 1], f"{base}/"):
            path = path.removeprefix(base)
        answer = self._answer(request, inside)
        policy = _PAGE_POLICY.format(host=request.headers.get("host"))
        private = answer is not None or path.startswith("/api/")

        async def guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers["Content-Security-Policy"] = _API_POLICY if private else policy
                headers.setdefault("Cache-Control", "no-store" if private else "no-cache")
            await send(message)

        if answer is None:
            await self._app({**scope, "path": path}, receive, guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, guarded)

    def _answer(self, request: HTTPConnection, inside: bool) -> Response | None:
        """What to say in the route's place, if anything."""
        access, headers = self._access, request.headers
        foreign = failure(403, "origin", "This server answers its own pages only.")
        host = headers.get("host", "").lower()
        if host not in access.hosts or headers.get("origin") not in (None, f"http://{host}"):
            return foreign
        entering = request.scope["path"] == "/" and request.scope.get("method") == "GET"
        if entering and access.redeem(request.query_params.get("token", "")):
            entry = RedirectResponse(f"{access.base}/", 303)
            entry.set_cookie(COOKIE, access.token, path=f"{access.base}/", httponly=True)
            return entry
        # An image or a script on another page comes without an Origin. A link may lead to the page.
        linked = request.scope["path"] == f"{access.base}/"
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and not linked:
            return foreign
        scheme, _space, bearer = headers.get("authorization", "").partition(" ")
        given = bearer.strip() if scheme.lower() == "bearer" else ""
        if not access.is_token(given or (request.cookies.get(COOKIE, "") if inside else "")):
            text = _("Open the address that deepcode serve has printed, with its token.")
            if headers.get("sec-fetch-mode") == "navigate":
                return PlainTextResponse(text, 401)
            return failure(401, "token", text)
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return too_large()
        return None


def too_large() -> Response:
    text = _("That is over the limit of {n} MB.").format(n=MAX_BODY_BYTES >> 20)
    return failure(413, "too_large", text)


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
