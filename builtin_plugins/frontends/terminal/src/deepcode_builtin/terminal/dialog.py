"""A question on the screen: its choices, its field, and the answer that they make."""

from collections.abc import Iterator
from itertools import islice

from wcwidth import width

from deepcode_builtin.terminal.draft import Field
from deepcode_builtin.terminal.ink import MARGIN, clip, ink, joined, paint, paragraphs, wrap
from deepcode_builtin.terminal.screen import Frame
from deepcode_sdk import Choice
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Answer, Asked

_ = translator(__file__)

NUMBERED, LIST_ROWS, FIELD_ROWS, PREVIEW_ROWS = 9, 10, 6, 6


class Dialog:
    """Up to nine choices have numbers. A longer list is narrowed by typing."""

    def __init__(self, asked: Asked) -> None:
        self.id, self.question = asked.id, asked.question
        self.choices = list(self.question.choices)
        self.filters = len(self.choices) > NUMBERED
        self.field = Field("" if self.choices else self.question.draft, self.question.secret)
        self.printed = set[str]()
        self._index, self._ticked = 0, set[str]()
        self._parts: dict[tuple[str, int], list[str]] = {}
        if self.filters:
            self.field.buffer.on_text_changed += lambda _buffer: self._narrow()

    @property
    def current(self) -> Choice | None:
        return self.choices[self._index] if self.choices else None

    @property
    def takes_text(self) -> bool:
        return self.filters or self.current is None or self.current.takes_text

    def move(self, step: int) -> None:
        if abs(step) == 1:
            self._index = (self._index + step) % max(len(self.choices), 1)
        else:
            self._index = max(min(self._index + step, len(self.choices) - 1), 0)

    def pick(self, number: int) -> bool:
        """Go to a numbered choice, and say whether that is the whole answer."""
        self._index = number - 1
        if self.question.multiple:
            self.tick()
        return not (self.question.multiple or self.takes_text)

    def tick(self) -> None:
        if self.current:
            self._ticked ^= {self.current.id}

    def answer(self) -> Answer | None:
        """`None` while there is nothing to answer with."""
        text = self.field.buffer.text.strip()
        if not self.question.choices:
            return Answer(self.id, (), text)
        ticked = [choice for choice in self.question.choices if self._is_ticked(choice)]
        chosen = ticked or [choice for choice in [self.current] if choice]
        note = text if any(choice.takes_text for choice in chosen) and not self.filters else ""
        return Answer(self.id, tuple(choice.id for choice in chosen), note) if chosen else None

    def record(self, answer: Answer, columns: int) -> Iterator[str]:
        """What stays in the transcript."""
        question = self.question
        labels = [choice.label for choice in question.choices if choice.id in answer.choices]
        words = "" if question.secret or "edit" in answer.choices else answer.text
        if said := ", ".join(filter(None, [*labels, words])):
            subject = ink("grey", (question.title or question.text)[:60])
            yield from wrap(joined(subject, ink("", said)), columns, paint("brand", "? "))

    def spill(self, columns: int, height: int) -> list[str]:
        """Give up, to be printed, what is too tall to stay live: the display, then the text."""
        rows: list[str] = []
        for part in "display", "text":
            if len(self.frame(columns, 0, True).rows) > height:
                rows += [""] * bool(rows) + self._part(part, columns)
                self.printed.add(part)
        return rows

    def frame(self, columns: int, height: int, focused: bool) -> Frame:
        title = self.question.title
        head = list(paragraphs("bold accent", title, columns, MARGIN)) if title else []
        for part in "display", "text":
            if part not in self.printed and (rows := self._part(part, columns)):
                head += [*rows, ""]
        head += [""] * bool(head and head[-1])
        lead, preview = paint("bold brand", "❯ "), self._preview(columns)
        if not self.question.choices:
            body = self.field.frame(lead, columns, FIELD_ROWS)
        elif self.filters:
            field = self.field.frame(paint("grey", "/ "), columns, 1, _("Type to filter"))
            room = height - len(head) - len(preview) - 3
            body = field.between([], self._list(columns, max(room, 2)))
        else:
            body = self._numbered(columns, focused)
        hint = self._hint() if focused else _("This waits until you pause in your typing.")
        return body.between(head, [*preview, "", MARGIN + paint("grey", hint)])

    def _is_ticked(self, choice: Choice) -> bool:
        """Writing in a choice ticks it."""
        written = choice.takes_text and not self.filters and bool(self.field.buffer.text.strip())
        return self.question.multiple and (written or choice.id in self._ticked)

    def _part(self, name: str, columns: int) -> list[str]:
        if (name, columns) not in self._parts:
            question, rows = self.question, []
            if name == "text" and question.text:
                rows = list(paragraphs("", question.text, columns, MARGIN))
            elif name == "display" and question.display:
                from deepcode_builtin.terminal.displays import draw

                rows = list(draw(question.display, columns))
            self._parts[name, columns] = rows
        return self._parts[name, columns]

    def _numbered(self, columns: int, focused: bool) -> Frame:
        rows: list[str] = []
        caret = 0, 0
        for index, choice in enumerate(self.choices):
            here = index == self._index and focused
            lead = self._lead(choice, here) + paint("accent" if here else "grey", f"{index + 1}. ")
            indent = " " * (7 if self.question.multiple else 5)
            caret = (len(rows), 0) if here else caret
            label = ink("bold accent" if here else "", choice.label)
            whole = f"{lead}{label}  {ink('grey', choice.description)}".rstrip()
            if width(whole) <= columns and "\n" not in choice.description:
                rows.append(whole)
            else:
                rows += wrap(label, columns, lead)
                if choice.description:
                    rows += paragraphs("grey", choice.description, columns, indent)
            if choice.takes_text and (here or self.field.buffer.text):
                field = self.field.frame(indent, columns, FIELD_ROWS, _("Type here"))
                caret = (len(rows) + field.row, field.column) if here else caret
                rows += field.rows
        return Frame(rows, *caret)

    def _list(self, columns: int, height: int) -> list[str]:
        count = min(LIST_ROWS, height)
        top = max(min(self._index - count // 2, len(self.choices) - count), 0)
        rows = []
        for index, choice in enumerate(self.choices[top : top + count], top):
            here = index == self._index
            label = ink("bold accent" if here else "", choice.label[:columns])
            label = clip(label, columns * 2 // 3) if choice.description else label
            about = ink("grey", choice.description[:columns])
            rows.append(f"{self._lead(choice, here)}{label}  {about}".rstrip())
        return rows or [MARGIN + paint("grey", _("Nothing matches."))]

    def _preview(self, columns: int) -> list[str]:
        if not (self.current and self.current.preview):
            return []
        rows = paragraphs("grey", self.current.preview.strip(), columns - 4)
        return ["", *(paint("faint", "  ╎ ") + row for row in islice(rows, PREVIEW_ROWS))]

    def _lead(self, choice: Choice, here: bool) -> str:
        box = paint("green", "✓ ") if self._is_ticked(choice) else paint("grey", "☐ ")
        return paint("bold brand", "❯ " if here else "  ") + box * self.question.multiple

    def _hint(self) -> str:
        hints = [_("Enter confirms"), _("Esc cancels")]
        if self.question.multiple:
            hints.insert(0, _("Tab ticks") if self.takes_text else _("Space ticks"))
        if self.filters:
            hints.insert(0, f"{self._index + bool(self.choices):,}/{len(self.choices):,}")
        return " ∙ ".join(hints)

    def _narrow(self) -> None:
        words = self.field.buffer.text.casefold().split()
        every = self.question.choices
        texts = ((c, f"{c.label} {c.description} {c.preview}".casefold()) for c in every)
        self.choices = [choice for choice, text in texts if all(word in text for word in words)]
        self._index = 0
