"""Serves a host program: its prompts one turn at a time, and its control requests at once."""

import asyncio
import signal
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.headless import control, incoming, output, places
from deepcode_builtin.headless.incoming import field
from deepcode_builtin.headless.link import Link
from deepcode_builtin.headless.report import Process, Report, check_flags
from deepcode_builtin.headless.setup import Setup
from deepcode_builtin.headless.tally import Tally
from deepcode_sdk import App, DeepCodeError, Message, Session, Settings, i18n
from deepcode_sdk import protocol as p
from deepcode_sdk.models import Models
from deepcode_sdk.text import gist, new_uuid

_ = i18n.translator(__file__)
MAX_WAITING_PROMPTS = 10_000
_WATCH_SECONDS = 0.5


def run(app: App, settings: Settings) -> int:
    i18n.follow(settings)
    check_flags(settings)
    if settings.options["prompt"].strip():
        raise DeepCodeError(
            _("With --input-format stream-json, prompts come on stdin and not as arguments.")
        )
    with output.Stdout() as stdout:
        process = Process(stdout)
        return asyncio.run(process.supervise(lambda _p: _Service(app, process).serve(settings)))


class _Service:
    def __init__(self, app: App, process: Process) -> None:
        self._app, self._process, self._link = app, process, Link(process.print)
        # The first line says how to open the session, if it is `initialize`.
        self._opening: asyncio.Future[Mapping[str, Any]] = asyncio.Future()
        self._prompts: asyncio.Queue[Mapping[str, Any] | None] = asyncio.Queue()
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._open = asyncio.Event()
        self._session: Session
        self._switch: p.Switch | None = None
        self._model = self._prompt_id = ""
        self._code = self._skipped = 0

    async def serve(self, settings: Settings) -> int:
        reader = asyncio.create_task(self._read())
        greeting = await self._opening
        try:
            setup = Setup(self._link, settings, greeting.get("request", {}))
            settings = setup.settings
            while True:
                self._session = self._app.session(settings)
                report = Report(self._process, self._session, setup.offers())
                self._session.ctx.listen(self._hear)
                async with self._session:
                    ctx = self._session.ctx
                    self._model = self._model or ctx.get(Models).choose().model.id
                    setup.connect(ctx)
                    self._open.set()
                    if greeting:
                        self._link.respond(greeting["request_id"], control.description(ctx))
                        greeting = {}
                    await setup.connected(ctx)
                    await self._converse(report)
                    self._open.clear()
                if not (switch := self._switch) or self._process.signal:
                    return self._code or int(self._skipped > 0)
                self._switch = None
                settings = setup.settings.reread().overlay(switch.values, **switch.options)
        except DeepCodeError as error:
            if greeting:
                self._link.respond(greeting["request_id"], str(error))
            raise
        finally:
            reader.cancel()

    async def _converse(self, report: Report) -> None:
        """Until stdin ends, a signal comes, or a command such as /clear wants another session."""
        session = self._session
        while not (self._switch or self._process.signal):
            line = await self._prompts.get()
            await session.idle()  # a job that ended may have woken the agent
            if line is None or self._process.signal:
                break
            name = str(line.get("uuid") or new_uuid())
            try:
                prompt = incoming.prompt_of(line)
            except DeepCodeError as error:
                self._refuse(name, str(error))
                continue
            report.prompt_id = self._prompt_id = name
            session.send(prompt)
            await session.idle()
            self._code = report.code
        if self._requests and not self._process.signal:
            await asyncio.wait(self._requests.values())

    def _refuse(self, prompt_id: str, problem: str) -> None:
        """A host waits for a result, so a prompt that cannot be read gets one too."""
        session_id, self._code = self._session.ctx.session_id, 1
        result = Tally(self._process.bill).result(p.TurnEnded("error", problem), session_id)
        names = {"uuid": new_uuid(), "session_id": session_id, "user_message_uuid": prompt_id}
        self._process.print(result | names)

    def _hear(self, event: p.Event) -> None:
        match event:
            case p.Switch():
                self._switch = event
            case p.Appended(Message(role="user", source="") as message) if self._prompt_id:
                self._session.ctx.log.remember(places.PROMPT_KEY + self._prompt_id, message.id)
                self._prompt_id = ""
            case p.TurnEnded() if self._process.signal:
                self._prompts.put_nowait(None)

    async def _read(self) -> None:
        number = 0
        async for line in self._link.lines():
            number += 1
            try:
                if line.strip():
                    self._take(incoming.message_of(line))
            except DeepCodeError as error:
                self._skipped += 1
                text = _("Line {n} of stdin was skipped: {problem}").format(n=number, problem=error)
                output.warn(text)
                fault = {"type": "system", "subtype": "input_error", "uuid": new_uuid()}
                self._process.print({**fault, "line": number, "error": str(error)})
        self._begin({})
        self._link.close()
        self._prompts.put_nowait(None)
        # The end of stdin only says that no more will come. A host that has died reads no more.
        while not self._process.stdout.abandoned:
            await asyncio.sleep(_WATCH_SECONDS)
        if not self._process.signal:
            self._process.stop(signal.SIGPIPE)

    def _begin(self, greeting: Mapping[str, Any]) -> bool:
        if first := not self._opening.done():
            self._opening.set_result(greeting)
        return first

    def _take(self, line: Mapping[str, Any]) -> None:
        match field(line, "type", str):
            case "user":
                if self._prompts.qsize() >= MAX_WAITING_PROMPTS:
                    raise DeepCodeError(f"{MAX_WAITING_PROMPTS:,} prompts are waiting already.")
                self._prompts.put_nowait(line)
                self._begin({})
            case "control_request":
                name, request = field(line, "request_id", str), line.get("request")
                greets = isinstance(request, dict) and request.get("subtype") == "initialize"
                if not (self._begin(line if greets else {}) and greets):
                    task = self._requests[name] = asyncio.create_task(self._answer(name, line))
                    task.add_done_callback(lambda _task: self._requests.pop(name, None))
            case "control_response":
                self._link.settle(field(line, "response", dict))
            case "control_cancel_request":
                if running := self._requests.get(field(line, "request_id", str)):
                    running.cancel()
            case "keep_alive":
                pass
            case unknown:
                raise DeepCodeError(f"There is no type {gist(unknown, 80)!r}.")

    async def _answer(self, name: str, line: Mapping[str, Any]) -> None:
        await self._open.wait()
        answer: Mapping[str, Any] | str
        try:
            request = field(line, "request", dict)
            answer = await control.carry_out(self._session, request, self._model)
        except Exception as error:  # the host must not be left waiting
            answer = str(error) if isinstance(error, DeepCodeError) else repr(error)
        self._link.respond(name, answer)
