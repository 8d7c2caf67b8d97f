"""Colours, measures and wraps rows: strings with no control code but those for colour.

Outside text enters a row through `literal`, which `ink` applies by itself.
"""

import os
import re
from collections.abc import Iterator
from typing import Literal

import wcwidth
from wcwidth import width

from deepcode_sdk.text import printable

MARGIN = "  "
COLOUR_CODE = re.compile(r"\x1b\[[0-9;:]*m")
_UNSPACED = re.compile("[^\0-\u2e7f]")
# The library's time grows with the square of a word's length.
_WRAP_PIECE = 2_000
# Each colour is given in RGB, and as the best of the 256 for terminals that have no more.
_ANY = {"brand": ("4d6bfe", 69), "accent": ("5b7cfe", 69), "grey": ("808080", 244)}
_DARK = {"accent": ("93a6ff", 111), "grey": ("8b909c", 246), "faint": ("4a4e5a", 239)}
_LIGHT = {"accent": ("3450d8", 26), "grey": ("6a6f7a", 242), "faint": ("c4c8d0", 251)}
_DARK |= {"on-own": ("2a2e3d", 236), "on-added": ("16351f", 22), "on-removed": ("451c20", 52)}
_LIGHT |= {"on-own": ("e9ecf8", 254), "on-added": ("dcf7e1", 194), "on-removed": ("fde3e3", 224)}
_DARK["on-code"], _LIGHT["on-code"] = ("1f222c", 235), ("f4f5f8", 255)
_LIGHT |= {"yellow": ("946200", 130), "green": ("1a7f37", 28), "cyan": ("0b7285", 30)}
_ATTRIBUTES = {"bold": (1, 22), "italic": (3, 23), "underline": (4, 24), "reverse": (7, 27)}
_ATTRIBUTES |= {"strike": (9, 29)}
_BASIC = {"red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
_codes: dict[str, tuple[object, int]] = {}


def use_theme(theme: str) -> None:
    """Choose the colours for a `dark` or `light` background. Any other has those that suit both."""
    _codes.clear()
    _codes.update(_ATTRIBUTES, grey=(2, 22), faint=(2, 22))
    if not coloured():
        return
    _codes.update({name: (code, 39) for name, code in _BASIC.items()})
    exact = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    colours = _ANY | {"faint": _ANY["grey"], "orange": ("e8730c", 208)}
    for name, (rgb, index) in (colours | {"dark": _DARK, "light": _LIGHT}.get(theme, {})).items():
        layer = 48 if name.startswith("on-") else 38
        value = "2;{};{};{}".format(*bytes.fromhex(rgb)) if exact else f"5;{index}"
        _codes[name] = f"{layer};{value}", layer + 1


def coloured() -> bool:
    return not os.environ.get("NO_COLOR")


def has(style: str) -> bool:
    """Whether a style shows. Backgrounds do only when the terminal's own is known."""
    return style in _codes


def literal(text: str) -> str:
    """Outside text as it may be drawn: control codes become symbols, and tabs spaces."""
    return printable(text).expandtabs(4).replace("\u2028", "\n").replace("\u2029", "\n")


def ink(styles: str, text: str) -> str:
    """Outside text on one row, in styles such as `bold brand`."""
    return paint(styles, literal(text).replace("\n", " "))


def paint(styles: str, row: str) -> str:
    """Style what is a row already."""
    for name in styles.split():
        if row and (pair := _codes.get(name)):
            row = f"\x1b[{pair[0]}m{row}\x1b[{pair[1]}m"
    return row


def band(background: str, row: str, columns: int) -> str:
    """A row on a background that reaches the right edge. Spaces would wrap in a narrower window."""
    rest = "\x1b[K" if has(background) and (not row or width(row) % columns) else ""
    return paint(background, row + rest)


def pad(row: str, columns: int) -> str:
    return row + " " * (columns - width(row))


def clip(row: str, columns: int) -> str:
    if width(row) <= columns:
        return row
    return wcwidth.clip(row, 0, max(columns - 1, 0)) + "…"


def wrap(row: str, columns: int, first: str = "", rest: str | None = None) -> Iterator[str]:
    """Break a row between words. `first` leads the first part, and `rest` the others."""
    rest = " " * width(first) if rest is None else rest
    room = max(columns - width(first), 2)
    if (length := width(row)) <= room:
        yield first + row
        return
    for piece in [row] if length <= _WRAP_PIECE else cut(row, _WRAP_PIECE // room * room or room):
        # Unicode's rules would break a path at each slash, but Chinese has no spaces to break at.
        rules: Literal["ascii", "unicode"] = "unicode" if _UNSPACED.search(piece) else "ascii"
        for part in wcwidth.wrap(piece, room, line_break=rules, break_on_hyphens=False):
            yield first + part
            first = rest


def cut(row: str, columns: int) -> Iterator[str]:
    """Break a row at the edge, keeping every character and its style."""
    if width(row) <= columns:
        yield row
        return
    part, used = "", 0
    for text, is_code in wcwidth.iter_sequences(row):
        for unit in [text] if is_code else wcwidth.iter_graphemes(text):
            if used + (cells := width(unit)) > columns and used:
                done, part = wcwidth.propagate_sgr([part, "\0"])
                yield done
                part, used = part.partition("\0")[0], 0
            part, used = part + unit, used + cells
    yield part + ("\x1b[0m" if "\x1b" in part else "")


def paragraphs(styles: str, text: str, columns: int, first: str = "") -> Iterator[str]:
    """Outside text of any number of lines, wrapped and indented under `first`."""
    for line in literal(text).split("\n"):
        indent = " " * min(len(line) - len(body := line.lstrip(" ")), columns // 2)
        yield from wrap(paint(styles, body), columns, first + indent)
        first = " " * width(first)


def joined(*parts: str) -> str:
    return paint("faint", " ∙ ").join(filter(None, parts))
