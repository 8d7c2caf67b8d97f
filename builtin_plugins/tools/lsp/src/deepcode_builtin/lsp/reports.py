"""Writes what a server answers as short lines, leaving out the files that the model may not see."""

import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.lsp.positions import column_of, flattened, path_of, range_of
from deepcode_sdk import Context, ToolError
from deepcode_sdk.files import Files, visible
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.text import gist
from deepcode_sdk.worktrees import workspace

ERROR, WARNING = 1, 2
MAX_LINE_CHARS = 160
MAX_MESSAGE_CHARS = 500
_KINDS = (
    "symbol file module namespace package class method property field constructor enum interface"
    " function variable constant string number boolean array object key null member struct event"
    " operator type"
)
_ROUTINES = ("method", "constructor", "function")


class Place(NamedTuple):
    """`row` counts from 0. `label` says what is there, if the line alone does not."""

    uri: str
    row: int
    label: str = ""


def place(location: Any, label: str = "") -> Place:
    """From a location, a link, or an item of a call hierarchy."""
    spans = (location.get(key) for key in ("targetSelectionRange", "selectionRange", "range"))
    span = next(filter(None, spans), None)
    uri = location.get("targetUri") or location["uri"]
    return Place(uri, span["start"]["line"] if span else 0, label)


def kind(symbol: Any) -> str:
    return dict(enumerate(_KINDS.split())).get(symbol["kind"], "symbol")


def severity(item: Any) -> int:
    return int(item.get("severity") or ERROR)


def outline(symbols: Any) -> list[str]:
    """Without the variables of functions."""
    rows, routine_ends = [], -1
    for owners, each in flattened(symbols):
        start, end = range_of(each)["start"], range_of(each)["end"]
        first, last = start["line"] + 1, end["line"] + bool(end["character"])
        if kind(each) in _ROUTINES:
            routine_ends = max(routine_ends, last)
        elif owners and first <= routine_ends and kind(each) != "class":
            continue
        span = f"{first}-{last}" if last > first else first
        text = gist(f"{kind(each)} {each['name']} {each.get('detail') or ''}", MAX_LINE_CHARS)
        rows.append(f"{span} {'  ' * len(owners)}{text}")
    return rows


def hover_text(contents: Any) -> str:
    if isinstance(contents, list):
        return "\n".join(map(hover_text, contents)).strip()
    return str(contents["value"] if isinstance(contents, dict) else contents or "").strip()


class Reporter:
    """A file outside the working folders is named but not quoted: reading it needs approval."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._files, rules = ctx, ctx.get(Files), ctx.find(Permissions)
        self._folders = {workspace(ctx), *(rules.folders() if rules else ())}
        self._lines = cache(self._read)
        self.shown = cache(self._shown)

    def row(self, found: Place) -> str:
        if (path := path_of(found.uri)) is None:
            return f"{gist(found.uri, MAX_LINE_CHARS)}:{found.row + 1} {found.label}".rstrip()
        text = gist(self._line(path, found.row), MAX_LINE_CHARS)
        where = f"{self._files.label(path)}:{found.row + 1} {found.label}".rstrip()
        return f"{where}: {text}" if text else where

    def diagnostic(self, path: Path, item: Any) -> str:
        start = item["range"]["start"]
        column = column_of(self._line(path, start["line"]), start["character"])
        level = "error" if severity(item) == ERROR else "warning"
        code = f" [{item['code']}]" if item.get("code") else ""
        where = f"{self._files.label(path)}:{start['line'] + 1}:{column + 1}"
        return f"{where} {level}: {gist(item['message'], MAX_MESSAGE_CHARS)}{code}"

    def _shown(self, uri: str) -> bool:
        return (path := path_of(uri)) is None or any(visible(self._ctx, path.parent, [path.name]))

    def _line(self, path: Path, row: int) -> str:
        return "".join(self._lines(path)[row : row + 1])

    def _read(self, path: Path) -> list[str]:
        try:
            inside = self._folders.intersection(Path(os.path.realpath(path)).parents)
            return self._files.read(path).text.split("\n") if inside else []
        except ToolError:
            return []
