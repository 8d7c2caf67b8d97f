"""The text being typed: its chips for pastes and pictures, and its rows on the screen."""

import re
from typing import NamedTuple

from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from wcwidth import grapheme_boundary_before, iter_graphemes, width

from deepcode_builtin.terminal.ink import ink, paint
from deepcode_builtin.terminal.screen import Frame
from deepcode_sdk import Image
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import clean

_ = translator(__file__)

FOLD_LINES, FOLD_CHARACTERS, KEPT_CHIPS = 8, 1_000, 200
_CHIP = re.compile(r"\[[^\[\]\n#]{1,20} #\d+[^\[\]\n]{0,30}\]")
_IMAGE_CHIP = re.compile(r"\[Image #\d{1,9}\]")
_NEAR = 64


class _Cell(NamedTuple):
    position: int
    column: int
    shown: str


class Field:
    """Text that is edited by grapheme. prompt-toolkit's Emacs and Vim keys work on its `buffer`."""

    def __init__(self, text: str = "", secret: bool = False) -> None:
        self.buffer = Buffer(document=Document(text))
        self._secret, self._room = secret, 80

    def replace(self, text: str) -> None:
        self.buffer.document = Document(_typeable(text))

    def insert(self, text: str) -> None:
        self.buffer.insert_text(_typeable(text))

    def unit_before(self) -> int:
        """How many characters one Backspace takes."""
        near = self.buffer.document.text_before_cursor[-_NEAR:]
        return len(near) - grapheme_boundary_before(near, len(near))

    def unit_after(self) -> int:
        return len(next(iter_graphemes(self.buffer.document.text_after_cursor[:_NEAR]), ""))

    def move_row(self, step: int) -> bool:
        """Move the caret up or down a row as it is drawn, if there is one."""
        rows, row, column = self._wrapped(2)
        if not 0 <= row + step < len(rows):
            return False
        places = (cell.position for cell in rows[row + step] if cell.column <= column)
        self.buffer.cursor_position = max(places)
        return True

    def frame(self, lead: str, columns: int, height: int, placeholder: str = "") -> Frame:
        """At most `height` rows around the caret."""
        indent = width(lead)
        self._room = max(columns - indent - 1, 2)
        rows, row, column = self._wrapped(height)
        top = max(min(row - height // 2, len(rows) - height), 0)
        rows = rows[top : top + height]
        styles = self._styles(rows[0][0].position, rows[-1][-1].position + 1)
        texts = ["".join(paint(styles.get(c.position, ""), c.shown) for c in r) for r in rows]
        first, *rest = texts if self.buffer.text else [paint("grey", placeholder)]
        return Frame([lead + first, *(" " * indent + t for t in rest)], row - top, indent + column)

    def _wrapped(self, height: int) -> tuple[list[list[_Cell]], int, int]:
        """The rows within `height` of the caret, and the caret's row and column in them."""
        text, caret, reach = self.buffer.text, self.buffer.cursor_position, self._room * height
        # In a very long line, starting on a fixed grid keeps the rows from shifting at each key.
        position = max(text.rfind("\n", 0, max(caret - reach, 0)) + 1, (caret // reach - 2) * reach)
        rows: list[list[_Cell]] = []
        used, place, broken = 0, (0, 0), True
        for unit in iter_graphemes(text[position : caret + reach] + "\n"):
            shown = "" if "\n" in unit else "*" if self._secret else ink("", unit)
            if broken or used + width(shown) > self._room:
                rows.append([])
                used = 0
            if position <= caret:
                place = len(rows) - 1, used
            rows[-1].append(_Cell(position, used, shown))
            used, position, broken = used + width(shown), position + len(unit), "\n" in unit
        return rows, *place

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
        text = _typeable(text)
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

    def restore(self, text: str, images: tuple[Image, ...]) -> None:
        """Go back to a message that was sent, perhaps in an earlier run."""
        self.replace(text)
        chips = list(dict.fromkeys(_IMAGE_CHIP.findall(text)))
        self._chips.update(zip(chips, images, strict=False))
        self._count = max([self._count, *(int(chip.partition("#")[2][:-1]) for chip in chips)])
        for image in images[len(chips) :]:
            self.attach(image)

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


def _typeable(text: str) -> str:
    return clean(text).replace("\r\n", "\n").replace("\r", "\n")
