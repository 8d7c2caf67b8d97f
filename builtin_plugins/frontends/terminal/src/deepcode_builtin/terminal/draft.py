"""The text being typed: its chips for pastes and pictures, and its rows on the screen."""

import re

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from wcwidth import grapheme_boundary_before, iter_graphemes, width

from deepcode_builtin.terminal.ink import literal, paint
from deepcode_builtin.terminal.screen import Frame
from deepcode_sdk import Image
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import clean

_ = translator(__file__)

FOLD_LINES, FOLD_CHARACTERS, KEPT_CHIPS = 8, 1_000, 200
_CHIP = re.compile(r"\[[^\[\]\n#]{1,20} #\d+[^\[\]\n]{0,30}\]")
_NEAR = 64


class Field:
    """Text that is edited by grapheme. prompt-toolkit's Emacs and Vim keys work on its `buffer`."""

    def __init__(self, text: str = "", secret: bool = False) -> None:
        self.buffer = Buffer(document=Document(text))
        self._secret = secret

    def replace(self, text: str) -> None:
        self.buffer.document = Document(text)

    def insert(self, text: str) -> None:
        self.buffer.insert_text(clean(text).replace("\r\n", "\n").replace("\r", "\n"))

    def unit_before(self) -> int:
        """How many characters one Backspace takes."""
        near = self.buffer.document.text_before_cursor[-_NEAR:]
        return len(near) - grapheme_boundary_before(near, len(near))

    def unit_after(self) -> int:
        return len(next(iter_graphemes(self.buffer.document.text_after_cursor[:_NEAR]), ""))

    def frame(self, lead: str, columns: int, height: int, placeholder: str = "") -> Frame:
        """At most `height` rows around the caret."""
        text, caret = self.buffer.text, self.buffer.cursor_position
        indent = width(lead)
        room = max(columns - indent - 1, 2)
        # Only the text near the caret is measured. A fixed grid keeps the rows from shifting.
        reach = room * height
        start = max(text.rfind("\n", 0, max(caret - reach, 0)) + 1, (caret // reach - 1) * reach)
        end = caret + reach
        styles = self._styles(start, end)
        rows, used, place, position = [""], 0, (0, 0), start
        for unit in iter_graphemes(text[start:end] + "\n"):
            shown = "" if "\n" in unit else "*" if self._secret else literal(unit)
            if used + (cells := width(shown)) > room:
                rows.append("")
                used = 0
            if position <= caret:
                place = len(rows) - 1, used
            rows[-1] += paint(styles.get(position, ""), shown.replace("\n", ""))
            used, position = used + cells, position + len(unit)
            if "\n" in unit:
                rows.append("")
                used = 0
        rows = rows[:-1] if text else [paint("grey", placeholder)]
        top = max(min(place[0] - height // 2, len(rows) - height), 0)
        rows = [" " * indent + row for row in rows[top : top + height]]
        rows[0] = lead + rows[0][indent:]
        return Frame(rows, place[0] - top, indent + place[1])

    def _styles(self, start: int, end: int) -> dict[int, str]:
        ranges = self.buffer.document.selection_ranges()
        return {i: "reverse" for a, b in ranges for i in range(max(a, start), min(b, end))}


class Draft(Field):
    """The next message. Chips outlast it, so that one which is taken back has them still."""

    def __init__(self) -> None:
        super().__init__()
        self._chips: dict[str, str | Image] = {}
        self._count = 0

    @property
    def text(self) -> str:
        """With each paste in place of its chip."""

        def opened(chip: re.Match[str]) -> str:
            return content if isinstance(content := self._chips.get(chip[0]), str) else chip[0]

        return _CHIP.sub(opened, self.buffer.text)

    @property
    def images(self) -> tuple[Image, ...]:
        found = map(self._chips.get, dict.fromkeys(_CHIP.findall(self.text)))
        return tuple(image for image in found if isinstance(image, Image))

    def paste(self, text: str) -> None:
        text = clean(text).replace("\r\n", "\n").replace("\r", "\n")
        lines = text.rstrip("\n").count("\n") + 1
        if lines > FOLD_LINES:
            self._add_chip(_("[Paste #{n}, {size:,} lines]"), text, lines)
        elif len(text) > FOLD_CHARACTERS:
            self._add_chip(_("[Paste #{n}, {size:,} characters]"), text, len(text))
        else:
            self.insert(text)

    def attach(self, image: Image) -> None:
        self._add_chip("[Image #{n}]", image)  # the model reads this one
        self.insert(" ")

    def on_paste(self) -> bool:
        """Whether the caret follows the chip of a paste."""
        return isinstance(self._chips.get(self._chip_before()), str)

    def open_chip(self) -> None:
        chip = self._chip_before()
        self.buffer.delete_before_cursor(len(chip))
        self.insert(str(self._chips[chip]))

    def unit_before(self) -> int:
        return len(self._chip_before()) or super().unit_before()

    def unit_after(self) -> int:
        chip = _CHIP.match(self.buffer.text, self.buffer.cursor_position)
        return len(chip[0]) if chip and chip[0] in self._chips else super().unit_after()

    def _chip_before(self) -> str:
        near = self.buffer.document.text_before_cursor[-_NEAR:]
        return chip if (chip := near[near.rfind("[") :]) in self._chips else ""

    def _add_chip(self, label: str, content: str | Image, size: int = 0) -> None:
        self._count += 1
        self._chips[chip := label.format(n=self._count, size=size)] = content
        unused = (name for name in list(self._chips)[:-KEPT_CHIPS] if name not in self.buffer.text)
        for name in unused:
            del self._chips[name]
        self.insert(chip)

    def _styles(self, start: int, end: int) -> dict[int, str]:
        chips = (c for c in _CHIP.finditer(self.buffer.text, start, end) if c[0] in self._chips)
        marked = {index: "accent" for chip in chips for index in range(*chip.span())}
        return marked | super()._styles(start, end)
