"""The box in which the user types: what its keys do to the draft, and how it looks."""

import asyncio
import time
from typing import TYPE_CHECKING

from deepcode_builtin.terminal.draft import Draft
from deepcode_builtin.terminal.history import History
from deepcode_builtin.terminal.ink import paint
from deepcode_builtin.terminal.menu import Menu
from deepcode_builtin.terminal.screen import Frame
from deepcode_sdk import Image, SlashCommand
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Recall

if TYPE_CHECKING:
    from deepcode_builtin.terminal.terminal import Terminal

_ = translator(__file__)

MAX_ROWS = 12


class Composer:
    def __init__(self, terminal: "Terminal", history: History) -> None:
        self._terminal, self._history = terminal, history
        self.draft = Draft()
        self.menu = Menu(self.draft, history, terminal.redraw)
        self.shows_keys = False
        self._seen = "", 0
        self._attaching: asyncio.Future[None] | None = None

    @property
    def empty(self) -> bool:
        return not self.draft.buffer.text

    def settle(self) -> None:
        """After each key: if it changed the draft, the list follows, and questions wait."""
        buffer = self.draft.buffer
        if (buffer.text, buffer.cursor_position) != self._seen:
            self._seen = buffer.text, buffer.cursor_position
            self._terminal.questions.typed_at = time.monotonic()
            self.menu.follow(self._terminal.ctx)
            self.shows_keys = False

    def enter(self) -> None:
        if self._attaching and not self._attaching.done():
            self._attaching.add_done_callback(lambda _task: self.enter())
        else:
            self.menu.then(self._enter)

    def tab(self) -> None:
        self.menu.then(self._tab)

    def vertical(self, step: int) -> None:
        """Up and Down go through the list, then the draft's rows, the queue and the history."""
        queued = self._terminal.queued
        if self.menu.items or self.menu.searching:
            self.menu.move(step)
        elif self.draft.move_row(step):
            pass
        elif step < 0 and self.empty and queued:
            self._put(queued[-1])
            self._terminal.session.send(Recall())
        elif (text := self._history.step(-step, self.draft.text)) is not None:
            self._put(text)

    def search(self) -> None:
        if self.menu.searching:
            self.menu.move(1)
        else:
            self.menu.searching = True
            self.menu.follow(self._terminal.ctx)

    def clear(self) -> None:
        """Up brings it back."""
        self._history.add(self.draft.text, keep=False)
        self._put("")

    def restore(self, text: str, images: tuple[Image, ...]) -> None:
        self.draft.restore(text, images)
        self._put(self.draft.buffer.text)

    def paste(self, text: str) -> None:
        from deepcode_builtin.terminal import desktop

        async def attach() -> None:
            for path in paths:
                self.draft.attach(await asyncio.to_thread(desktop.read_image, path))

        if paths := desktop.dropped_images(text):
            self._attaching = self._terminal.start(attach())
        else:
            self.draft.paste(text)

    def paste_image(self) -> None:
        from deepcode_builtin.terminal.desktop import clipboard_image

        async def attach() -> None:
            self.draft.attach(await asyncio.to_thread(clipboard_image))

        self._attaching = self._terminal.start(attach())

    async def edit(self) -> None:
        from deepcode_builtin.terminal.desktop import edit

        self.draft.replace(await edit(self.draft.text))

    def frame(self, columns: int, lines: int) -> Frame:
        lead, hint = paint("bold brand", "❯ "), _("Ask anything, or say what to build")
        if self.menu.searching:
            lead, hint = paint("accent", _("history") + " ❯ "), ""
        elif self._terminal.session.busy:
            hint = _("Type to steer the next step")
        return self.draft.frame(lead, columns, max(min(MAX_ROWS, lines // 3), 1), hint)

    def _enter(self) -> None:
        menu, buffer = self.menu, self.draft.buffer
        before = buffer.document.text_before_cursor
        if menu.searching and not menu.items:
            return menu.close()
        if menu.items and menu.kind == "command":
            command = self._terminal.ctx.registry.all(SlashCommand)[menu.choice.text[1:]]
            if buffer.text != menu.choice.text and not buffer.document.text_after_cursor:
                menu.accept()
                if command.hint.startswith("<"):  # it needs an argument
                    return self.settle()
        elif menu.items and menu.kind != "line" and not menu.is_typed(before):
            return self._tab()
        if before.endswith("\\"):
            buffer.delete_before_cursor()
            return self.draft.insert("\n")
        return self._submit()

    def _submit(self) -> None:
        text, images = self.draft.text.lstrip("\n").rstrip(), self.draft.images
        if text:
            self._history.add(text, keep=self._may_keep(text))
            self._put("")
            self.draft.buffer.reset()
            self._terminal.submit(text, images)

    def _may_keep(self, text: str) -> bool:
        ctx = self._terminal.ctx
        if "no_session_persistence" in ctx.settings.options:
            return False
        return not (secrets := ctx.find(Credentials)) or secrets.mask(text) == text

    def _tab(self) -> None:
        if self.menu.items and self.menu.searching:
            self._put(self.menu.choice.text)
        elif self.menu.items:
            self.menu.accept()
        elif self.draft.on_paste():
            self.draft.open_chip()
        self.settle()

    def _put(self, text: str) -> None:
        """Text that was not typed opens no list, which would take the next Up or Enter."""
        self.draft.replace(text)
        self._seen = text, len(text)
        self.menu.close()
