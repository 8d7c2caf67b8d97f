"""Carries changes to a document's text over to its bytes, touching as few as it can."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import accumulate

from deepcode_builtin.files import decoding, diffing
from deepcode_sdk import ToolError
from deepcode_sdk.files import Change, Document, Revision, shared_ends

MAX_COMPARED_LINES = 20_000  # a longer changed stretch is replaced whole


def revise(before: Document, changes: Sequence[Change], label: str) -> Revision:
    changes = [part for change in changes for part in _narrowed(before.text, change)]
    try:
        data = _spliced(before, changes)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"{before.path} is in {before.encoding}, which has no {error.object[error.start]!r}. "
            "Use another character or an escape, or first convert the file with iconv."
        ) from None
    after = decoding.document(before.path, data, before.encoding)
    return diffing.described(before, after, changes, label)


def _narrowed(text: str, change: Change) -> Iterator[Change]:
    """The parts of a change that differ, so that the lines which it repeats keep their bytes."""
    if "\r\n" in change.text:
        yield change
        return
    old, new = diffing.lines(text[change.start : change.end]), diffing.lines(change.text)
    starts = list(accumulate(map(len, old), initial=change.start))
    head, tail = shared_ends(old, new)
    old, new, starts = old[head : len(old) - tail], new[head : len(new) - tail], starts[head:]
    for i, j, k, m in _differing(old, new):
        was, now = "".join(old[i:j]), "".join(new[k:m])
        head, tail = shared_ends(was, now)
        yield Change(starts[i] + head, starts[j] - tail, now[head : len(now) - tail])


def _differing(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The stretches `old[i:j]` and `new[k:m]` between the lines that both have."""
    shared = []
    if old and new and 2 < len(old) + len(new) <= 2 * MAX_COMPARED_LINES:
        from rapidfuzz.distance import Indel  # difflib takes many seconds over repetitive lines

        shared = [(b.a, b.b, b.size) for b in Indel.editops(old, new).as_matching_blocks()]
    i = k = 0
    for j, m, size in [*shared, (len(old), len(new), 0)]:
        if i < j or k < m:
            yield i, j, k, m
        i, k = j + size, m + size


def _spliced(document: Document, changes: Sequence[Change]) -> bytes:
    data, encoding = document.data or b"", document.encoding
    offset = len(decoding.mark(data, encoding))
    raw = decoding.decode(data[offset:], encoding)
    # Where the text has one character for a CRLF's two.
    pairs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", raw))]
    pieces, texts, done = [data[:offset]], [], 0
    ending, line_end = "", -1
    for change in changes:
        start, end = (place + bisect_left(pairs, place) for place in change[:2])
        text = change.text
        if "\n" in text and "\r\n" not in text:
            if start > line_end:
                ending, line_end = _ending(raw, start)
            text = text.replace("\n", ending)
        kept = len(decoding.encode(raw[done:start], encoding))
        pieces += [data[offset : offset + kept], decoding.encode(text, encoding)]
        texts += [raw[done:start], text]
        offset += kept + len(decoding.encode(raw[start:end], encoding))
        done = end
    spliced = b"".join([*pieces, data[offset:]])
    # Some encodings spell one character in two ways, and then the offsets may be wrong.
    wanted = "".join([*texts, raw[done:]])
    if not encoding.startswith("utf") and decoding.decode(spliced, encoding) != wanted:
        raise ToolError(
            f"{document.path} cannot be changed here without harm to other {encoding} text. "
            "First convert it with iconv."
        )
    return spliced


def _ending(raw: str, place: int) -> tuple[str, int]:
    """How and where the line at `place` ends. An unfinished last line takes after the one above."""
    newline = end = raw.find("\n", place)
    if end < 0:
        newline, end = raw.rfind("\n"), len(raw)
    if newline < 0:
        return "\r" if "\r" in raw else "\n", end
    return "\r\n" if raw[newline - 1 : newline] == "\r" else "\n", end
