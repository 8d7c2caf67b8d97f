"""Colours code a line at a time, with the terminal's own palette."""

from contextlib import suppress
from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, Operator, String, _TokenType
from pygments.util import ClassNotFound

from deepcode_builtin.terminal.ink import coloured, paint

MAX_LINE = 500
_STYLES = {
    Comment: "grey",
    Comment.Preproc: "magenta",
    Keyword: "magenta",
    Keyword.Type: "cyan",
    Operator.Word: "magenta",
    String: "green",
    Number: "yellow",
    Name.Builtin: "cyan",
    Name.Class: "accent",
    Name.Decorator: "yellow",
    Name.Function: "accent",
    Name.Tag: "accent",
    Generic.Deleted: "red",
    Generic.Inserted: "green",
    Generic.Subheading: "cyan",
}
_ALIASES = {"h": "c", "hpp": "cpp", "cc": "cpp", "yml": "yaml", "mjs": "js", "jsonc": "json"}


class Highlighter:
    """`language` is a name or a file's extension. An unknown one is left plain."""

    def __init__(self, language: str) -> None:
        self._lexer = _lexer(language.lower()) if coloured() else None
        self._opener = ""  # the line that began a string or comment which is still open

    def line(self, text: str) -> str:
        """The row for the next line, which must be `literal` already."""
        if self._lexer is None or len(text) > MAX_LINE:
            return text
        source = f"{self._opener}{text}\n"
        # Most lexers know a block comment only by its end.
        closer = "*/" if source.rfind("/*") > source.rfind("*/") else ""
        start, end, row, is_open = len(self._opener), len(source) - 1, "", False
        position = 0
        for _, kind, value in self._lexer.get_tokens_unprocessed(source + closer):
            row += paint(
                _style(kind), source[max(position, start) : min(position + len(value), end)]
            )
            if position <= end < position + len(value):
                is_open = not {String, Comment.Multiline}.isdisjoint(kind.split())
            position += len(value)
        self._opener = (self._opener or source) if is_open else ""
        return row + source[max(position, start) : end]


def _style(kind: _TokenType) -> str:
    return next((_STYLES[parent] for parent in kind.split()[::-1] if parent in _STYLES), "")


@lru_cache(maxsize=64)
def _lexer(language: str) -> Lexer | None:
    with suppress(ClassNotFound):
        lexer: Lexer = find_lexer_class_by_name(_ALIASES.get(language, language))(startinline=True)
        return lexer
    return None
