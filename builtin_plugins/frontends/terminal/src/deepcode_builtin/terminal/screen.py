"""Prints finished rows once, into the terminal's own scrollback, and redraws the few below them."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from select import select
from typing import Any, NamedTuple

from prompt_toolkit.output import DummyOutput
from prompt_toolkit.renderer import Renderer
from prompt_toolkit.styles import DummyStyle
from wcwidth import width

from deepcode_builtin.terminal.ink import clip

# While a window is dragged, tmux reports its width up to 0.25 s late, and rows cannot be counted.
# So until it has settled, nothing is drawn above the caret.
SETTLE_SECONDS = 0.4
_NARROWEST = 12
_PASTE_ON, _PASTE_OFF = "\x1b[?2004h", "\x1b[?2004l"
_WRAP_ON, _WRAP_OFF = "\x1b[?7h", "\x1b[?7l"
# The terminal shows all that lies between these at once, and so nothing flickers.
_BEGIN, _END = "\x1b[?2026h\x1b[?25l", "\x1b[?25h\x1b[?2026l"


class Frame(NamedTuple):
    """The live rows, and the caret's place in them. An input method opens its list there."""

    rows: list[str]
    row: int = 0
    column: int = 0

    def between(self, above: list[str], below: list[str]) -> "Frame":
        return Frame([*above, *self.rows, *below], len(above) + self.row, self.column)


def size() -> os.terminal_size:
    try:
        columns, lines = os.get_terminal_size(1)
    except OSError:
        columns = lines = 0
    return os.terminal_size((max(columns or 80, _NARROWEST), max(lines or 24, 4)))


def write(text: str) -> None:
    data = memoryview(text.encode(errors="replace"))
    with suppress(OSError):  # the terminal has gone, and its hang-up ends the run
        while data:
            try:
                data = data[os.write(1, data) :]
            except BlockingIOError:  # a child has left the terminal non-blocking
                select([], [1], [])


class Screen(Renderer):
    """Stands in for prompt-toolkit's renderer, which measures by code point and not by grapheme,
    and leaves rows behind in a terminal that reflows its lines."""

    def __init__(self, compose: Callable[[], Frame]) -> None:
        super().__init__(DummyStyle(), DummyOutput())
        self._compose = compose
        self._finished: list[str] = []
        self._shown, self._size = Frame([]), size()
        self._resized_at = -SETTLE_SECONDS
        self._reflows = "XTERM_VERSION" not in os.environ and os.environ.get("TERM") != "linux"

    @property
    def in_use(self) -> bool:
        """False while another program has the terminal."""
        return bool(self._shown.rows)

    def print(self, row: str) -> None:
        """Add a finished row. It appears with the next frame."""
        self._finished.append(row)

    def render(self, app: Any, layout: Any, is_done: bool = False) -> None:
        frame, old, out = self._fitted(self._compose()), self._shown, ""
        if self._finished or size() != self._size or not old.rows:
            out, old = _PASTE_ON + self._wipe(), Frame([])
        if (left := self._resized_at + SETTLE_SECONDS - time.monotonic()) > 0:
            frame = Frame([frame.rows[frame.row]], 0, min(frame.column, _NARROWEST - 1))
            asyncio.get_running_loop().call_later(left, app.invalidate)
        if frame == old:
            return
        out += _WRAP_OFF + _up(old.row)
        for index, row in enumerate(frame.rows):
            out += "\r\n" if index else "\r"
            if old.rows[index : index + 1] != [row]:
                out += f"\x1b[K{row}\x1b[0m"
        if len(old.rows) > len(frame.rows):
            out += "\r\n\x1b[J" + _up(1)
        out += _up(len(frame.rows) - 1 - frame.row) + f"\x1b[{frame.column + 1}G"
        write(_BEGIN + out + _WRAP_ON + _END)
        self._shown = frame

    def erase(self, leave_alternate_screen: bool = True) -> None:
        if self.in_use:  # a resize must not write into the editor's screen
            self.release()

    def release(self) -> None:
        """Hand the terminal over as it was found, with every finished row printed."""
        write(self._wipe() + _PASTE_OFF)

    def clear(self) -> None:
        """Scroll all that is finished out of sight. It stays in the scrollback."""
        write(self._wipe() + "\n" * (size().lines - 1) + "\x1b[H")

    def _wipe(self) -> str:
        """Remove the live rows, and print the finished ones in their place."""
        shown, columns = self._shown, size().columns
        above = shown.row
        if columns != self._size.columns:
            self._resized_at = time.monotonic()
        if columns < self._size.columns and self._reflows:
            above += sum(max(width(row) - 1, 0) // columns for row in shown.rows[: shown.row])
            above += shown.column // columns
        # tmux copies the screen into its scrollback when it is erased from the top left corner.
        out = f"\r{_up(above)}\x1b[K\x1b[C\x1b[J\r" if shown.rows else "\r"
        out += "".join(f"{row}\x1b[0m\r\n" for row in self._finished)
        self._shown, self._size, self._finished = Frame([]), size(), []
        return out

    @staticmethod
    def _fitted(frame: Frame) -> Frame:
        """Rows that scrolled off the top could never be erased."""
        columns, lines = size()
        start = min(max(len(frame.rows) - lines, 0), frame.row)
        rows = [clip(row, columns) for row in frame.rows[start : start + lines]]
        return Frame(rows, frame.row - start, min(frame.column, columns - 1))


def _up(rows: int) -> str:
    return f"\x1b[{rows}A" if rows else ""
