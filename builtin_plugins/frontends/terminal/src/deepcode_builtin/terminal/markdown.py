"""Turns Markdown into rows a line at a time, so that a streaming reply is printed as it comes."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from deepcode_builtin.terminal.highlight import Highlighter
from deepcode_builtin.terminal.ink import MARGIN, band, clip, has, ink, literal, paint, wrap
from deepcode_builtin.terminal.tables import table

TABLE_PAGE = 100
MAX_INLINE = 10_000
_FENCE = re.compile(r"( *)((?:[-*+]|\d{1,9}[.)]) +)?(`{3,}(?=[^`]*$)|~{3,}) *([\w+#-]*)")
_HEADING = re.compile(r" {0,3}(#{1,6}) +(.*)")
_RULE = re.compile(r" *([-*_=])(?: *\1){2,} *")
_LEAD = re.compile(r"((?: *>)*)( *)(?:([-*+]|\d{1,9}[.)]) +(?:\[([ xX])\] +)?)?")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_ALIGNMENT = re.compile(r":?-+:?")
_MARKUP = re.compile(r"[*_`~\[<\\&]")
# CommonMark sees no emphasis in `**注意：**这是`. A stand-in letter beside the mark mends that.
_LETTER = "\ue000"
_CJK_MARK = re.compile(r"(?<=[：。，！？；、）】」》”])(?=\*\*)|(?<=\*\*)(?=[（【「《“])")
_EMPHASIS = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_PARSER = MarkdownIt("zero").enable(
    ["backticks", "emphasis", "strikethrough", "link", "autolink", "escape", "entity"]
)


class Markdown:
    """One document. Only a table is held back, until its columns can be measured."""

    def __init__(self) -> None:
        self._fence = ""
        self._indent = 0
        self._code = Highlighter("")
        self._table: list[str] = []
        self._printed = 0  # rows of that table, in its earlier pages
        self._gap = self._begun = False

    def line(self, text: str, columns: int) -> Iterator[str]:
        """The rows that one more line finishes."""
        for row in self._rows(literal(text).replace("\n", " ").rstrip(), columns):
            if self._gap and self._begun:
                yield ""
            self._gap, self._begun = False, True
            yield row

    def preview(self, partial: str, columns: int) -> list[str]:
        """What has come but is not finished, as it looks so far."""
        text = literal(partial).replace("\n", " ")
        if self._fence:
            rows = [band("on-code", MARGIN + text, columns)] if text.strip(" `") else []
        elif self._table or text.lstrip().startswith("|"):
            held = filter(None, [*self._table[-4:], text])
            rows = [clip(MARGIN + paint("grey", line), columns) for line in held]
        else:
            rows = list(_prose(text, columns)) if text.strip(" `#") else []
        return [""] * bool(rows and self._gap and self._begun) + rows

    def _rows(self, text: str, columns: int) -> Iterator[str]:
        if self._fence:
            if text.lstrip().startswith(self._fence) and not text.strip(f" {self._fence}"):
                self._fence, self._gap = "", not self._indent
            else:  # left for the terminal to wrap, so that a copied line stays whole
                yield band("on-code", MARGIN + self._code.line(text), columns)
            return
        aligned = len(self._table) > 1 and _is_alignment(self._table[1])
        if "|" in text and (aligned or (len(self._table) == 1 and _is_alignment(text))):
            self._table.append(text)
            if len(self._table) == TABLE_PAGE + 2:
                yield from self._held(columns)
                self._table, self._printed = self._table[:2], self._printed + TABLE_PAGE
            return
        yield from self._held(columns)
        self._table, self._printed = [], 0
        if fence := _FENCE.match(text):
            if fence[2]:
                yield from _prose(fence[1] + fence[2], columns)
            self._indent, self._fence = fence.start(3), fence[3]
            self._code = Highlighter(fence[4])
            self._gap |= not self._indent
        elif "|" in text:
            self._table = [text]
        elif text:
            yield from _prose(text, columns)
        else:
            self._gap = True

    def _held(self, columns: int) -> Iterator[str]:
        if len(self._table) == 1:
            yield from _prose(self._table[0], columns)
        elif self._table and (len(self._table) > 2 or not self._printed):
            header, marks, *body = map(_cells, self._table)
            rows = [[inline(cell) for cell in row] for row in (header, *body)]
            right = [mark.endswith(":") and not mark.startswith(":") for mark in marks]
            self._gap |= bool(self._printed)
            yield from (MARGIN + row for row in table(rows, columns - len(MARGIN), right))


def document(text: str, columns: int) -> Iterator[str]:
    markdown = Markdown()
    for line in [*text.rstrip().split("\n"), ""]:
        yield from markdown.line(line, columns)


def inline(text: str) -> str:
    """Emphasis, code and links in a `literal` line."""
    if len(text) > MAX_INLINE or not _MARKUP.search(text):
        return text
    row, address, label = "", "", ""
    styles: list[str] = []
    for token in _PARSER.parseInline(_CJK_MARK.sub(_LETTER, text))[0].children or ():
        name, _, side = token.type.rpartition("_")
        if token.markup == "__":  # far more often `__init__.py` than emphasis
            row += ink(" ".join(styles), token.markup)
        elif side == "open":
            styles.append(_EMPHASIS[name])
            if name == "link":
                address, label = _PARSER.normalizeLinkText(str(token.attrs["href"])), ""
        elif side == "close":
            styles.pop()
            if name == "link" and address != label:
                row += ink("grey", f" ({address})")
        else:
            content = token.content.replace(_LETTER, "")
            label += content
            if token.type == "code_inline":
                content = ink("accent", content) if has("accent") else ink("", f"`{content}`")
                row += paint(" ".join(styles), content)
            else:
                row += ink(" ".join(styles), content)
    return row


def _prose(text: str, columns: int) -> Iterator[str]:
    if heading := _HEADING.fullmatch(text):
        style = "bold accent" if len(heading[1]) <= 2 else "bold"
        return wrap(paint(style, inline(heading[2])), columns, MARGIN)
    if _RULE.fullmatch(text):
        return iter([MARGIN + paint("faint", "╌" * min(columns - len(MARGIN), 40))])
    lead = _LEAD.match(text)
    assert lead
    depth, indent, bullet, box = min(lead[1].count(">"), 4), lead[2], lead[3] or "", lead[4]
    margin = MARGIN + paint("faint", "╎ " * depth) + indent[bool(depth) : columns // 3]
    if box:
        bullet = "☐" if box == " " else "✓"
    mark = f"{'-' if bullet in '*+' else bullet} " if bullet else ""
    body = inline(text[lead.end() :])
    return wrap(body, columns, margin + paint("grey", mark), margin + " " * len(mark))


def _cells(line: str) -> list[str]:
    cells = _CELL_EDGE.split(line.strip().removeprefix("|"))
    cells = cells[:-1] if len(cells) > 1 and not cells[-1] else cells
    return [cell.strip().replace("\\|", "|") for cell in cells]


def _is_alignment(line: str) -> bool:
    return all(_ALIGNMENT.fullmatch(cell) for cell in _cells(line))
