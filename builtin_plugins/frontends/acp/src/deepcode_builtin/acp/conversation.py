"""One of the editor's sessions. It keeps its id while commands move it from log to log."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from deepcode_builtin.acp import SERVED, content, controls
from deepcode_builtin.acp.buffers import Buffers
from deepcode_builtin.acp.client import Client, Json
from deepcode_builtin.acp.questions import Questions
from deepcode_builtin.acp.transcript import Transcript
from deepcode_sdk import App, Context, DeepCodeError, Prompt, Settings, Store
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import McpServers

_ = translator(__file__)
ANNOUNCE_SECONDS = 0.1
_STOP_REASONS = {"cancelled": "cancelled", "limit": "max_tokens", "max_turns": "max_turn_requests"}


class Conversation:
    def __init__(
        self, app: App, settings: Settings, client: Client, servers: Sequence[Any]
    ) -> None:
        self._app, self._settings, self._client, self._servers = app, settings, client, servers
        self.session = app.session(settings, interactive=True)
        self.id = self.ctx.session_id
        self.buffers = Buffers(client, self.id)
        self._transcript = Transcript(self._send)
        self._questions = Questions(client, self.id, self._transcript, self._next_message)
        self._held: list[Json] | None = []  # until the editor knows our id
        self._sent: dict[str, Json] = {}
        self._life: asyncio.Task[None] | None = None
        self._asking: asyncio.Task[None] | None = None
        self._reply: asyncio.Future[str] | None = None
        self._switch: p.Switch | None = None
        self._ending = p.TurnEnded("done")
        self._attached: tuple[str, ...] = ()
        self._entered = False
        self._prompts = self._queued = self._cancels = 0
        self._news = asyncio.Event()

    @property
    def ctx(self) -> Context:
        return self.session.ctx

    async def start(self) -> None:
        """Return once the session is open or has a question, as whether to trust the folder."""
        self._life = asyncio.create_task(self._live())
        self._life.add_done_callback(lambda _task: self._news.set())
        await self._until(lambda: self._entered or self._asking)

    def announce(self, replay: bool = False) -> None:
        """Editors drop the updates of a new session that come before they have read its id."""
        if replay:
            held, self._held = self._held or [], None
            self._transcript.replay(self.ctx)
            self._held = held
        asyncio.get_running_loop().call_later(ANNOUNCE_SECONDS, self._release)

    async def close(self) -> None:
        if self._life:
            self._life.cancel()
            await asyncio.gather(self._life, return_exceptions=True)

    async def prompt(self, blocks: Sequence[Any]) -> str:
        """Send a message, or steer the running turn. Returns why the agent has stopped."""
        self._release()
        self._prompts, self._ending, cancels = self._prompts + 1, p.TurnEnded("done"), self._cancels
        self._news.set()
        try:
            if self._life and self._life.done():  # as after a refusal to trust the folder
                self._reopen(self._settings)
                await self.start()
            if self._reply:
                self._answer(content.said(self.ctx, blocks).message.text)
            else:
                await self._until(lambda: self._ready or self._reply or self._cancels > cancels)
                if self._cancels > cancels:
                    return "cancelled"
                self._submit(content.said(self.ctx, blocks))
            await self._until(lambda: self._reply or (self._ready and not self.session.busy))
        except asyncio.CancelledError:
            self.cancel()
            raise
        except DeepCodeError:
            if self._cancels == cancels:
                raise
        finally:
            self._prompts -= 1
        if self._cancels > cancels:
            return "cancelled"
        if self._ending.outcome in ("error", "bad_key"):
            raise DeepCodeError(self._ending.text, self._ending.outcome)
        return _STOP_REASONS.get(self._ending.outcome, "end_turn")

    def cancel(self) -> None:
        self._cancels += 1
        for _message in range(self._queued):
            self.session.send(p.Recall())
        self.session.send(p.Cancel())
        if self._asking:
            self._asking.cancel()
        self._news.set()

    def attach(self, prompt: Prompt) -> Prompt:
        """The prompt with the texts that the editor sent beside it."""
        attached, self._attached = self._attached, ()
        return evolve(prompt, context=(*prompt.context, *attached))

    @property
    def _ready(self) -> bool:
        return self._entered and not self._switch

    def _submit(self, said: content.Said) -> None:
        if not self._ready:
            return self._transcript.notice(_("Answer this first, then send your message again."))
        self._attached = (*self._attached * self.session.busy, *said.attached)
        return self.session.send(said.message)

    async def _until(self, holds: Callable[[], object]) -> None:
        """Wait for a state. Raises what ends the session before then."""
        while not holds():
            if self._life and self._life.done():
                if self._life.cancelled():
                    raise DeepCodeError(_("The session was closed."))
                self._life.result()
            self._news.clear()
            await self._news.wait()

    async def _live(self) -> None:
        await self._serve()
        while switch := self._switch:
            left = self.ctx
            try:
                self._reopen(self._settings.reread().overlay(switch.values, **switch.options))
                await self._serve(switched=True)
            except DeepCodeError as error:  # as when a terminal has that session
                self._transcript.notice(str(error), "error")
                back = left.session_id if left.get(Store).saved else None
                self._reopen(left.settings.overlay({}, session_id=None, resume=back))
                await self._serve()

    def _reopen(self, settings: Settings) -> None:
        self.session = self._app.session(settings, interactive=True)

    async def _serve(self, switched: bool = False) -> None:
        """Run one session until a command leaves it."""
        ctx, self._switch = self.ctx, None
        SERVED[ctx] = self
        ctx.offer("acp", [controls.help_command()])
        self.session.subscribe(lambda _number, event: self._hear(event))
        try:
            async with self.session:
                self._connect_servers()
                if switched:
                    self._show_switch()
                self._entered = True
                self._refresh()
                self._news.set()
                await self._until(lambda: self._switch and not self.session.busy)
        finally:
            self._entered = False
            del SERVED[ctx]

    def _connect_servers(self) -> None:
        for server in self._servers:
            try:
                self.ctx.get(McpServers).add(server.name, content.server_entry(server))
            except DeepCodeError as error:
                self.ctx.notify(f"{server.name}: {error}", "warning")

    def _show_switch(self) -> None:
        """ACP cannot clear the chat or change a session's id."""
        text = _("From here on, this is the session {id}.").format(id=self.ctx.session_id)
        self._transcript.say(f"---\n\n{text}", switched=self.ctx.session_id)
        self._transcript.replay(self.ctx)

    def _hear(self, event: p.Event) -> None:
        self._transcript.hear(self.ctx, event)
        match event:
            case p.Asked():
                self._asking = asyncio.create_task(self._ask(event))
            case p.Settled() if self._asking:
                self._asking.cancel()
                self._asking = self._reply = None
            case p.Queued(texts):
                self._queued = len(texts)
            case p.Switch():
                self._switch = event
            case p.Rebased("rewind") if self._client.draws_questions:  # it can clear its chat
                self._show_switch()
            case p.Configure() | p.Appended() if self._entered:
                self._refresh()
            case p.TurnEnded(outcome, text):
                self._ending = event
                self._refresh()
                raised = self._prompts and outcome in ("error", "bad_key")
                # The text of a refusal is for the model, and the call's own row shows it.
                if text and not raised and outcome not in ("done", "cancelled", "denied"):
                    self._transcript.notice(text, "error")
            case _:
                return
        self._news.set()

    async def _ask(self, asked: p.Asked) -> None:
        session, answer = self.session, p.Answer(asked.id)
        try:
            # At the start, a question waits until the user has turned to this session.
            eager = self._client.draws_questions
            await self._until(
                lambda: self._held is None and (self._entered or self._prompts or eager)
            )
            answer = await self._questions.put(session.ctx, asked)
        finally:
            session.send(answer)

    async def _next_message(self) -> str:
        self._reply = asyncio.get_running_loop().create_future()
        self._news.set()
        return await self._reply

    def _answer(self, text: str) -> None:
        reply, self._reply = self._reply, None
        if reply and not reply.done():
            reply.set_result(text)

    def _refresh(self) -> None:
        for update in controls.updates(self.ctx):
            if self._sent.get(update["sessionUpdate"]) != update:
                self._sent[update["sessionUpdate"]] = update
                self._send(update)

    def _send(self, update: Json) -> None:
        if self._held is None:
            self._client.update(self.id, update)
        else:
            self._held.append(update)

    def _release(self) -> None:
        held, self._held = self._held or [], None
        for update in held:
            self._send(update)
        self._news.set()
