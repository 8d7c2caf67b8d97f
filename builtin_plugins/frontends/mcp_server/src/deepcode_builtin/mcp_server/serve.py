"""Serves one MCP client on stdio. Nobody can be asked, so a call that needs approval is denied."""

import asyncio
import signal
import sys
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import mcp_types as types
from mcp import stdio_server
from mcp.server import Server

from deepcode_sdk import App, DeepCodeError, Session, Settings, ToolResult, __version__, to_plain
from deepcode_sdk import protocol as p
from deepcode_sdk.text import printable

AGENT = "DeepCode"
_AGENT_TOOL = types.Tool(
    name=AGENT,
    description="Give a task to DeepCode, a coding agent that works in this project, and get its"
    " answer. Pass the session_id of an earlier answer to go on with that conversation.",
    input_schema={
        "type": "object",
        "properties": {"prompt": {"type": "string"}, "session_id": {"type": "string"}},
        "required": ["prompt"],
    },
)
# These mean something only to a model in the middle of one of our own conversations.
_INTERNAL = {
    "ToolSearch",
    "CallTool",
    "TodoWrite",
    "AskUserQuestion",
    "EnterPlanMode",
    "ExitPlanMode",
}
_ADVICE = "To allow it, start deepcode mcp serve with --allowedTools or --permission-mode."


def run(app: App, settings: Settings) -> int:
    # The client's list of servers, which we read too, may well name this very command.
    settings = settings.overlay({}, strict_mcp_config=True)
    # The library reads stdin in a thread that nothing can interrupt. Commands end with us anyway.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return asyncio.run(_Serving(app, settings).serve())


class _Serving:
    def __init__(self, app: App, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._session = _session(app, settings.overlay({}, no_session_persistence=True))
        self._one_change = asyncio.Lock()

    async def serve(self) -> int:
        server = Server(
            "deepcode", version=__version__, on_list_tools=self._list, on_call_tool=self._call
        )
        async with self._session, stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
        return 0

    async def _list(self, request: Any, params: Any) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=name,
                description=tool.spec.description,
                input_schema=to_plain(tool.spec.parameters),
                annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
            )
            for name, tool in self._session.ctx.tools.items()
            if name not in _INTERNAL
        ]
        return types.ListToolsResult(tools=[*tools, _AGENT_TOOL])

    async def _call(
        self, request: Any, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        ctx, arguments = self._session.ctx, params.arguments or {}
        tool = ctx.tools.get(params.name)
        # A task of its own: the library cancels again at each `await`, which would cut short the
        # stopping of a command.
        async with nullcontext() if tool and tool.read_only else self._one_change:
            if params.name == AGENT:
                work = ctx.background(self._converse(request, arguments))
            else:
                work = ctx.background(ctx.call(params.name, arguments, origin="mcp"))
            try:
                result = await asyncio.shield(work)
            finally:
                work.cancel()
        text = f"{result.text} {_ADVICE}" if result.denied else result.text
        pictures = (types.ImageContent(data=i.data, mime_type=i.media_type) for i in result.images)
        content: list[Any] = [types.TextContent(text=text), *pictures]
        return types.CallToolResult(content=content, is_error=result.is_error)

    async def _converse(self, request: Any, arguments: Mapping[str, Any]) -> ToolResult:
        prompt, earlier = arguments.get("prompt"), arguments.get("session_id") or None
        if not (isinstance(prompt, str) and prompt.strip() and isinstance(earlier, str | None)):
            return ToolResult("Give a prompt, and a session_id if any, as strings.", True)
        steps: list[str] = []
        denied: dict[str, None] = {}

        def hear(event: p.Event) -> None:
            if isinstance(event, p.CallStarted):
                steps.append(f"{event.call.name} {event.subject}"[:200])
                session.ctx.background(request.session.report_progress(len(steps), None, steps[-1]))
            elif isinstance(event, p.CallFinished) and event.result.denied:
                denied[event.call.name] = None

        try:
            session = _session(self._app, self._settings.overlay({}, resume=earlier))
            session.ctx.listen(hear)
            async with session:
                ended = await session.run(prompt)
        except DeepCodeError as error:
            return ToolResult(str(error), True)
        notes = [f"[Denied: {', '.join(denied)}. {_ADVICE}]"] if denied else []
        text = "\n".join([ended.text, *notes, f"[session_id: {session.ctx.session_id}]"])
        return ToolResult(text, ended.outcome != "done")


def _session(app: App, settings: Settings) -> Session:
    def remark(event: p.Event) -> None:
        if isinstance(event, p.Notice):
            print(f"deepcode: {printable(event.text)}", file=sys.stderr)

    session = app.session(settings)
    session.ctx.listen(remark)
    return session
