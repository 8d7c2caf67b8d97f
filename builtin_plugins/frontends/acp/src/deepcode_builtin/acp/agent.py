"""Answers the editor's requests."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, BinaryIO

from click import ClickException

from acp import PROTOCOL_VERSION, RequestError, schema
from deepcode_builtin.acp import controls, signin
from deepcode_builtin.acp.client import Client, Json
from deepcode_builtin.acp.conversation import Conversation
from deepcode_sdk import App, DeepCodeError, Settings, __version__
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved, Sessions

_ = translator(__file__)
PAGE = 100
MAX_SESSIONS = 256
_INVALID, _FAILED, _NOT_FOUND = -32602, -32603, -32002
_CAPABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "additionalDirectories": {}},
}
_Opening = schema.NewSessionRequest | schema.LoadSessionRequest | schema.ResumeSessionRequest


class Agent:
    """One process serves any number of folders. `flags` are those of the main command."""

    def __init__(self, app: App, flags: Sequence[str], output: BinaryIO) -> None:
        self._app, self._flags, self._output = app, flags, output
        self._open: dict[str, Conversation] = {}
        self._methods: dict[str, tuple[Any, Callable[[Any], Awaitable[Json]]]] = {
            "initialize": (schema.InitializeRequest, self._initialize),
            "authenticate": (schema.AuthenticateRequest, self._authenticate),
            "session/new": (schema.NewSessionRequest, self._new),
            "session/load": (schema.LoadSessionRequest, self._load),
            "session/resume": (schema.ResumeSessionRequest, self._load),
            "session/list": (schema.ListSessionsRequest, self._list),
            "session/close": (schema.CloseSessionRequest, self._close),
            "session/prompt": (schema.PromptRequest, self._prompt),
            "session/cancel": (schema.CancelNotification, self._cancel),
            "session/set_mode": (schema.SetSessionModeRequest, self._set_mode),
            "session/set_config_option": (schema.SetSessionConfigOptionSelectRequest, self._set),
        }

    async def serve(self) -> int:
        self._client = Client(self._output, self._handle)
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
            asyncio.get_running_loop().add_signal_handler(number, self._client.hang_up)
        try:
            await self._client.connection.main_loop()
            await asyncio.sleep(0.05)  # a script that closes stdin at once gets its quick answers
        finally:
            await self._client.connection.close()
            await asyncio.gather(*(served.close() for served in self._open.values()))
        return 0

    async def _handle(self, method: str, params: Any, notification: bool) -> Json | None:
        try:
            if method not in self._methods:
                raise RequestError.method_not_found(method)
            model, handler = self._methods[method]
            try:
                return await handler(model.model_validate({} if params is None else params))
            except DeepCodeError as error:
                if error.outcome == "bad_key":
                    raise signin.required(str(error)) from None
                raise RequestError(_FAILED, str(error)) from None
        except RequestError:
            if notification:
                return None
            raise

    async def _initialize(self, request: schema.InitializeRequest) -> Json:
        self._client.can = request.client_capabilities or self._client.can
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentInfo": {"name": "deepcode", "title": "DeepCode", "version": __version__},
            "agentCapabilities": _CAPABILITIES,
            "authMethods": [signin.method(self._client.can)],
        }

    async def _authenticate(self, request: schema.AuthenticateRequest) -> Json:
        async with self._app.context(self._settings(None)) as ctx:
            await signin.check(ctx)
        return {}

    async def _new(self, request: schema.NewSessionRequest) -> Json:
        served = await self._start(request)
        served.announce()
        return {"sessionId": served.id, **controls.state(served.ctx)}

    async def _load(self, request: schema.LoadSessionRequest | schema.ResumeSessionRequest) -> Json:
        name = request.session_id
        for served in [s for s in self._open.values() if name in (s.id, s.ctx.session_id)]:
            await self._open.pop(served.id).close()
        async with self._app.context(self._settings(request.cwd)) as ctx:
            sessions = ctx.get(Sessions)
            saved = next((s for s in await asyncio.to_thread(sessions.list) if s.id == name), None)
            if saved is None:
                text = _("There is no saved session {id} in {folder}.")
                raise RequestError(_NOT_FOUND, text.format(id=name, folder=ctx.project))
            if sessions.in_use(saved):
                raise DeepCodeError(_("Another DeepCode has this session open. Close it there."))
        served = await self._start(request, resume=name)
        served.announce(replay=isinstance(request, schema.LoadSessionRequest))
        return controls.state(served.ctx)

    async def _list(self, request: schema.ListSessionsRequest) -> Json:
        if not (cursor := request.cursor or "0").isdecimal() or len(cursor) > 9:
            raise RequestError(_INVALID, "The cursor is not one that session/list gave.")
        async with self._app.context(self._settings(request.cwd)) as ctx:
            found = await asyncio.to_thread(ctx.get(Sessions).list, request.cwd is None)
        start, end = int(cursor), int(cursor) + PAGE
        more = {"nextCursor": str(end)} if end < len(found) else {}
        return {"sessions": [_listed(saved) for saved in found[start:end]], **more}

    async def _close(self, request: schema.CloseSessionRequest) -> Json:
        await self._open.pop(self._find(request.session_id).id).close()
        return {}

    async def _prompt(self, request: schema.PromptRequest) -> Json:
        return {"stopReason": await self._find(request.session_id).prompt(request.prompt)}

    async def _cancel(self, request: schema.CancelNotification) -> Json:
        self._find(request.session_id).cancel()
        return {}

    async def _set_mode(self, request: schema.SetSessionModeRequest) -> Json:
        controls.choose(self._find(request.session_id).session, "mode", request.mode_id)
        return {}

    async def _set(self, request: schema.SetSessionConfigOptionSelectRequest) -> Json:
        served = self._find(request.session_id)
        controls.choose(served.session, request.config_id, request.value)
        return {"configOptions": controls.options(served.ctx)}

    async def _start(self, request: _Opening, **options: str) -> Conversation:
        if len(self._open) >= MAX_SESSIONS:
            raise DeepCodeError(_("{n} sessions are open. Close one.").format(n=MAX_SESSIONS))
        folders = [f"--add-dir={folder}" for folder in request.additional_directories or ()]
        settings = self._settings(request.cwd, *folders).overlay({}, **options)
        served = Conversation(self._app, settings, self._client, request.mcp_servers or ())
        try:
            await served.start()
            # A folder that waits for trust may bring a key.
            if not (self._client.draws_questions or served.ctx.settings.withheld()):
                await signin.check(served.ctx)
        except BaseException:
            await served.close()
            raise
        self._open[served.id] = served
        return served

    def _settings(self, folder: str | None, *flags: str) -> Settings:
        if folder is not None and ("\0" in folder or not Path(folder).is_absolute()):
            raise RequestError(_INVALID, f"cwd must be an absolute path, and {folder!r} is not.")
        try:
            return self._app.parse([*self._flags, *flags, f"--workspace={folder or Path.home()}"])
        except ClickException as error:
            raise DeepCodeError(f"deepcode acp: {error.format_message()}") from None

    def _find(self, name: str) -> Conversation:
        if name not in self._open:
            raise RequestError(_NOT_FOUND, f"No session {name!r} is open. Use session/load.")
        return self._open[name]


def _listed(saved: Saved) -> Json:
    return {
        "sessionId": saved.id,
        "cwd": saved.project,
        "title": saved.title or saved.prompt,
        "updatedAt": datetime.fromtimestamp(saved.updated, UTC).isoformat(timespec="seconds"),
    }
