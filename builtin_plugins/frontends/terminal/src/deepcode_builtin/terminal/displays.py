"""Draws each kind of `Display`."""

import re
from collections.abc import Iterator
from os.path import basename

from wcwidth import width

from deepcode_builtin.terminal import markdown
from deepcode_builtin.terminal.highlight import Highlighter
from deepcode_builtin.terminal.ink import (
    MARGIN,
    band,
    cut,
    has,
    ink,
    literal,
    pad,
    paint,
    paragraphs,
    wrap,
)
from deepcode_builtin.terminal.tables import table
from deepcode_sdk import Display

_BAR = 20
_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FILE = re.compile(r"^--- .*\n\+\+\+ .*\n@@ ", re.MULTILINE)
_HEADERS = ("--- ", "+++ ", "diff ", "index ")
_SIGNS = {"+": ("green", "on-added"), "-": ("red", "on-removed")}
_BOXES = {"completed": ("✓", "green", "grey"), "in_progress": ("▸", "brand", "bold")}


def draw(display: Display, columns: int, titled: bool = True) -> Iterator[str]:
    if titled and display.title and display.kind != "code":
        yield from paragraphs("bold", display.title, columns, MARGIN)
    room, text = columns - len(MARGIN), display.text.rstrip("\n")
    match display.kind:
        case "markdown":
            yield from markdown.document(text, columns)
            return
        case "code":
            lines = map(Highlighter(display.title).line, literal(text).split("\n"))
            yield from (MARGIN + row for line in lines for row in cut(line, room))
            return
        case "diff":
            yield from (
                MARGIN + row for row in _diff(text, room, display.title if titled else None)
            )
            return
        case "table":
            cells = [[ink("", cell) for cell in row] for row in display.rows]
            yield from (MARGIN + row for row in table(cells, room))
        case "checklist":
            for status, *words in display.rows:
                box, colour, style = _BOXES.get(status, ("☐", "grey", ""))
                yield from wrap(ink(style, " ".join(words)), columns, f"  {paint(colour, box)} ")
        case "bars":
            yield from _bars(display.rows, columns)
    if text:
        yield from [""] * bool(display.rows)
        yield from paragraphs("", text, columns, MARGIN)


def _bars(rows: tuple[tuple[str, ...], ...], columns: int) -> Iterator[str]:
    widest = max((width(literal(row[0])) for row in rows), default=0)
    cells = max(min(_BAR, columns - widest - 24), 4)
    for label, share, note in rows:
        filled = min(max(round(float(share) * cells), float(share) > 0), cells)
        bar = paint("brand", "▰" * filled) + paint("faint", "▱" * (cells - filled))
        lead = f"{MARGIN}{pad(ink('', label), widest)}  {bar} {float(share):4.0%}  "
        yield from wrap(lead + ink("grey", note), columns)


def _diff(text: str, columns: int, title: str | None) -> Iterator[str]:
    """Each file is named, unless the only one is named above: by `title`, or else by its call."""
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    ends = (int(h[n]) + int(h[n + 1] or 1) for h in _HUNK.finditer(text) for n in (1, 3))
    digits = len(str(max(ends, default=1) - 1))
    several = len(_FILE.findall(text)) > 1
    old = new = old_end = new_end = 0
    name, code, started = "", Highlighter(""), False
    for line in lines:
        inside = old < old_end or new < new_end
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[3])
            old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
            yield from [paint("faint", "⋮".rjust(digits))] * started
            code, started = Highlighter(name.rpartition(".")[2]), True
        elif inside and not line.startswith("\\"):
            sign = line[:1] or " "
            yield from _change(f"{old if sign == '-' else new:{digits}}", line, code, columns)
            old, new = old + (sign != "+"), new + (sign != "-")
        elif not line.startswith(_HEADERS):
            yield from paragraphs(_SIGNS.get(line[:1], ("grey",))[0], line, columns)
        elif line.startswith(("--- ", "+++ ")):
            path = line[4:].partition("\t")[0]
            name, started = name if path == "/dev/null" else path, False
            named = title is None or basename(title) == basename(name)
            if line[0] == "+" and (several or not named):
                yield from paragraphs("bold", re.sub("^[ab]/", "", name), columns)


def _change(number: str, line: str, code: Highlighter, columns: int) -> Iterator[str]:
    colour, background = _SIGNS.get(line[:1], ("", ""))
    text = literal(line[1:]).replace("\n", " ")
    body = code.line(text) if has(background) or not colour else paint(colour, text)
    lead = ink(colour or "grey", f"{number} {line[:1] or ' '} ")
    for part in cut(body, max(columns - len(number) - 3, 2)):
        yield band(background, lead + part.replace("\x1b[0m", "\x1b[39m"), columns)
        lead = " " * (len(number) + 3)
