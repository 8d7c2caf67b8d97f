"""One live session of the server, from its opening to its release."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from deepcode_builtin.web import state, transcript
from deepcode_builtin.web.stream import Stream
from deepcode_builtin.web.wire import Json
from deepcode_sdk import DeepCodeError, Session
from deepcode_sdk import protocol as p
from deepcode_sdk.hosting import describe
from deepcode_sdk.i18n import translator
from deepcode_sdk.schedules import session_crons
from deepcode_sdk.server import Refusal
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.tasks import Tasks

_ = translator(__file__)
MAX_EARLY = 100


class Conversation:
    """`ended` is called once the session has closed, and its lock is free."""

    def __init__(
        self, session: Session, stream: Stream, ended: "Callable[[Conversation], None]"
    ) -> None:
        self.session, self.ctx, self.id = session, session.ctx, session.ctx.session_id
        self.recent = transcript.Recent()
        self.begun = self.leaving = False
        self.reason, self.error = "released", ""
        self.switch: p.Switch | None = None
        self.waiting: list[p.Command] = []
        """What was sent before the session began, or belongs to the one that it switches to."""
        self._stream, self._used = stream, time.monotonic()
        self._sent: deque[p.Submit | p.Steer] = deque(maxlen=MAX_EARLY)
        self._queued: tuple[str, ...] = ()
        self._state: Json = {}
        self._stale = False
        self._usable, self._leave = asyncio.Event(), asyncio.Event()
        self.life = asyncio.create_task(self._live())
        self.life.add_done_callback(lambda _task: ended(self))

    @property
    def status(self) -> str:
        if self.recent.asked:
            return "waiting"
        return "starting" if not self.begun else "busy" if self.session.busy else "idle"

    @property
    def working(self) -> bool:
        """Whether closing it would stop a turn or a background job."""
        jobs = tasks.jobs() if (tasks := self.ctx.find(Tasks)) else ()
        return self.session.busy or any(job.status == "running" for job in jobs)

    def idle_seconds(self) -> float:
        if self.status != "idle" or self.working or session_crons(self.ctx):
            self.touch()
            return 0
        return time.monotonic() - self._used

    def touch(self) -> None:
        self._used = time.monotonic()

    async def usable(self) -> None:
        """Wait until it has begun or has a question, as whether to trust the folder."""
        await self._usable.wait()
        if self.error:
            raise DeepCodeError(self.error)

    def send(self, command: p.Command) -> None:
        self.touch()
        if isinstance(command, p.Answer) or (self.begun and not self.leaving):
            if isinstance(command, p.Submit | p.Steer) and self.session.busy:
                self._sent.append(command)
            self.session.send(command)
        elif len(self.waiting) < MAX_EARLY:
            self.waiting.append(command)
        else:
            raise Refusal(_("The session has not begun. Answer its question."), 409, "starting")

    def leave(self, reason: str = "released") -> None:
        if not self.leaving:
            self.leaving, self.reason = True, reason
            self.ctx.get(Sessions).offer(False)
            self._leave.set()
            if not self.begun:  # but not at once: a task that never ran would not free the lock
                asyncio.get_running_loop().call_soon(self.life.cancel)

    async def close(self, reason: str = "released") -> None:
        self.leave(reason)
        await asyncio.wait([self.life])

    def snapshot(self) -> Json:
        self.refresh()
        messages = self.ctx.log.messages
        page = transcript.page(self.ctx, self.id, messages, len(messages))
        recent = {"asides": list(self.recent.asides), "live": self.recent.live()}
        return {"n": self._stream.last, "state": self._state, **page, **recent}

    def refresh(self) -> None:
        """Tell the clients the state, if it has changed."""
        self._stale = False
        if self.leaving:
            return
        with suppress(DeepCodeError):  # a log that cannot be read ends the session, and says why
            now = {**state.of_live(self.ctx, self.status), "queued": self._queued}
            old, self._state = self._state, now
            if now != old:
                self._stream.publish(self.id, {"type": "State", "state": now})
            if any(now[key] != old.get(key) for key in ("status", "title")):
                self._stream.publish("", {"type": "Listed"})

    async def _live(self) -> None:
        try:
            self._note_last_message()
            self.session.subscribe(lambda _number, event: self._hear(event))
            async with self.session:
                self.begun = True
                while self.waiting and not self.leaving:
                    self.send(self.waiting.pop(0))
                self.refresh()
                self._usable.set()
                await self._leave.wait()
                if self.switch:
                    await asyncio.sleep(0)  # the command that chose the other session ends first
        except Exception as error:
            self.reason, self.error = "failed", describe(error)
        finally:
            self.leaving = True
            self._usable.set()

    def _note_last_message(self) -> None:
        with suppress(DeepCodeError):  # entering raises it again, and then frees the lock
            shown = (m.id for m in reversed(self.ctx.log.messages) if m.display or not m.source)
            self.recent.last_shown = next(shown, "")

    def _hear(self, event: p.Event) -> None:
        self.recent.hear(event)
        self.touch()
        data = p.to_wire(event)
        match event:
            case p.Switch():
                return self._go_over(event)
            case p.Appended(message):
                data["message"] = transcript.written(self.ctx, self.id, message)
            case p.Queued(texts):
                self._queued = texts
            case p.Rebased():
                self._note_last_message()
            case p.Asked():
                self._usable.set()
        self._stream.publish(self.id, data)
        if not (self._stale or isinstance(event, p.Delta | p.CallOutput)):
            self._stale = True
            asyncio.get_running_loop().call_soon(self.refresh)
        return None

    def _go_over(self, switch: p.Switch) -> None:
        sent = {message.text: message for message in self._sent}
        self.waiting += [sent[text] for text in self._queued if text in sent]
        for _text in self._queued:
            self.session.send(p.Recall())
        self.switch, self.leaving, self.reason = switch, True, "moved"
        self.ctx.get(Sessions).offer(False)
        self._leave.set()
