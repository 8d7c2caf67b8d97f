"""The list under the draft: slash commands, the completions of plugins, or earlier messages."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal

from wcwidth import width

from deepcode_builtin.terminal.draft import Draft
from deepcode_builtin.terminal.history import History
from deepcode_builtin.terminal.ink import clip, ink, pad, paint
from deepcode_sdk import Context
from deepcode_sdk.composer import Candidate, Trigger, command_candidates, trigger_at

ROWS, MAX_CANDIDATES, MAX_WORD = 8, 500, 1_000


class Menu:
    """Follows the draft. While `searching`, the draft is what to look for in the history."""

    def __init__(self, draft: Draft, history: History, changed: Callable[[], None]) -> None:
        self._draft, self._history, self._changed = draft, history, changed
        self.items: Sequence[Candidate] = ()
        self.searching = False
        self.kind: Literal["command", "word", "line"] = "word"
        self._index = self._start = 0
        self._lookup: asyncio.Future[None] | None = None

    @property
    def choice(self) -> Candidate:
        return self.items[self._index]

    def follow(self, ctx: Context) -> None:
        """Offer what fits the word at the caret."""
        old = self.items
        self._show((), 0)
        before = self._draft.buffer.document.text_before_cursor
        if self.searching:
            words = self._draft.buffer.text.casefold().split()
            found = (e for e in self._history.entries if all(w in e.casefold() for w in words))
            return self._show([Candidate(entry) for entry in found], 0)
        if (commands := command_candidates(ctx, before)) is not None:
            self._show(commands, 0)
            self.kind = "command"
        elif triggered := trigger_at(ctx, before):
            trigger, typed = triggered
            self._show(old, len(before) - len(typed))  # an empty moment would flicker
            self.kind = "line" if trigger.leading else "word"
            self._lookup = ctx.background(self._complete(ctx, trigger, typed))
        return None

    def close(self) -> None:
        self.searching = False
        self._show((), 0)

    def move(self, step: int) -> None:
        self._index = (self._index + step) % max(len(self.items), 1)

    def then(self, action: Callable[[], None]) -> None:
        """Act once the list is that of the word as it is now."""
        if self._lookup and not self._lookup.done():
            self._lookup.add_done_callback(lambda _: action())
            self._lookup.add_done_callback(lambda _: self._changed())
        else:
            action()

    def is_typed(self, before: str) -> bool:
        """Whether the text before the caret has the choice in full already."""
        return not self.searching and before[self._start :] == self.choice.text

    def accept(self) -> None:
        choice, buffer = self.choice, self._draft.buffer
        start, text = self._start, choice.text + " " * (not choice.partial)
        buffer.delete_before_cursor(buffer.cursor_position - start)
        self._draft.insert(text)

    def rows(self, columns: int) -> list[str]:
        top = max(min(self._index - ROWS // 2, len(self.items) - ROWS), 0)
        shown = self.items[top : top + ROWS]
        names = [ink("", item.text[:MAX_WORD]) for item in shown]
        described = any(item.description for item in shown)
        room = min(max(map(width, names), default=0), columns // 2 if described else columns - 2)
        rows = []
        for index, (item, name) in enumerate(zip(shown, names, strict=True), top):
            lead, style = ("❯ ", "bold accent") if index == self._index else ("  ", "")
            about = ink("" if style else "grey", item.description[:MAX_WORD])
            rows.append(paint(style, lead + pad(clip(name, room), room)) + (about and f"  {about}"))
        return rows

    async def _complete(self, ctx: Context, trigger: Trigger, typed: str) -> None:
        assert trigger.complete
        items: Sequence[Candidate] = ()
        try:
            items = await trigger.complete(ctx, typed[len(trigger.name) :])
        finally:
            if self._lookup is asyncio.current_task():
                self.items, self._index = items[:MAX_CANDIDATES], 0
                self._changed()

    def _show(self, items: Sequence[Candidate], start: int) -> None:
        if self._lookup:
            self._lookup.cancel()
        self.items, self._start, self._index = items[:MAX_CANDIDATES], start, 0
        self._lookup, self.kind = None, "word"
