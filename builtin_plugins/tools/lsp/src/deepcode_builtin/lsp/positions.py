"""Turns paths, names and columns into the protocol's URIs and UTF-16 positions, and back."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes, urlsplit

from deepcode_sdk import ToolError
from deepcode_sdk.text import gist

Position = Mapping[str, int]
_NOT_CODE = re.compile(r"""/\*.*|(?:#(?![\w\[])|//).*|"[^"]*"|'[^']*'|^\s*\* .*""")


def path_of(uri: str) -> Path | None:
    """`None` for what is no file, such as a class in an archive."""
    parts = urlsplit(uri)
    return Path(os.fsdecode(unquote_to_bytes(parts.path))) if parts.scheme == "file" else None


def position(lines: Sequence[str], row: int, column: int) -> Position:
    return {"line": row, "character": len(lines[row][:column].encode("utf-16-le")) // 2}


def column_of(text: str, units: int) -> int:
    return len(text.encode("utf-16-le")[: 2 * units].decode("utf-16-le", "ignore"))


def parts_of(symbol: str) -> list[str]:
    """`Cart` and `total` from `Cart.total()`, `def Cart::total` or Go's `(*Cart).total`."""
    symbol = re.sub(r"^\(\*?(\w+)[^)]*\)", r"\1", symbol.strip(" `")).partition("(")[0]
    symbol = re.sub(r"<.*>", "", symbol)
    return [part for part in re.split(r"\.|::|->", (symbol.split() or [""])[-1]) if part]


def flattened(symbols: Any, owners: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each symbol of an outline, flat or nested, with the names of those that it is in."""
    for symbol in sorted(symbols or (), key=lambda each: range_of(each)["start"]["line"]):
        inside = (symbol["containerName"],) if symbol.get("containerName") else owners
        yield inside, symbol
        yield from flattened(symbol.get("children"), (*inside, symbol["name"]))


def range_of(symbol: Any) -> Any:
    return symbol.get("range") or symbol["location"]["range"]


def defined(lines: Sequence[str], outline: Any, symbol: str) -> list[Position]:
    """Where a file's outline has the symbol, outermost first."""
    wanted, found = parts_of(symbol), []
    for owners, each in sorted(flattened(outline), key=lambda pair: len(pair[0])):
        parts = [part for name in (*owners, each["name"]) for part in parts_of(name)]
        if parts[-len(wanted) :] == wanted:
            rows = range(range_of(each)["start"]["line"], len(lines))
            exact = each.get("selectionRange", {}).get("start")
            found.append(exact or _search(lines, rows, wanted))
    return [each for each in found if each]


def named(lines: Sequence[str], symbol: str, line: int, character: int) -> Position:
    """The use of a name that is nearest to a line, since a model's count may be a little off."""
    rows = sorted(range(len(lines)), key=lambda row: abs(row + 1 - line))
    parts = parts_of(symbol)
    if character > 0 and 0 < line <= len(lines):  # the line may have the name twice
        start = lines[line - 1].find(parts[-1], max(0, character - len(parts[-1])))
        if 0 <= start < character:
            return position(lines, line - 1, start)
    if found := _search(lines, rows, parts) or _search(lines, rows, parts[-1:]):
        return found
    raise ToolError(f"{symbol} is not in this file. Give a file that has it: see workspaceSymbol.")


def pointed(lines: Sequence[str], line: int, character: int) -> Position:
    """The name at a column or, if none is there, the next one."""
    if not 0 < line <= len(lines):
        raise ToolError(f"There is no line {line}: lines count from 1 to {len(lines)}.")
    for word in re.finditer(r"[\w$]+", lines[line - 1]):
        if word.end() >= character:
            return position(lines, line - 1, word.start())
    text = gist(lines[line - 1], 200)
    raise ToolError(f"Line {line} has no name from column {character} on: {text!r}. Give symbol.")


def _search(lines: Sequence[str], rows: Sequence[int], parts: Sequence[str]) -> Position | None:
    """Comments and strings count last: they may hold code, as a template does."""
    owners = "".join(rf"{re.escape(part)}(?:\.|::|->)" for part in parts[-2:-1])
    pattern = re.compile(rf"(?<![\w$]){owners}({re.escape(parts[-1])})(?![\w$])")
    having = [row for row in rows if parts[-1] in lines[row]]
    for only_code in True, False:
        for row in having:
            text = _NOT_CODE.sub(lambda m: " " * len(m[0]), lines[row]) if only_code else lines[row]
            if found := pattern.search(text):
                return position(lines, row, found.start(1))
    return None
