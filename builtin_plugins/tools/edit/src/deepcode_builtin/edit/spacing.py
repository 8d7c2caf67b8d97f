"""Matches text whose whitespace is off, and fits the new text to the file's own."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import pairwise
from math import gcd

from deepcode_sdk.files import Change, shared_ends

TAB_WIDTH = 4
MAX_MARGIN_CHARS = 1_000  # of whitespace before a match
_SPACE = r"[^\S\n]"
_ALIKE = {c: f"[{group}]" for group in ("'‘’", '"“”', "-–—") for c in group}


class Unclear(Exception):
    """The text matches, but what the new text should look like is open to doubt."""


def matches(text: str, span: tuple[int, int], old: str, new: str) -> Iterator[Change]:
    """A change for each place that differs from `old` only in whitespace, or in the style of quotes
    and dashes on lines that do not change. It raises `Unclear` for a doubtful place."""
    if not old.strip():
        return
    size = len(text)
    if not text.endswith("\n"):
        text += "\n"  # the model cannot see that the last line has no end
    lines = old.split("\n")
    pattern = re.compile(_pattern(old.strip()))
    position = span[0]
    while found := pattern.search(text, position, span[1]):
        position = found.start() + 1
        if place := _widened(text, found.start(), found.end(), old):
            start, end = place
            real, lead = text[start:end].split("\n"), _behind(text, start).rpartition("\n")[2]
            joined = "\n".join(_fitted(lines, real, new.split("\n"), lead))
            joined = joined.removesuffix("\n") if end > size else joined
            yield Change(start, min(end, size), joined)


def _pattern(core: str) -> str:
    def word(text: str) -> str:
        return "".join(_ALIKE.get(c) or re.escape(c) for c in text)

    lines = (f"{_SPACE}++".join(map(word, line.split())) for line in core.split("\n"))
    return f"{_SPACE}*+\n{_SPACE}*+".join(lines)


def _widened(text: str, start: int, end: int, old: str) -> tuple[int, int] | None:
    """The match with the whitespace that `old` has around it, if the file has the like."""
    before, after = old[: len(old) - len(old.lstrip())], old[len(old.rstrip()) :]
    # Without this, `x  = 1` would be found in `max = 10`.
    if any(re.fullmatch(r"\w\w", text[at - 1 : at + 1], re.ASCII) for at in (start, end)):
        return None
    head = _margin(before[::-1]).match(_behind(text, start)[::-1])
    tail = _margin(after).match(text, end)
    if not (head and tail):
        return None
    start -= head.end()
    indented = _width(before) > 1 and "\n" not in before
    return None if indented and text[start - 1 : start] not in "\n" else (start, tail.end())


def _behind(text: str, place: int) -> str:
    return text[max(0, place - MAX_MARGIN_CHARS) : place]


def _margin(space: str) -> re.Pattern[str]:
    """Matches as many line breaks as `space` has, and then blanks if it ends in some."""
    breaks = space.count("\n")
    blanks = f"(?:{_SPACE}+|(?![^\n]))" if not breaks else f"{_SPACE}*"
    return re.compile(f"(?:{_SPACE}*\n){{{breaks}}}" + (blanks if space[-1:].strip("\n") else ""))


def _fitted(old: list[str], real: list[str], new: list[str], lead: str) -> list[str]:
    """The new lines: those that the edit only repeats are the file's, the others re-indented."""
    pairs = [(_indent(o), _indent(r)) for o, r in zip(old, real, strict=True) if o.strip()]
    if lead and old[0].strip():
        # The match starts within a line. Either the model left out just this line's indentation,
        # or it left out as much from every line.
        rest, whole = pairs[1:], [("", lead), *pairs[1:]]
        shifted = lead.isspace() and rest and all(r == lead + o for o, r in rest)
        pairs = whole if shifted else rest
    indents = _Indents(pairs, [_indent(line) for line in old + new if line.strip()])
    fitted: list[str] = []
    for kind, i, j, k, m in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            fitted += real[i:j]
            continue
        if any(o.split() != r.split() for o, r in zip(old[i:j], real[i:j], strict=True)):
            raise Unclear  # writing new_string as given would restyle the file's quotes
        for index, line in enumerate(new[k:m]):
            indent, body = _indent(line), line.lstrip()
            if j - i == m - k:
                body = _respaced(old[i + index].lstrip(), real[i + index].lstrip(), body)
            if lead and not fitted:
                indent = _indent(real[0]) if indent == _indent(old[0]) else indent
            elif body:
                indent = indents.fit(indent)
            fitted.append(indent + body)
    return fitted


def _respaced(old: str, real: str, new: str) -> str:
    """A changed line, with the file's spacing in the parts at either end that do not change."""
    was, has, now = (re.split(r"(\s+)", line.rstrip()) for line in (old, real, new))
    if len(was) == len(now):
        words = [h if w == n else n for w, h, n in zip(was, has, now, strict=True)]
    else:
        head, tail = shared_ends(was, now)
        words = has[:head] + now[head : len(now) - tail] + has[len(has) - tail :]
    old_end, real_end, new_end = (line[len(line.rstrip()) :] for line in (old, real, new))
    return "".join(words) + (real_end if new_end == old_end and new else new_end)


class _Indents:
    """Translates the model's indentation into the file's, from the lines that both have."""

    def __init__(self, pairs: list[tuple[str, str]], used: list[str]) -> None:
        self._known = dict(sorted(pairs, key=lambda pair: _width(pair[0])))
        widths = [_width(real) for real in self._known.values()]
        # Lines that nest one way in old_string and another in the file are not the same code.
        if len(set(pairs)) > len(self._known) or any(a >= b for a, b in pairwise(widths)):
            raise Unclear
        levels = sorted({_width(indent) for indent in used})
        self._step = min((b - a for a, b in pairwise(levels) if b - a > 1), default=TAB_WIDTH)

    def fit(self, indent: str) -> str:
        known = self._known
        if indent in known or all(old == real for old, real in known.items()):
            return known.get(indent, indent)
        tabs = any("\t" in real for real in known.values())
        if tabs != any("\t" in old for old in known) and indent and tabs == ("\t" in indent):
            return indent  # new_string is in the file's style already
        first, *_ = olds = list(known)
        base = next((old for old in reversed(olds) if _width(old) <= _width(indent)), first)
        if not indent and _width(known[first]) < _width(first):
            return ""
        step, unit = self._scale(tabs)
        levels, spare = divmod(_width(indent) - _width(base), step)
        width = _width(known[base]) + levels * unit
        if width < 0:
            raise Unclear
        start = "\t" * (width // TAB_WIDTH) + " " * (width % TAB_WIDTH) if tabs else " " * width
        return start + " " * spare

    def _scale(self, tabs: bool) -> tuple[int, int]:
        """So many of the model's columns make so many of the file's."""
        widths = [(_width(old), _width(real)) for old, real in self._known.items()]
        steps = [(c - a, d - b) for (a, b), (c, d) in pairwise(widths) if c - a > 1]
        if not steps:
            old, real = next(reversed(self._known.items()))
            if "\t" in old and not tabs and real:
                return TAB_WIDTH, max(1, len(real) // old.count("\t"))
            steps = [(self._step, TAB_WIDTH if tabs else self._step)]
        step, unit = min(steps)
        if tabs:
            return max(1, step * TAB_WIDTH // unit), TAB_WIDTH
        return step // gcd(step, unit), unit // gcd(step, unit)


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _width(indent: str) -> int:
    return len(indent.expandtabs(TAB_WIDTH))
