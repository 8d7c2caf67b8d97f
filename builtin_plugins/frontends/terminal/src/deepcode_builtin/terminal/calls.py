"""Draws a tool call: one line that says what it did, and under it the part that matters."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from wcwidth import width

from deepcode_builtin.terminal.ink import (
    COLOUR_CODE,
    clip,
    ink,
    joined,
    paint,
    paragraphs,
    wrap,
)
from deepcode_sdk import Call, ToolResult
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import short_path

_ = translator(__file__)

KEPT_OUTPUT = 100_000
TAIL_LINES, ERROR_LINES, DISPLAY_ROWS, NEW_FILE_ROWS = 4, 8, 40, 10


class CallView:
    """`seen` is a display that its approval has left in the scrollback."""

    def __init__(self, call: Call, subject: str, project: Path) -> None:
        self.call, self._subject = call, short_path(subject, project).strip()
        self._output = ""
        self.seen = ""
        self.folded = False

    def add(self, text: str) -> None:
        self._output = (self._output + text)[-KEPT_OUTPUT:] if text else ""

    def running(self, columns: int, lines: int) -> list[str]:
        """With no `lines` to spare, the newest one goes on the headline."""
        tail = [
            ink("grey", line[:columns]) for line in _lines(self._output[-4_000:])[-(lines or 1) :]
        ]
        headline = self._headline(paint("brand", "▸"), "" if lines else "".join(tail), columns)
        return [headline, *(_gutter() + row for row in tail if lines)]

    def finished(self, result: ToolResult, columns: int, expanded: bool) -> Iterator[str]:
        mark = paint("red", "✗") if result.is_error else paint("green", "✓")
        summary = ink("grey", _("not allowed") if result.denied else result.summary)
        if expanded:
            subject = self._subject or self._arguments()
            yield from paragraphs("", subject, columns, f"{mark} {ink('bold', self.call.name)} ")
        else:
            yield self._headline(mark, summary, columns, bool(result.display))
        whole = expanded or self.call.origin == "user"
        if result.display:
            yield from self._display(result, columns, whole)
        elif whole:
            for line in _lines(result.text):
                yield from wrap(ink("", line), columns, _gutter(), _gutter())
        elif self._output or (result.is_error and not (result.denied and result.ends_turn)):
            yield from self._excerpt(result, columns)
        else:
            self.folded = True

    def _display(self, result: ToolResult, columns: int, expanded: bool) -> Iterator[str]:
        from deepcode_builtin.terminal.displays import draw

        assert result.display
        if self.seen and self.seen == result.display.text and not expanded:
            return
        rows = draw(result.display, columns, titled=False)
        limit = NEW_FILE_ROWS if "@@ -0,0 " in result.display.text else DISPLAY_ROWS
        yield from islice(rows, None if expanded else limit)
        if next(rows, None) is not None:
            self.folded = True
            yield "  " + paint("grey", _("⋯ Ctrl+O shows the rest"))

    def _excerpt(self, result: ToolResult, columns: int) -> Iterator[str]:
        """The end of what a command printed, or the start of an error."""
        self.folded = True
        if not (lines := [line for line in _lines(self._output) if line.strip()]):
            text = "\n".join(_lines(result.text)[:ERROR_LINES])[:1_000]
            rows = paragraphs("grey" if result.denied else "red", text, columns - 4)
            yield from (_gutter() + row for row in islice(rows, TAIL_LINES) if row)
            return
        room = ERROR_LINES if result.is_error else TAIL_LINES
        shown = lines if len(lines) == room + 1 else lines[-room:]  # the note would take its row
        if len(lines) > len(shown):
            note = _("⋯ {n} more above (Ctrl+O)").format(n=len(lines) - len(shown))
            yield _gutter() + paint("grey", note)
        yield from (clip(_gutter() + ink("grey", line[:columns]), columns) for line in shown)

    def _headline(self, mark: str, summary: str, columns: int, bare: bool = False) -> str:
        subject = self._subject or ("" if bare else self._arguments())
        head = f"{mark} {ink('bold', self.call.name)} {ink('', subject[: columns * 2])}".rstrip()
        summary = clip(summary, max(columns // 3, columns - width(head) - 3))
        return joined(clip(head, columns - (width(summary) + 3) * bool(summary)), summary)

    def _arguments(self) -> str:
        return json.dumps(self.call.arguments, ensure_ascii=False)[1:-1]


def _gutter() -> str:
    return paint("faint", "  ╎ ")


def _lines(output: str) -> list[str]:
    """A command's output without its colours, and with each progress bar as it ended."""
    lines = COLOUR_CODE.sub("", output).rstrip().lstrip("\n").split("\n") if output.strip() else []
    return [line.rstrip("\r").rpartition("\r")[2] for line in lines]
