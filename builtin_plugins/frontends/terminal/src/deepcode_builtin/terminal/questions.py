"""Shows the session's questions, without ever taking a key that was meant for the draft."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from deepcode_builtin.terminal.dialog import Dialog
from deepcode_builtin.terminal.screen import size
from deepcode_sdk.protocol import Answer, Asked

if TYPE_CHECKING:
    from deepcode_builtin.terminal.terminal import Terminal

PAUSE_SECONDS = 1.5
# Nobody reads and answers a question in less: such a key was on its way before it opened.
REACTION_SECONDS = 0.25


class Questions:
    def __init__(self, terminal: "Terminal") -> None:
        self._terminal = terminal
        self.dialog: Dialog | None = None
        self.typed_at = 0.0
        self._ready_at = 0.0

    @property
    def pause_left(self) -> float:
        return max(self.typed_at + PAUSE_SECONDS - time.monotonic(), 0)

    @property
    def takes_keys(self) -> bool:
        return bool(self.dialog) and not self.pause_left and time.monotonic() >= self._ready_at

    def open(self, asked: Asked) -> Iterator[str]:
        """The rows to print: the parts of the question that are too tall to stay live."""
        dialog, (columns, lines) = Dialog(asked), size()
        question, transcript = asked.question, self._terminal.transcript
        yield from transcript.block(dialog.spill(columns, lines - 2))
        view = transcript.calls.get(question.call.id) if question.call else None
        if view and question.display and dialog.printed:
            view.seen = question.display.text
        if not self._terminal.composer.empty:  # the next Enter may well be meant for the draft
            self.typed_at = time.monotonic()
        self.dialog = dialog
        self._ready_at = time.monotonic() + REACTION_SECONDS * bool(transcript.calls)

    def confirm(self) -> None:
        if self.dialog and (answer := self.dialog.answer()):
            if answer.choices == ("edit",):
                self._terminal.start(self._edit(self.dialog))
            else:
                self._send(self.dialog, answer)

    def dismiss(self) -> None:
        if self.dialog:
            self._send(self.dialog, Answer(self.dialog.id))

    async def _edit(self, dialog: Dialog) -> None:
        from deepcode_builtin.terminal.desktop import edit

        call = dialog.question.call
        paths = (e.target for e in (call.effects if call else ()) if e.kind == "write")
        text = await edit(dialog.question.draft, Path(next(paths, "")).suffix or ".md")
        self._send(dialog, Answer(dialog.id, ("edit",), text))

    def _send(self, dialog: Dialog, answer: Answer) -> None:
        terminal = self._terminal
        if self.dialog is dialog:
            self.dialog = None
            if not terminal.transcript.calls:  # else the call's own rows will tell
                rows = dialog.record(answer, size().columns)
                terminal.feed.add(terminal.transcript.block(rows, "step"))
            terminal.session.send(answer)
