"""Small helpers for the text that goes to the model or the user."""

import os
import unicodedata
from itertools import zip_longest
from pathlib import Path

from deepcode_kernel.plain import clean
from deepcode_kernel.values import Display

__all__ = [
    "clean",
    "estimate_tokens",
    "gist",
    "new_uuid",
    "plain_text",
    "printable",
    "prompt_file",
    "reminder",
    "short_path",
    "shortened",
]

_CONTROLS = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n"}
_CONTROLS |= dict.fromkeys([*range(0x7F, 0xA0), *range(0x202A, 0x202F)], 0xFFFD)
_CONTROLS |= dict.fromkeys(range(0x2066, 0x206A), 0xFFFD)


def prompt_file(module_file: str, name: str) -> str:
    """A prompt kept beside a module: `prompt_file(__file__, "system.md")`."""
    return Path(module_file).with_name(name).read_text(encoding="utf-8").strip()


def reminder(text: str) -> str:
    """Mark text in a user message as DeepCode's own."""
    return f"<system-reminder>\n{text.strip()}\n</system-reminder>"


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or reorder its line: such codes become symbols."""
    return clean(text).replace("\r\n", "\n").translate(_CONTROLS)


def plain_text(display: Display) -> str:
    """A display for a place that can draw nothing, with its rows in columns."""

    def width(cell: str) -> int:
        return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in cell)

    rows = display.rows
    if display.kind == "bars":
        rows = tuple((label, f"{float(share):.0%}", note) for label, share, note in rows)
    widths = [max(map(width, column)) for column in zip_longest(*rows, fillvalue="")]
    padded = ([c + " " * (w - width(c)) for c, w in zip(row, widths, strict=False)] for row in rows)
    title = "" if display.kind == "code" else display.title
    return "\n".join(filter(None, [title, *("  ".join(r).rstrip() for r in padded), display.text]))


def short_path(path: Path | str, project: Path | None = None) -> str:
    """A path, or text that begins with one, with the project left out or the home folder as `~`."""
    text, home = str(path), str(Path.home())
    if project and f"{text}/".startswith(f"{project}/"):
        return text[len(str(project)) + 1 :] or "."
    return "~" + text.removeprefix(home) if f"{text}/".startswith(f"{home}/") else text


def shortened(text: str, limit: int) -> str:
    """The start of a text, in at most `limit` characters."""
    return text if len(text) <= limit else f"{text[: limit - 1].rstrip()}…"


def gist(text: str, limit: int) -> str:
    """The start of a text on one line, in at most `limit` characters."""
    return shortened(" ".join(text.split(None, limit)[:limit])[: limit + 1], limit)


def estimate_tokens(text: str) -> int:
    """By DeepSeek's rule of thumb: 0.3 tokens for an ASCII character, 0.6 for a Chinese one."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 2
    return round(0.3 * (len(text) + wide))


def new_uuid() -> str:
    """A version 4 UUID. Importing the `uuid` module would add 3 ms to each start."""
    digits = os.urandom(16).hex()
    variant = "89ab"[int(digits[16], 16) % 4]
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:]}"
