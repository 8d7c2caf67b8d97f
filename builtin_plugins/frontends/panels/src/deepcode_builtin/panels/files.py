"""The routes that show a file and save the user's changes to it."""

import asyncio
import base64
import hashlib
import os
from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from deepcode_sdk import Context, images
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.files import BinaryFile, Change, Document, Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, Server, body, field, reply
from deepcode_sdk.text import clean

_ = translator(__file__)
MAX_BYTES = 20_000_000


def routes(server: Server) -> list[BaseRoute]:
    async def show(request: Request) -> Response:
        ctx = (await server.session(request.path_params["id"])).ctx
        path, files = named(ctx, request.query_params.get("path", "")), ctx.get(Files)
        if (point := point_in(request)) is None:
            data = await asyncio.to_thread(_bytes, path)
        else:
            data = (await ctx.get(Checkpoints).sides(path, point))[1]
        place = {"path": clean(str(path)), "label": clean(files.label(path))}
        return reply(place | _described(files, path, data))

    async def save(request: Request) -> Response:
        ctx, given = (await server.session(request.path_params["id"])).ctx, await body(request)
        path, files = named(ctx, field(given, "path", str)), ctx.get(Files)
        text = field(given, "text", str).replace("\r\n", "\n")
        if _stamp(data := _bytes(path)) != field(given, "stamp", str):
            problem = _("{name} has changed on disk since you opened it.")
            raise Refusal(problem.format(name=files.label(path)), 409, "changed")
        before = Document(path) if data is None else files.decode(path, data)
        revision = files.revise(before, [Change(0, len(before.text), text)])
        files.save(revision, seen=False)
        return reply({"stamp": _stamp(revision.after.data)})

    path = "/api/sessions/{id}/file"
    return [Route(path, show), Route(path, save, methods=["PUT"])]


def named(ctx: Context, name: str) -> Path:
    if not name or "\0" in name:
        raise Refusal(_("Name a file."))
    return ctx.get(Files).resolve(name)


def point_in(request: Request) -> int | None:
    if (text := request.query_params.get("point")) is None:
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 10):
        raise Refusal("point must be a whole number.")
    return int(text)


def _bytes(path: Path) -> bytes | None:
    try:
        if os.path.exists(path) and not path.is_file():
            raise Refusal(_("{path} is not a file.").format(path=path))
        if path.stat().st_size > MAX_BYTES:
            problem = _("{path} is larger than {limit} MB, which is too large to open here.")
            limit = MAX_BYTES // 1_000_000
            raise Refusal(problem.format(path=path, limit=limit), 413, "too_large")
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        problem = _("{path} cannot be read: {reason}.")
        raise Refusal(problem.format(path=path, reason=error.strerror)) from None


def _stamp(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def _described(files: Files, path: Path, data: bytes | None) -> dict[str, Any]:
    if data is None:
        return {"kind": "missing", "stamp": ""}
    facts = {"stamp": _stamp(data), "size": len(data)}
    try:
        document = files.decode(path, data)
    except BinaryFile:
        if not (kind := images.media_type(data)):
            return {"kind": "binary", **facts}
        url = f"data:{kind};base64,{base64.b64encode(data).decode()}"
        return {"kind": "image", "url": url, **facts}
    ends = "CRLF" if "\r\n".encode(document.encoding) in data else "LF"
    return {
        "kind": "text",
        "text": document.text,
        "encoding": document.encoding,
        "ends": ends,
    } | facts
