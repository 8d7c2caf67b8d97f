"""Draws a `Display` as Markdown, or as the diffs that an editor shows natively."""

import re
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.acp.client import Json
from deepcode_sdk import Display
from deepcode_sdk.text import plain_text

_HEADER = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)")
_MARKS = {"completed": "✓", "in_progress": "▸", "blocked": "✗"}


class Hunk(NamedTuple):
    """`old` begins after `start` lines of the old file, and `new` at `line` of the new one."""

    start: int
    line: int
    old: list[str]
    new: list[str]


def escaped(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"[\\`*\[\]<|~&]|(?<![^\W_])_|^[#>]", r"\\\g<0>", text, flags=re.M).replace(
        "\n", "  \n"
    )


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language if language.isalnum() else ''}\n{text.rstrip()}\n{fence}"


def markdown(display: Display) -> str:
    match display.kind:
        case "code":
            return fenced(display.text, display.title)
        case "bars":
            return fenced(plain_text(display))
        case "diff":
            body = fenced(display.text, "diff")
        case "markdown":
            body = display.text
        case "text":
            body = fenced(display.text) if "\n" in display.text.strip() else escaped(display.text)
        case "checklist":
            body = "\n".join(f"- {_MARKS.get(s, '○')} {escaped(text)}" for s, text in display.rows)
        case "table":
            width = max(map(len, display.rows), default=0)
            cells = [[escaped(" ".join(cell.split())) for cell in row] for row in display.rows]
            rows = [*cells[:1], ["---"] * width, *cells[1:]] if width else []
            lines = (f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)
            body = "\n".join([*lines, "", escaped(display.text)]).strip()
    return f"**{escaped(display.title)}**\n\n{body}" if display.title else body


def text_content(text: str) -> Json:
    return {"type": "content", "content": {"type": "text", "text": text}}


def hunks(diff: str) -> list[Hunk]:
    """The hunks of one file's unified diff; none if it was cut short."""
    found: list[Hunk] = []
    sides: list[list[str]] = []
    for line in diff.removesuffix("\n").split("\n"):
        if header := _HEADER.match(line):
            found.append(Hunk(int(header[1]) - (header[2] != "0"), int(header[3]), [], []))
        elif line.startswith("\\ No newline"):
            for side in sides:
                side[-1] = side[-1].removesuffix("\n")
        elif line.startswith("\\"):
            return []
        elif found:
            old, new = found[-1].old, found[-1].new
            sides = {"-": [old], "+": [new]}.get(line[:1], [old, new])
            for side in sides:
                side.append(f"{line[1:]}\n")
    return found


def diffs(path: Path, diff: str, before: str | None = None) -> list[Json]:
    """One diff of the whole file if `before` is the text that it changes, or else one a hunk."""
    parts = hunks(diff)
    pairs = [("".join(hunk.old), "".join(hunk.new)) for hunk in parts]
    lines = re.findall(r"[^\n]*\n|[^\n]+", before or "")
    if before and parts and all(lines[h.start : h.start + len(h.old)] == h.old for h in parts):
        for hunk in reversed(parts):
            lines[hunk.start : hunk.start + len(hunk.old)] = hunk.new
        pairs = [(before, "".join(lines))]
    created = diff.startswith("--- /dev/null")
    return [
        {"type": "diff", "path": str(path), "oldText": None if created else old, "newText": new}
        for old, new in pairs
    ]
