"""The routes that show what the agent did to a file, and take it back."""

from pathlib import Path
from typing import Any

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from deepcode_builtin.panels.files import named, point_in
from deepcode_sdk import Context
from deepcode_sdk.checkpoints import Checkpoints, FileChange
from deepcode_sdk.context_window import Compactor
from deepcode_sdk.files import BinaryFile, Change, Document, Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal, Server, body, field, reply
from deepcode_sdk.text import clean, gist

_ = translator(__file__)
PROMPT_CHARS = 160


def routes(server: Server) -> list[BaseRoute]:
    async def file_of(request: Request) -> tuple[Context, Path]:
        ctx = (await server.session(request.path_params["id"])).ctx
        return ctx, named(ctx, request.query_params.get("path", ""))

    async def versions(request: Request) -> Response:
        ctx, path = await file_of(request)
        checkpoints, prompts = ctx.find(Checkpoints), _prompts(ctx)
        rows = [
            {**version._asdict(), "prompt": prompts.get(version.turn)}
            for version in (checkpoints.history(path) if checkpoints else ())
        ]
        return reply({"versions": rows})

    async def diff(request: Request) -> Response:
        ctx, path = await file_of(request)
        checkpoints = ctx.get(Checkpoints)
        if (point := point_in(request)) is None:
            before = await checkpoints.content(path, 0)
            after = await checkpoints.content(path, checkpoints.point())
        else:
            before, after = await checkpoints.sides(path, _reached(checkpoints, point))
        return reply(_difference(ctx.get(Files), path, before, after))

    async def preview(request: Request) -> Response:
        ctx, path = await file_of(request)
        checkpoints, files = ctx.get(Checkpoints), ctx.get(Files)
        point = _reached(checkpoints, point_in(request) or 0)
        changes = (await checkpoints.preview(point)).changes
        own = [change for change in changes if change.path == path.resolve()]
        answer: dict[str, Any] = {"file": _listed(files, own), "turn": None}
        by_calls = (version for version in checkpoints.history(path) if version.tool != "rewind")
        turn = next((version.turn for version in by_calls if version.point == point), "")
        if turn in (prompts := _prompts(ctx)):
            changes, gaps = await checkpoints.preview(checkpoints.point(turn))
            actions = ["both", "code"] * bool(changes) + ["conversation"]
            if ctx.find(Compactor):
                actions += ["summarise-from"] + ["summarise-to"] * (turn != next(iter(prompts)))
            listed = _listed(files, [change for change in changes if not change.folder])
            answer["turn"] = {"id": turn, "actions": actions, "changes": listed, "gaps": gaps}
        return reply(answer)

    async def restore(request: Request) -> Response:
        session, given = await server.session(request.path_params["id"]), await body(request)
        path, checkpoints = (
            named(session.ctx, field(given, "path", str)),
            session.ctx.get(Checkpoints),
        )
        point = _reached(checkpoints, field(given, "point", int))
        if session.busy:  # the model is told of a restore, which must not come amid its calls
            raise Refusal(_("The agent is working. Wait for it, or stop it."), 409, "busy")
        overwrite = [path.resolve()] * field(given, "overwrite", bool, False)
        restored = await checkpoints.restore(point, overwrite, only=[path])
        return reply({"done": bool(restored.done), "report": clean(restored.report)})

    base = "/api/sessions/{id}/file"
    return [
        Route(f"{base}/history", versions),
        Route(f"{base}/diff", diff),
        Route(f"{base}/restore", preview),
        Route(f"{base}/restore", restore, methods=["POST"]),
    ]


def _reached(checkpoints: Checkpoints, point: int) -> int:
    if not 0 <= point < checkpoints.point():
        raise Refusal(_("This session has no checkpoint {n}.").format(n=point), 404, "not_found")
    return point


def _prompts(ctx: Context) -> dict[str, str]:
    """The user's messages that the conversation still has, and so can go back to."""
    said = (m for m in ctx.log.messages if m.role == "user" and not m.source)
    return {message.id: gist(message.text, PROMPT_CHARS) for message in said}


def _listed(files: Files, changes: list[FileChange]) -> list[dict[str, str]]:
    return [
        {"label": clean(files.label(c.path)), "conflict": c.conflict, "obstacle": c.obstacle}
        for c in changes
    ]


def _difference(files: Files, path: Path, old: bytes | None, new: bytes | None) -> dict[str, Any]:
    try:
        before, after = (files.decode(path, data).text if data else "" for data in (old, new))
    except BinaryFile:
        return {"binary": True, "diff": ""}
    # In UTF-8, since the old encoding may lack a character of the new text.
    document = Document(path, None if old is None else before.encode(), before)
    revision = files.revise(document, [Change(0, len(before), after)])
    return {"binary": False, "diff": revision.diff if before != after else ""}
