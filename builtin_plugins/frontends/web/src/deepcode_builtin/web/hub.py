"""The server's sessions: opens them on demand, and lets go of those that nobody uses."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.web.conversation import Conversation
from deepcode_builtin.web.stream import Stream
from deepcode_builtin.web.wire import Json
from deepcode_sdk import App, Context, DeepCodeError, Message, Session, Settings
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.server import Refusal
from deepcode_sdk.sessions import Saved, Sessions
from deepcode_sdk.trust import with_stored_trust

_ = translator(__file__)
MAX_LIVE, MAX_RELEASED = 64, 500
SWEEP_SECONDS = 0.5
_ONE_SESSION = ("continue", "resume", "session_id", "fork_session", "workspace")


class Released(NamedTuple):
    """What a released session gets back, unless another DeepCode has written to it since."""

    folder: str
    values: Mapping[str, Any]
    asides: Sequence[Json]
    size: int | None
    """Of its log, if it has one."""


class Hub:
    """The `Server` that plugins see. `ctx` is for reading saved sessions, and is no session."""

    def __init__(self, ctx: Context, flags: Settings, restart: Callable[[str], list[str]]) -> None:
        self.app: App = ctx.app
        self.ctx, self.library, self.stream = ctx, ctx.get(Sessions), Stream()
        self.live: dict[str, Conversation] = {}
        self.first: str | None = None
        """The session to show first."""
        self.choose_folder: Callable[[], Awaitable[str | None]] | None = None
        self._flags, self._restart = flags, restart
        self._released: dict[str, Released] = {}
        self._closers: list[Callable[[], Awaitable[None]]] = []
        self._history: tuple[Saved, Sequence[Message]] | None = None
        self._stopping = False

    def settings(self, folder: str = "") -> Settings:
        settings = self._untrusted(folder)
        if settings.options.get("trust"):
            return settings.reread(True)
        return with_stored_trust(self.app, settings)

    def context(self, folder: str = "") -> AbstractAsyncContextManager[Context]:
        return self.app.context(self.settings(folder))

    async def session(self, session_id: str) -> Session:
        if not (conversation := await self.open(session_id)).begun:
            raise Refusal(_("The session has not begun. Answer its question."), 409, "starting")
        return conversation.session

    def sessions(self) -> Sequence[Session]:
        return [c.session for c in self.live.values() if c.begun and not c.leaving]

    def publish(self, kind: str, session_id: str = "", **data: Any) -> None:
        self.stream.publish(session_id, {**data, "type": kind})

    def on_close(self, close: Callable[[], Awaitable[None]]) -> None:
        self._closers.append(close)

    def restart(self, session_id: str = "") -> list[str]:
        """With a session that is not on disk, as before its first message, it would not start."""
        with suppress(DeepCodeError):
            if session_id and self.library.find(session_id).id == session_id:
                return self._restart(session_id)
        return self._restart("")

    async def create(self, folder: str, values: Mapping[str, Any]) -> Conversation:
        await self._make_room()
        conversation = self._start(self._untrusted(folder).overlay(values))
        await conversation.usable()
        return conversation

    async def find(self, session_id: str) -> Conversation | None:
        """The live session. One that is closing is waited for."""
        while (found := self.live.get(session_id)) and found.leaving:
            await asyncio.wait([found.life])
        return found

    async def open(self, session_id: str) -> Conversation:
        if (found := await self.find(session_id)) is None:
            await self._make_room()
            saved = None if self.is_unsaved(session_id) else await self.saved(session_id)
            if saved and session_id not in self.live:  # the store would wait on the event loop
                await asyncio.to_thread(self.library.ask_for, saved)
            found = await self.find(session_id) or self._reopen(session_id, saved)
        found.touch()
        await found.usable()
        return found

    def is_unsaved(self, session_id: str) -> bool:
        """Whether it was released before its first message, so that only we know of it."""
        return session_id in self._released and self._released[session_id].size is None

    async def saved(self, session_id: str) -> Saved:
        with suppress(DeepCodeError):
            found = await asyncio.to_thread(self.library.find, session_id)
            if found.id == session_id:  # and not a title, or the start of an id
                return found
        raise Refusal(_("There is no session {id}.").format(id=session_id), 404, "not_found")

    async def messages(self, session_id: str) -> Sequence[Message]:
        """The history, without opening the session. The last one is kept for its next page."""
        if found := await self.find(session_id):
            return found.ctx.log.messages
        saved, kept = await self.saved(session_id), self._history
        if kept is None or kept[0] != saved:
            log = await asyncio.to_thread(self.library.history, saved)
            kept = self._history = saved, log.messages
        return kept[1]

    @property
    def working(self) -> bool:
        return any(c.working for c in self.live.values() if not c.leaving)

    def forget(self, session_id: str) -> None:
        self._released.pop(session_id, None)
        self._history = None

    async def sweep(self) -> None:
        """Jobs end without an event, so the states are looked at here too."""
        limit = self._flags["serve.idleSeconds"]
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            for conversation in list(self.live.values()):
                conversation.refresh()
                if conversation.leaving or not conversation.begun:
                    continue
                idle = self._idle_seconds(conversation)
                if conversation.ctx.get(Sessions).offer(idle > 0) or 0 < limit < idle:
                    conversation.leave()

    async def close(self) -> None:
        self._stopping = True
        closing = [close() for close in self._closers]
        closing += [conversation.close() for conversation in self.live.values()]
        for outcome in await asyncio.gather(*closing, return_exceptions=True):
            if isinstance(outcome, Exception):
                print(f"deepcode: {describe(outcome)}", file=sys.stderr)
        self.stream.close()

    def _untrusted(self, folder: str) -> Settings:
        """A session finds out about trust by itself."""
        flags = self._flags
        layers = [layer for layer in flags.layers if layer.scope == "flag"]
        options = {k: v for k, v in flags.options.items() if k not in _ONE_SESSION}
        files, options["served"] = options.get("settings", ()), True
        return self.app.settings(
            absolute(folder) if folder else flags.project, files, layers, options
        )

    def _idle_seconds(self, conversation: Conversation) -> float:
        unkept = "no_session_persistence" in self._flags.options and conversation.ctx.log.messages
        if conversation.leaving or unkept:
            conversation.touch()
            return 0
        return conversation.idle_seconds()

    async def _make_room(self) -> None:
        if len(self.live) >= MAX_LIVE:
            idlest = max(self.live.values(), key=self._idle_seconds)
            if not self._idle_seconds(idlest):
                text = _("{n} sessions are at work. Wait for one to end.").format(n=MAX_LIVE)
                raise Refusal(text, 409, "busy")
            await idlest.close()

    def _reopen(self, session_id: str, saved: Saved | None) -> Conversation:
        old = self._released.get(session_id)
        if saved is None:
            assert old
            settings = self._untrusted(old.folder).overlay(old.values, session_id=session_id)
        else:
            old = old if old and old.size == saved.size else None
            settings = self._untrusted(saved.project)
            settings = settings.overlay(old.values if old else {}, resume=session_id)
        conversation = self._start(settings)
        conversation.recent.asides.extend(old.asides if old else ())
        if self._released.pop(session_id, None) and not old:
            self.publish("Rebased", session_id, reason="elsewhere")  # a page has an old history
        return conversation

    def _start(self, settings: Settings) -> Conversation:
        if self._stopping:
            raise Refusal(_("The server is stopping."), 503)
        session = self.app.session(settings, interactive=True)
        # The store takes the lock here. If it cannot, it gives a new session that would ask.
        if settings.options.get("resume", session.ctx.session_id) != session.ctx.session_id:
            raise in_use()
        conversation = Conversation(session, self.stream, self._ended)
        self.live[conversation.id] = conversation
        return conversation

    def _ended(self, left: Conversation) -> None:
        del self.live[left.id]
        self._remember(left)
        if left.switch and not self._stopping:
            try:
                settings = self._untrusted(str(left.ctx.project))
                following = self._start(settings.overlay(left.switch.values, **left.switch.options))
                following.waiting += left.waiting
                self.publish("Moved", left.id, to=following.id)
            except DeepCodeError as error:
                self.publish("Notice", left.id, text=str(error), level="error")
                left.reason = "released"
        self.publish("Closed", left.id, reason=left.reason, error=left.error)
        self.publish("Listed")

    def _remember(self, left: Conversation) -> None:
        ctx, size = left.ctx, None
        with suppress(OSError, DeepCodeError):
            size = ctx.get(Sessions).current().path.stat().st_size
        chosen = (layer.values for layer in ctx.settings.layers if layer.scope == "session")
        values: Mapping[str, Any] = next(chosen, {})
        self._released[left.id] = Released(str(ctx.project), values, left.recent.asides, size)
        if len(self._released) > MAX_RELEASED:
            del self._released[next(iter(self._released))]


def in_use() -> Refusal:
    text = _("Another DeepCode has this session open. Close it there, or go on in a copy.")
    return Refusal(text, 409, "in_use")


def absolute(folder: str) -> Path:
    """A path that a client gave, without links. The server's directory means nothing to it."""
    with suppress(RuntimeError):  # `~nobody`
        if "\0" not in folder and (path := Path(folder).expanduser()).is_absolute():
            return Path(os.path.realpath(path))  # `resolve` raises on a loop of links
    raise Refusal(_("{path!r} is not an absolute path.").format(path=folder))
