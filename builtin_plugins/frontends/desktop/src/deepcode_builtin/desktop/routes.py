"""What the page needs beyond the HTTP API: chiefly Markdown and colours for code."""

from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from deepcode_builtin.desktop import context, uploads
from deepcode_sdk.mentions import spelled
from deepcode_sdk.server import Refusal, Routes, Server, body, field, reply

EXTENSION = "desktop.js"


def build(server: Server) -> list[BaseRoute]:
    async def extensions(request: Request) -> Response:
        modules = [
            f"static/{routes.name}/{EXTENSION}"
            for routes in server.app.registry(server.settings()).all(Routes).values()
            if routes.static and (routes.static / EXTENSION).is_file()
        ]
        response = reply({"modules": modules})
        response.background = BackgroundTask(_warm_up)
        return response

    async def details(request: Request) -> Response:
        session = await server.session(request.path_params["id"])
        return reply(await context.details(session.ctx))

    async def upload(request: Request) -> Response:
        name, content = request.query_params.get("name", ""), await request.body()
        scratch = (await server.session(request.path_params["id"])).ctx.scratch
        path = await run_in_threadpool(uploads.keep, scratch, name, content)
        return reply({"mention": spelled(str(path))})

    return [
        Route("/api/desktop/sessions/{id}/context", details),
        Route("/api/desktop/sessions/{id}/files", upload, methods=["POST"]),
        Route("/api/desktop/extensions", extensions),
        Route("/api/desktop/markdown", _markdown, methods=["POST"]),
        Route("/api/desktop/highlight", _highlight, methods=["POST"]),
    ]


def _warm_up() -> None:
    """A page is starting, so its first session need not wait for the imports."""
    from deepcode_builtin.desktop.markdown import document

    document("```python\npass\n```")


async def _markdown(request: Request) -> Response:
    from deepcode_builtin.desktop.markdown import document

    texts = field(await body(request), "texts", list)
    if not all(isinstance(text, str) for text in texts):
        raise Refusal("texts must be a list of strings.")
    documents = await run_in_threadpool(lambda: [document(text) for text in texts])
    return reply({"documents": documents})


async def _highlight(request: Request) -> Response:
    from deepcode_builtin.desktop.highlight import highlight

    data = await body(request)
    text, language = field(data, "text", str), field(data, "language", str, "")
    return reply({"lines": await run_in_threadpool(highlight, text, language)})
