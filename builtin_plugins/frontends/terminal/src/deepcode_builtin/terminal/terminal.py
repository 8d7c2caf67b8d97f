"""Joins a session to the screen and the keyboard."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Iterator
from contextlib import AsyncExitStack, suppress

from prompt_toolkit.application import Application
from prompt_toolkit.enums import EditingMode
from prompt_toolkit.key_binding import DynamicKeyBindings
from prompt_toolkit.key_binding.vi_state import InputMode
from prompt_toolkit.layout import BufferControl, Layout, Window
from prompt_toolkit.output import DummyOutput

from deepcode_builtin.terminal import ink
from deepcode_builtin.terminal.alerts import alert
from deepcode_builtin.terminal.composer import Composer
from deepcode_builtin.terminal.draft import Field
from deepcode_builtin.terminal.feed import Feed
from deepcode_builtin.terminal.history import History
from deepcode_builtin.terminal.keyboard import QUIET_SECONDS, Keyboard
from deepcode_builtin.terminal.keys import Shortcuts
from deepcode_builtin.terminal.layout import compose
from deepcode_builtin.terminal.questions import Questions
from deepcode_builtin.terminal.screen import Screen, write
from deepcode_builtin.terminal.status import Activity, Status, refresh_seconds, welcome
from deepcode_builtin.terminal.transcript import Transcript, replay
from deepcode_sdk import Context, DeepCodeError, Image, Session
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import project_folder

_ = translator(__file__)

FRAME_SECONDS, ALERT_SECONDS = 1 / 30, 5
CARRIED_MESSAGES, RESUMED_MESSAGES, REWOUND_MESSAGES = 100, 40, 4


class Terminal:
    """Outlives its sessions, and so do the draft and the history."""

    def __init__(self, session: Session) -> None:
        self.session, ctx = session, session.ctx
        self.ready = self.asking = self.shows_todos = False
        self.queued: tuple[str, ...] = ()
        self.exit_code: int | None = None
        self.screen = Screen(lambda: compose(self))
        self.transcript, self.activity, self.status = Transcript(ctx.project), Activity(), Status()
        self.feed = Feed(self.screen.print, lambda: self.redraw(FRAME_SECONDS))
        history = History(project_folder(ctx.home, ctx.project) / "history.jsonl")
        self.composer, self.questions = Composer(self, history), Questions(self)
        self.shortcuts = Shortcuts(self)
        self._control = BufferControl(self.composer.draft.buffer)
        self.app: Application[None] = Application(
            Layout(Window(self._control)),
            key_bindings=DynamicKeyBindings(lambda: self.shortcuts.bindings),
            erase_when_done=True,
            max_render_postpone_time=None,
            terminal_size_polling_interval=None,
            input=Keyboard(self._detected),
            output=DummyOutput(),
        )
        self.app.renderer, self.app.ttimeoutlen = self.screen, QUIET_SECONDS
        self.app.key_processor.before_key_press += lambda _keys: self._focus()
        self.app.key_processor.after_key_press += lambda _keys: self.composer.settle()
        self._leaving = asyncio.Event()
        self._entering: asyncio.Task[Session] | None = None
        self._switch: p.Switch | None = None
        self._early: list[p.Steer] = []
        self._held: list[p.Event] = []
        self._sent: deque[p.Steer] = deque(maxlen=CARRIED_MESSAGES)
        self._timer: asyncio.TimerHandle | None = None
        self._stale = asyncio.Event()
        self._hint, self._background = ("", 0.0), ""
        self._apply_settings()

    @property
    def ctx(self) -> Context:
        return self.session.ctx

    @property
    def field(self) -> Field:
        """Where keys go."""
        dialog = self.questions.dialog
        return dialog.field if dialog and self.asking else self.composer.draft

    @property
    def hint(self) -> str:
        text, until = self._hint
        if (left := until - time.monotonic()) <= 0:
            return ""
        self.redraw(left)
        return text

    async def serve(self, session: Session) -> p.Switch | None:
        """Run a session until the user leaves it, for another or for good."""
        self.session, self._switch, self.activity = session, None, Activity()
        session.subscribe(lambda _number, event: self._hear(event))
        self._leaving = asyncio.Event()
        async with AsyncExitStack() as stack:
            self._entering = asyncio.create_task(stack.enter_async_context(session))
            await asyncio.wait([self._entering])
            if not self._entering.cancelled():
                self._entering.result()
                if self.exit_code is None:
                    self._begin()
                    await self._leaving.wait()
            self.ready = False
        return self._switch if self.exit_code is None else None

    def submit(self, text: str, images: tuple[Image, ...] = (), typed: bool = True) -> None:
        if not self.questions.dialog:
            self.questions.typed_at = 0  # a question that this brings up is awaited
        self.app.vi_state.input_mode = InputMode.INSERT
        message = p.Steer(text, images, typed=typed)
        if self.ready:
            self._sent.append(message)
            self.session.send(message)
        else:
            self._early.append(message)

    def start(self, work: Awaitable[object]) -> "asyncio.Future[None]":
        """Do something that a key asked for, and tell the user if it fails."""

        async def guarded() -> None:
            try:
                await work
            except (DeepCodeError, OSError) as error:
                self.ctx.notify(str(error), "error")
            self.redraw()

        return self.ctx.background(guarded())

    def quit(self, code: int = 0) -> None:
        self.exit_code = code
        self._leave()

    def hold(self, event: p.Event) -> None:
        """What is said between sessions waits for the replay, which would push it out of sight."""
        self._held.append(event)

    def show_held(self) -> None:
        while self._held:
            self.feed.add(self._show(self._held.pop(0)))

    def expand(self) -> None:
        expanded = self.transcript.expanded = not self.transcript.expanded
        self.flash(_("Expanded view") if expanded else _("Compact view"), 2)
        if expanded:
            self.feed.add(self.transcript.unfold())

    def flash(self, text: str, seconds: float) -> None:
        """Show a hint in place of the status line."""
        self._hint = text, time.monotonic() + seconds

    def redraw(self, delay: float = 0) -> None:
        """Draw a frame within `delay` seconds."""
        loop = asyncio.get_running_loop()
        if self._timer is None or loop.time() + delay < self._timer.when():
            if self._timer:
                self._timer.cancel()
            self._timer = loop.call_later(delay, self._draw)

    def _leave(self) -> None:
        self._leaving.set()
        if self._entering:
            self._entering.cancel()

    def _fresh_page(self) -> Iterator[str]:
        self.screen.clear()
        yield from welcome(self.ctx.project)

    def _replay(self, count: int) -> None:
        for event in replay(self.ctx, count):
            self.feed.add(self._show(event))

    def _begin(self) -> None:
        self._apply_settings()
        self.shortcuts.load()  # trust may have brought more plugins
        self._replay(RESUMED_MESSAGES)
        self.show_held()
        self.ready = True
        self.ctx.background(self._watch_status())
        while self._early:
            self.session.send(self._early.pop(0))

    def _draw(self) -> None:
        self._timer = None
        self.app.invalidate()

    def _focus(self) -> None:
        """Before each key: is it for the question or for the draft?"""
        self.asking = self.questions.takes_keys
        self._control.buffer = self.field.buffer
        vim = self.ctx.settings["tui.vim"] and not self.asking
        self.app.editing_mode = EditingMode.VI if vim else EditingMode.EMACS
        self.app.invalidate()

    def _hear(self, event: p.Event) -> None:
        """What keys depend on takes effect now; what is drawn waits for its turn."""
        match event:
            case p.Notice() | p.Shown() if not self.ready:
                self.hold(event)
                return
            case p.Asked():
                self.show_held()
            case p.Queued():
                self.queued = event.texts
            case p.Switch():
                if self.ready:
                    self.feed.add(self._fresh_page())
                self._switch, self.ready = event, False
                sent = {message.text: message for message in self._sent}
                self._early += [sent[text] for text in self.queued if text in sent]
                for _text in self.queued:  # they belong to the next session
                    self.session.send(p.Recall())
                self._leave()
            case p.Draft() if self.composer.empty:
                self.composer.restore(event.text, event.images)
            case p.Configure(key) if key.startswith("tui.") or key == "viewMode":
                self._apply_settings()
            case p.Configure("language"):
                self.shortcuts.load()
        if isinstance(event, p.Configure | p.Requested | p.Rebased | p.TurnEnded):
            self._stale.set()
        self.feed.add(self._show(event))
        if event == p.Rebased("rewind"):  # the scrollback still has the turns that are gone
            self.feed.add(self.transcript.divider(_("Rewound")))
            self._replay(REWOUND_MESSAGES)

    def _show(self, event: p.Event) -> Iterator[str]:
        self.activity.hear(event)
        yield from self.transcript.hear(event)
        match event:
            case p.Asked():
                yield from self.questions.open(event)
            case p.Settled() if self.questions.dialog and self.questions.dialog.id == event.id:
                self.questions.dialog = None
            case p.Alert(_title, text):
                write(alert(text, self.ctx.settings["preferredNotifChannel"]))
                self.flash(text, ALERT_SECONDS)

    async def _watch_status(self) -> None:
        async def watch_parts() -> None:
            while True:
                changed.clear()
                await self.status.update_parts(self.ctx)
                self.redraw()
                await asyncio.sleep(0.3)  # a part may start a process each time
                with suppress(TimeoutError):
                    async with asyncio.timeout(refresh_seconds(self.ctx)):
                        await changed.wait()

        changed = asyncio.Event()
        self.ctx.background(watch_parts())
        while True:
            self._stale.clear()
            self.status.update(self.ctx)
            self.redraw()
            await self._stale.wait()
            changed.set()

    def _detected(self, background: str) -> None:
        self._background = background
        self._use_theme()
        self._stale.set()
        self.redraw()

    def _use_theme(self) -> None:
        theme = self.ctx.settings["tui.theme"]
        ink.use_theme(self._background if theme == "auto" else theme)

    def _apply_settings(self) -> None:
        settings = self.ctx.settings
        self._use_theme()
        expanded = settings["viewMode"] in ("expanded", "verbose")
        self.transcript.expanded = expanded or "verbose" in settings.options
        self.app.editing_mode = EditingMode.VI if settings["tui.vim"] else EditingMode.EMACS
