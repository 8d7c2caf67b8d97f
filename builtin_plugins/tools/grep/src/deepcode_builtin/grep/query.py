"""What is searched for, and what the two search engines answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

_TOKEN = re.compile(
    r"""\\[xu]\{(?P<code>[0-9a-fA-F]{1,6})\}
      | \\[pPbB]\{[\w =&-]+\}
      | \\(?P<escaped>.)
      | \[:\^?\w+:\]
      | (?P<open>\[\^?\]?)
      | \{\d+(?:,\d*)?\}
      | [{}\]\n]""",
    re.VERBOSE | re.DOTALL,
)


class Query(NamedTuple):
    """With `multiline` a match may span lines, and with `dotall` a dot matches their ends."""

    pattern: str
    ignore_case: bool = False
    multiline: bool = False
    dotall: bool = False
    only_matching: bool = False
    before: int = 0
    after: int = 0


class Line(NamedTuple):
    """A line of a result. `column` is where its first match starts, and `None` for context."""

    number: int
    text: str
    column: int | None


class BadPattern(Exception):
    """An engine cannot compile the pattern."""


class Engine(Protocol):
    async def counts(self, query: Query, exact: bool) -> dict[str, int]:
        """How many lines match, for each file with any. Unless `exact`, 1 will do."""

    async def lines(self, query: Query, names: Sequence[str], most: int) -> dict[str, list[Line]]:
        """The lines of these files. It may stop after `most` matches in each."""


def portable(query: Query) -> Query:
    """The query spelt so that Python and every version of ripgrep read it alike.

    A brace that repeats nothing is literal, and a line break in the pattern may span lines.
    """
    in_class, multiline = False, query.multiline

    def respell(token: re.Match[str]) -> str:
        nonlocal in_class, multiline
        text, escaped = token[0], token["escaped"]
        if token["code"]:
            return f"\\U{token['code']:0>8}"
        if token["open"] or text == "]":
            in_class = text != "]"
        elif text in ("\\n", "\n") and not in_class:
            multiline = True
            return r"(?:\r?\n)"
        elif escaped in ("<", ">") and not in_class:
            return rf"(?:{escaped}|\b)"  # a needless escape, or GNU grep's edge of a word
        elif escaped and escaped in "\"'/<>=!:;,@%`_ ":
            return escaped
        return f"\\{text}" if text in ("{", "}") else text

    pattern = _TOKEN.sub(respell, query.pattern)
    return query._replace(pattern=pattern, multiline=multiline)
