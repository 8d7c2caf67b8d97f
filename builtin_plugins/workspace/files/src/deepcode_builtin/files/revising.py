"""Carries changes to a document's text over to its bytes, touching as few as it can."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from deepcode_builtin.files import decoding, diffing
from deepcode_sdk import ToolError
from deepcode_sdk.files import Change, Document, Revision, shared_ends

MAX_COMPARED_LINES = 10_000  # a longer changed stretch is replaced whole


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
    blocks = [(0, len(old), 0, len(new))] if old or new else []
    if 2 < len(old) + len(new) <= 2 * MAX_COMPARED_LINES:
        steps = SequenceMatcher(None, old, new).get_opcodes()
        blocks = [step[1:] for step in steps if step[0] != "equal"]
    for i, j, k, m in blocks:
        was, now = "".join(old[i:j]), "".join(new[k:m])
        head, tail = shared_ends(was, now)
        yield Change(starts[i] + head, starts[j] - tail, now[head : len(now) - tail])


def _spliced(document: Document, changes: Sequence[Change]) -> bytes:
    data, encoding = document.data or b"", document.encoding
    offset = len(decoding.mark(data, encoding))
    raw = decoding.decode(data[offset:], encoding)
    # Where the text has one character for a CRLF's two.
    pairs = [found.start() - index for index, found in enumerate(re.finditer("\r\n", raw))]
    pieces, texts, done = [data[:offset]], [], 0
    for change in changes:
        start, end = (place + bisect_left(pairs, place) for place in change[:2])
        text = change.text
        if "\n" in text and "\r\n" not in text:
            text = text.replace("\n", _ending(raw, start))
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


def _ending(raw: str, place: int) -> str:
    """How the line at `place` ends or, if it is an unfinished last line, the one before it."""
    newline = raw.find("\n", place)
    if newline < 0 and (newline := raw.rfind("\n")) < 0:
        return "\r" if "\r" in raw else "\n"
    return "\r\n" if raw[newline - 1 : newline] == "\r" else "\n"
