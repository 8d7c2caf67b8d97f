"""Cuts code into lines of `(colour, text)` pieces."""

from functools import lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token
from pygments.util import ClassNotFound

# Beyond these, code is shown without colours: some lexers are quadratic on minified files.
MAX_CHARACTERS, MAX_LINE = 200_000, 2_000

Line = list[tuple[str, str]]

_COLOURS = (
    (Token.Comment, "comment"),
    (Token.Keyword.Constant, "number"),
    (Token.Keyword.Type, "type"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Name.Function, "function"),
    (Token.Name.Decorator, "function"),
    (Token.Name.Attribute, "function"),
    (Token.Name.Class, "type"),
    (Token.Name.Builtin, "type"),
    (Token.Name.Exception, "type"),
    (Token.Name.Tag, "keyword"),
    (Token.Generic.Inserted, "added"),
    (Token.Generic.Deleted, "removed"),
    (Token.Generic.Heading, "function"),
    (Token.Generic.Subheading, "function"),
    (Token.Generic.Prompt, "comment"),
)


def highlight(text: str, language: str) -> list[Line]:
    """`language` is a name or a file's path. The pieces always add up to the text."""
    rows = text.split("\n")
    plain = [[("", row)] if row else [] for row in rows]
    if len(text) > MAX_CHARACTERS or max(map(len, rows)) > MAX_LINE:
        return plain
    if not (lexer := _lexer(language[-200:])):
        return plain
    lines: list[Line] = [[]]
    for _offset, kind, value in lexer.get_tokens_unprocessed(text + "\n"):
        colour = next((name for family, name in _COLOURS if kind[: len(family)] == family), "")
        for number, piece in enumerate(value.split("\n")):
            if number:
                lines.append([])
            line = lines[-1]
            if piece and line and line[-1][0] == colour:
                line[-1] = (colour, line[-1][1] + piece)
            elif piece:
                line.append((colour, piece))
    same = ["".join(piece for _colour, piece in line) for line in lines[:-1]] == rows
    return lines[:-1] if same else plain


@lru_cache(256)
def _lexer(language: str) -> Lexer | None:
    try:
        if "." in language or "/" in language:
            return get_lexer_for_filename(language)
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None
