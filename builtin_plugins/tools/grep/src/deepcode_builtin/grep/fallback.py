"""Searches without ripgrep, and gives the same answers."""

import asyncio
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import regex

from deepcode_builtin.grep.query import BadPattern, Line, Query
from deepcode_sdk import ToolError
from deepcode_sdk.files import BinaryFile, Files, gathered

MATCH_SECONDS = 5  # for one attempt: this engine backtracks, where ripgrep's does not
_Match = tuple[int, int, str]  # a line's index, a column, and the part of the match on that line


class Fallback:
    """Searches `only` that file of a folder, or else those whose names are `wanted`."""

    def __init__(
        self, files: Files, folder: Path, only: str, wanted: Callable[[str], bool]
    ) -> None:
        self._files, self._folder, self._only, self._wanted = files, folder, only, wanted

    async def counts(self, query: Query, exact: bool) -> dict[str, int]:
        pattern = await asyncio.to_thread(compiled, query)

        def count(name: str) -> tuple[str, int]:
            if not self._only and (not self._wanted(name) or (self._folder / name).is_symlink()):
                return name, 0
            text = self._text(name)
            if query.multiline:
                hits: Iterator[object] = _found(pattern, text)
            else:
                hits = _matches(pattern, query._replace(only_matching=False), text)
            return name, sum(1 for _ in islice(hits, None if exact else 1))

        names = [self._only] if self._only else self._files.walk(self._folder)
        return {name: number for name, number in await gathered(map(count, names)) if number}

    async def lines(self, query: Query, names: Sequence[str], most: int) -> dict[str, list[Line]]:
        pattern = compiled(query)

        def lines(name: str) -> tuple[str, list[Line]]:
            text = self._text(name)
            matches = list(islice(_matches(pattern, query, text), most))
            if query.only_matching:
                return name, [Line(index + 1, part, 0) for index, _, part in matches]
            every = text.removesuffix("\n").split("\n")
            columns = {index: column for index, column, _ in reversed(matches)}
            shown: list[int] = []
            for index in sorted(columns):
                first = max(index - query.before, shown[-1] + 1 if shown else 0)
                shown += range(first, min(len(every), index + query.after + 1))
            return name, [Line(index + 1, every[index], columns.get(index)) for index in shown]

        return dict(await gathered(map(lines, names)))

    def _text(self, name: str) -> str:
        try:
            text = self._files.read(self._folder / name).text
        except BinaryFile as binary:
            return binary.data.decode(errors="replace") if self._only else ""
        except ToolError:
            if self._only:
                raise
            return ""
        return text if self._only or "\0" not in text else ""


def compiled(query: Query) -> regex.Pattern[str]:
    flags = regex.MULTILINE | (regex.IGNORECASE * query.ignore_case) | (regex.DOTALL * query.dotall)
    try:
        return regex.compile(query.pattern, flags)
    except (regex.error, RecursionError) as error:
        raise BadPattern(str(error)) from None


def _matches(pattern: regex.Pattern[str], query: Query, text: str) -> Iterator[_Match]:
    if query.multiline:
        index = counted = 0
        for found in _found(pattern, text):
            index, counted = index + text.count("\n", counted, found.start()), found.start()
            column = found.start() - text.rfind("\n", 0, found.start()) - 1
            for more, part in enumerate(found[0].removesuffix("\n").split("\n")):
                yield index + more, 0 if more else column, part
        return
    # One look at the whole file rules most files out, unless the pattern can see past a line's end.
    sees_past = re.search(r"\\[AzZ]|\(\?[^:i]|\[\^|[*+?]\+", query.pattern)
    if not text or not (sees_past or next(_found(pattern, text), None)):
        return
    for index, line in enumerate(text.removesuffix("\n").split("\n")):
        for found in islice(_found(pattern, line, line=True), None if query.only_matching else 1):
            yield index, found.start(), found[0]


def _found(
    pattern: regex.Pattern[str], text: str, line: bool = False
) -> Iterator[regex.Match[str]]:
    try:
        for found in pattern.finditer(text, concurrent=not line, timeout=MATCH_SECONDS):
            if line or found.start() < len(text) or text[-1:] not in ("", "\n"):
                yield found  # what follows the last line break is no line
    except TimeoutError:
        raise ToolError("The pattern backtracks too much. Write a simpler one.") from None
