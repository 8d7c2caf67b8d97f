"""What plugins add to the server behind `deepcode serve`, through `deepcode_contributions`.

    Routes("notes", lazy("my_plugin.routes:build"), static=Path(__file__).with_name("static"))

The server guards them as it does its own: docs/http-api.md has the rules.
"""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

from deepcode_kernel.app import App
from deepcode_kernel.context import Context
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.plain import freeze
from deepcode_kernel.session import Session
from deepcode_kernel.settings import Settings

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.responses import Response
    from starlette.routing import BaseRoute

__all__ = ["Refusal", "Routes", "Server", "body", "field", "json_bytes", "reply"]

T = TypeVar("T")
_KINDS = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "an object",
}


class Refusal(DeepCodeError):
    """Ends a request with this HTTP status. Any other `DeepCodeError` gives 400."""

    def __init__(self, message: str, status: int = 400, code: str = "error") -> None:
        super().__init__(message)
        self.status, self.code = status, code


class Server(Protocol):
    """The running server. Use it on its event loop only."""

    app: App

    def settings(self, folder: str = "") -> Settings:
        """Fresh settings for a folder, by default the one served, with the trust that it has."""

    def context(self, folder: str = "") -> AbstractAsyncContextManager[Context]:
        """The services for a folder, without a session."""

    async def session(self, session_id: str) -> Session:
        """The live session, opened if need be. An idle one is released later, so do not keep it.
        Raises `Refusal`: 404, or 409 if another DeepCode has it or it has not begun yet."""

    def sessions(self) -> Sequence[Session]:
        """Those that are live now."""

    def publish(self, kind: str, session_id: str = "", **data: Any) -> None:
        """Put an event of your own, as JSON data, in the stream of every client."""

    def on_close(self, close: Callable[[], Awaitable[None]]) -> None:
        """Have `close` awaited when the server stops."""

    def restart(self, session_id: str = "") -> list[str]:
        """Stop once the answer is sent. Returns the arguments with which `deepcode`, started in
        this process's place, brings the same window, or the same address, back on that session."""


class Routes(NamedTuple):
    """`build` runs once, and gives Starlette's routes and web sockets, with paths under `/api/`.

    The files in `static` are served at `static/<name>/`. The first `page` that a plugin names, a
    file in its `static`, is what a browser opens.
    """

    name: str
    build: "Callable[[Server], Sequence[BaseRoute]] | None" = None
    static: Path | None = None
    page: str = ""


async def body(request: "Request") -> Mapping[str, Any]:
    """The JSON object in a request. No body counts as an empty one."""
    try:
        data = freeze(json.loads(await request.body() or b"{}"))
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The body is not JSON: {error}") from None
    if not isinstance(data, dict):
        raise Refusal("The body must be a JSON object.")
    return data


def field(data: Mapping[str, Any], name: str, kind: type[T], default: T | None = None) -> T:
    """A member of a body. Without a `default` it is required."""
    value = default if data.get(name) is None else data[name]
    if not isinstance(value, kind) or (kind is int and isinstance(value, bool)):
        raise Refusal(f"{name} must be {_KINDS.get(kind, kind.__name__)}.")
    return value


def json_bytes(data: object) -> bytes:
    """JSON that a browser can read, even of NaN, a path, or a name that is not Unicode."""
    try:
        text = json.dumps(data, separators=(",", ":"), default=str, allow_nan=False)
    except ValueError:
        return json_bytes(json.loads(json.dumps(data, default=str), parse_constant=str))
    return text.encode()


def reply(data: object, status: int = 200) -> "Response":
    """An answer in `json_bytes`. Starlette's `JSONResponse` raises on what that carries."""
    from starlette.responses import Response

    return Response(json_bytes(data), status, media_type="application/json")
