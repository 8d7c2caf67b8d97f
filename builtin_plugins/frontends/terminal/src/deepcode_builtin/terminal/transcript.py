"""Turns events into the rows that are printed once, and shows what is still under way."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from deepcode_builtin.terminal.calls import TAIL_LINES, CallView
from deepcode_builtin.terminal.ink import MARGIN, band, clip, ink, joined, paint, paragraphs
from deepcode_builtin.terminal.screen import size
from deepcode_sdk import Call, Context, Display, Message, Tool, ToolCall, ToolResult
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.terminal.markdown import Markdown

_ = translator(__file__)

KEPT_FOLDS = 500
OWN_LINES, THOUGHT_ROWS, LIVE_CALLS = 12, 3, 12
LONG_THOUGHT, LONG_LINE = 200, 4_000
_DENIED = "Permission denied. "  # how the gate begins a refusal, whose words are for the model
_LEVELS = {"info": ("grey", "∙ "), "warning": ("yellow", "! "), "error": ("red", "✗ ")}


class Transcript:
    """Its methods yield rows lazily, so that keys can be served between two of them."""

    def __init__(self, project: Path) -> None:
        self.expanded = False
        self.calls: dict[str, CallView] = {}
        self._project = project
        self._reply: Markdown | None = None
        self._partial, self._thought, self._thought_since = "", "", 0.0
        self._streamed = self._said = False
        self._last = "block"
        self._folds: deque[Callable[[], Iterable[str]]] = deque(maxlen=KEPT_FOLDS)

    def hear(self, event: p.Event) -> Iterator[str]:
        match event:
            case p.TurnStarted() if event.text:  # a turn that a plugin wakes has none
                self._said = True
                if not event.text.startswith("/"):
                    self._folds.clear()
                yield from self._own(event.text)
            case p.Delta("reasoning"):
                self._thought_since = self._thought_since if self._thought else time.monotonic()
                self._thought, self._streamed = self._thought + event.text, True
                if self.expanded and "\n\n" in self._thought:
                    done, _gap, self._thought = self._thought.rpartition("\n\n")
                    yield from self.block(_whole_thought(done.strip()))
            case p.Delta():
                self._streamed = True
                yield from self._stream(event.text)
            case p.Appended(message) if not message.source:
                yield from self._message(message)
            case p.Retrying():
                begun, self._thought = self._reply is not None, ""
                yield from self._end_reply()
                if begun:
                    yield from self.notice(_("This reply was dropped, and is asked for again."))
            case p.CallStarted(call):
                self.calls[call.id] = CallView(call, event.subject, self._project)
            case p.CallOutput() if event.call_id in self.calls:
                self.calls[event.call_id].add(event.text)
            case p.CallFinished(call) if call.id in self.calls:
                yield from self._call(self.calls.pop(call.id), event.result)
            case p.Notice():
                yield from self.notice(event.text, event.level)
            case p.Shown(display):
                yield from self.display(display)
            case p.TurnEnded(outcome):
                yield from self._end_reply()
                self._said = False
                if outcome in ("cancelled", "denied"):
                    yield from self.notice(_("Stopped. Say what to do instead."))
                elif outcome != "done":
                    yield from self.notice(event.text, "error")

    def notice(self, text: str, level: str = "info") -> Iterator[str]:
        style, mark = _LEVELS[level]
        return self.block(
            paragraphs(style, text.rstrip(), size().columns, paint(style, mark)), "note"
        )

    def divider(self, label: str) -> Iterator[str]:
        self._said = False
        yield from self.block([paint("accent", f"╌╌╌╌ {label} ╌╌╌╌")])

    def display(self, display: Display) -> Iterator[str]:
        from deepcode_builtin.terminal.displays import draw

        return self.block(draw(display, size().columns))

    def block(self, rows: Iterable[str], kind: str = "block") -> Iterator[str]:
        """Rows after a blank one. Notes stay together, and so do steps of one row each."""
        for index, row in enumerate(rows):
            if not index and (kind != self._last or kind in ("block", "reply")):
                yield ""
            self._last = "block" if index and kind == "step" else kind
            yield row

    def unfold(self) -> Iterator[str]:
        """What the compact view has left out of the last turn."""
        while self._folds:
            yield from self.block(self._folds.popleft()())

    def live(self, columns: int) -> list[str]:
        rows: list[str] = []
        if self._reply:
            return self._reply.preview(self._partial, columns)[-(size().lines // 2) :]
        if self._thought.strip():
            # Starting on a fixed grid keeps the words from shifting with each piece.
            start = max(len(self._thought) // (grid := columns * 8) - 1, 0) * grid
            rows = list(_whole_thought(" ".join(self._thought[start:].split())))[-THOUGHT_ROWS:]
        views = list(self.calls.values())
        most = min(LIVE_CALLS, size().lines // 3)
        for view in views[:most]:
            rows += view.running(columns, TAIL_LINES // len(views))
        if len(views) > most:
            rows.append(MARGIN + paint("grey", _("and {n} more").format(n=len(views) - most)))
        return [""] * bool(rows and self._last != "step") + rows

    def _message(self, message: Message) -> Iterator[str]:
        if message.role == "user":
            if not self._said:
                yield from self._own(message.text)
            self._said = False
        elif message.role == "assistant":
            if not self._streamed:
                self._thought, self._thought_since = message.reasoning, 0
            if not self._reply:
                yield from self._stream(message.text)
            yield from self._end_reply()

    def _own(self, text: str) -> Iterator[str]:
        columns, lines = size().columns, text.strip("\n").split("\n")
        shown = "\n".join(lines[:OWN_LINES])[:LONG_LINE]
        rows = list(paragraphs("", shown, columns, paint("bold brand", "❯ ")))
        if hidden := len(text.strip("\n")) - len(shown):
            rows.append(MARGIN + paint("grey", _("⋯ {n:,} more characters").format(n=hidden)))
        return self.block(band("on-own", row, columns) for row in rows)

    def _stream(self, text: str) -> Iterator[str]:
        if self._reply is None:
            if not text.strip():
                return
            from deepcode_builtin.terminal.markdown import Markdown

            yield from self._end_thought(always=True)
            self._reply, self._last = Markdown(), "block"
        *lines, self._partial = (self._partial + text).split("\n")
        if len(self._partial) > LONG_LINE:  # it would be wrapped anew for each frame
            head, _space, tail = self._partial.rpartition(" ")
            lines, self._partial = [*lines, head or tail], tail if head else ""
        for line in lines:
            for row in self._reply.line(line.removesuffix("\r"), size().columns):
                yield from [""] * (self._last != "reply")
                self._last = "reply"
                yield row

    def _end_reply(self) -> Iterator[str]:
        if self._reply:
            yield from self._stream("\n\n" if self._partial else "\n")
        yield from self._end_thought(always=False)
        self._reply, self._streamed = None, False

    def _end_thought(self, always: bool) -> Iterator[str]:
        thought, self._thought = self._thought.strip(), ""
        if not thought:
            return
        if self.expanded:
            yield from self.block(_whole_thought(thought))
            return
        self._folds.append(partial(_whole_thought, thought))
        if always or len(thought) > LONG_THOUGHT:
            seconds = round(time.monotonic() - self._thought_since) if self._thought_since else 0
            label = _("Thought for {n}s").format(n=seconds) if seconds else _("Thought")
            row = joined(paint("grey", f"✻ {label}"), ink("grey italic", thought[:LONG_THOUGHT]))
            yield from self.block([clip(row, size().columns)], "step")

    def _call(self, view: CallView, result: ToolResult) -> Iterator[str]:
        yield from self.block(view.finished(result, size().columns, self.expanded), "step")
        if view.folded:
            self._folds.append(lambda: view.finished(result, size().columns, True))


def replay(ctx: Context, count: int) -> Iterator[p.Event]:
    """The end of the history, as the events that once told of it."""
    messages, calls = (
        [m for m in ctx.log.messages if not m.source or m.display],
        dict[str, ToolCall](),
    )
    if (earlier := len(messages) - count) > 0:
        yield p.Notice(_("{n} earlier messages are not shown.").format(n=earlier))
    for index, message in enumerate(messages):
        calls |= {written.id: written for written in message.calls}
        if index < earlier:
            continue
        if written := calls.pop(message.call_id, None):
            try:
                call = Call(written.id, written.name, dict(json.loads(written.arguments)))
            except (ValueError, TypeError):
                call = Call(written.id, written.name, {})
            tool = ctx.registry.find(Tool, call.name)
            yield p.CallStarted(call, str(call.arguments.get(tool.subject, "")) if tool else "")
            denied = message.is_error and message.text.startswith(_DENIED)
            shown = message.text, message.is_error, (), message.summary, message.display
            result = ToolResult(*shown, denied=denied, ends_turn=denied)
            yield p.CallFinished(call, result)
        elif message.source and message.display:
            yield p.Shown(message.display)
        else:
            yield p.Appended(message)


def _whole_thought(thought: str) -> Iterator[str]:
    return paragraphs("grey italic", thought, size().columns, paint("grey", "✻ "))
