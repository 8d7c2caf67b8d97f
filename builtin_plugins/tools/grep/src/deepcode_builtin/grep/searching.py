"""Runs a search on the best engine that can, and reports one page of it."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.grep.query import BadPattern, Engine, Line, Query, portable
from deepcode_builtin.grep.ripgrep import Ripgrep
from deepcode_builtin.grep.selection import Selection
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.files import Files, gathered, visible
from deepcode_sdk.i18n import translator

_ = translator(__file__)

TIME_LIMIT_SECONDS = 60
MAX_ROWS = 5_000
MAX_PAGE_CHARS = 30_000
MAX_LINE_CHARS = 500
FILES_AT_ONCE = 500  # on one command line


class Report(NamedTuple):
    mode: str
    numbers: bool
    offset: int
    limit: int


async def search(
    ctx: Context, query: Query, path: str, glob: str, kind: str, report: Report
) -> ToolResult:
    files = ctx.get(Files)
    target = files.resolve(path or ".")
    if not target.is_dir() and not target.is_file():
        files.read(target)  # says what is wrong with it
    folder, only = (target, "") if target.is_dir() else (target.parent, target.name)
    prefix = "" if folder == ctx.cwd else os.path.join(files.label(folder), "")
    wanted = Selection(files, glob, kind, prefix)
    report = report._replace(limit=report.limit if 0 < report.limit < MAX_ROWS else MAX_ROWS)
    try:
        async with asyncio.timeout(TIME_LIMIT_SECONDS):
            exact = report.mode != "files_with_matches"
            engine, query, counts, notes = await _counted(files, folder, only, wanted, query, exact)
            # A file that the call names has passed the gate already.
            names = iter(counts) if only else visible(ctx, folder, filter(wanted, sorted(counts)))
            result = await _rows(engine, query, counts, names, prefix, report)
    except TimeoutError:
        raise ToolError(
            f"The search took over {TIME_LIMIT_SECONDS} seconds. Narrow it with path, glob or type."
        ) from None
    return _page(*result, notes, report)


async def _counted(
    files: Files, folder: Path, only: str, wanted: Selection, asked: Query, exact: bool
) -> tuple[Engine, Query, dict[str, int], list[str]]:
    """Try ripgrep, then Python's richer syntax, and then both with the pattern as plain text."""

    def engines() -> Iterator[Engine]:
        # Not a program that a relative entry in PATH would find in the project.
        if (program := shutil.which("rg")) and os.path.isabs(program):
            yield Ripgrep(program, files, folder, only, wanted.name_globs)
        from deepcode_builtin.grep.fallback import Fallback

        yield Fallback(files, folder, only, wanted)

    notes: list[str] = []
    for pattern in asked.pattern, _literal(asked.pattern):
        query = portable(asked._replace(pattern=pattern))
        for engine in engines():
            try:
                return engine, query, await engine.counts(query, exact), notes
            except BadPattern as error:
                problem = str(error)
        notes = [f"[The pattern is not a valid regex ({problem}), so ( ) [ ] * + ? are literal.]"]
    raise ToolError(f"The pattern is not a valid regex: {problem}.")


def _literal(pattern: str) -> str:
    """Escapes what breaks a pattern such as `open(|close(`, and keeps its alternatives."""
    return re.sub(r"(\\.|\.[*+])|[()\[\]*+?\\]", lambda found: found[1] or f"\\{found[0]}", pattern)


async def _rows(
    engine: Engine,
    query: Query,
    counts: dict[str, int],
    names: Iterator[str],
    prefix: str,
    report: Report,
) -> tuple[list[str], list[str]]:
    """The rows up to one past the page's end, and any totals."""
    needed = report.offset + report.limit + 1
    if report.mode == "files_with_matches":
        return [prefix + name for name in islice(names, needed)], []
    if report.mode == "count":
        every = await gathered(names)
        total = f"[Total: {sum(counts[name] for name in every)} in {len(every)} files.]"
        return [f"{prefix}{name}:{counts[name]}" for name in every[:needed]], [total]
    rows: list[str] = []
    while len(rows) < needed:
        batch, expected = [], len(rows)
        for name in islice(names, FILES_AT_ONCE):
            batch.append(name)
            if (expected := expected + counts[name]) >= needed:
                break
        if not batch:
            break
        found = await engine.lines(query, batch, needed)
        for name in batch:
            last = -1
            for line in found.get(name, [])[:needed]:
                apart = (query.before or query.after) and not query.only_matching
                if apart and rows and line.number != last + 1:
                    rows.append("--")
                rows.append(_row(prefix + name, line, report.numbers))
                last = line.number
    return rows, []


def _row(label: str, line: Line, numbers: bool) -> str:
    text, mark = line.text, "-" if line.column is None else ":"
    if len(text) > MAX_LINE_CHARS:
        start = max(0, min((line.column or 0) - MAX_LINE_CHARS // 3, len(text) - MAX_LINE_CHARS))
        end = start + MAX_LINE_CHARS
        text = f"{text[start:end]} [characters {start + 1}-{end} of {len(text)}; -o shows matches]"
    return f"{label}{mark}{line.number}{mark}{text}" if numbers else f"{label}{mark}{text}"


def _page(rows: list[str], totals: list[str], notes: list[str], report: Report) -> ToolResult:
    page, room = [], MAX_PAGE_CHARS
    for row in rows[report.offset : report.offset + report.limit]:
        if (room := room - len(row) - 1) < 0:
            break
        page.append(row)
    end = report.offset + len(page)
    if more := len(rows) > end:
        notes = [*notes, f"[There is more. Narrow the search, or continue with offset={end}.]"]
    if not rows:
        totals = ["No matches. Binary, ignored and forbidden files are not searched."]
    elif not page:
        totals = [f"There are only {len(rows)} results. Give a smaller offset."]
    count = f"{len(page)}{'+' * more}"
    if report.mode == "content":
        summary = _("lines: {count}").format(count=count)
        data: dict[str, object] = {"content": "\n".join(page), "numLines": len(page)}
    else:
        summary = _("files: {count}").format(count=count)
        listed = {"content": "\n".join(page)} if report.mode == "count" else {"filenames": page}
        data = {"numFiles": len(page), **listed}
    return ToolResult(
        "\n".join([*page, *totals, *notes]),
        summary=summary if rows else _("no matches"),
        data={"mode": report.mode, **data},
    )
