"""Tells the model what it needs to get a failed edit right at the next try."""

from collections.abc import Sequence
from unicodedata import normalize

from deepcode_sdk.files import Change, Document, Files, numbered, shared_ends

MAX_CANDIDATES = 10
MAX_EXCERPT_LINES = 40
MAX_LINE_CHARS = 300
MAX_VOTES = 200  # by one line that the file has many times


def line_number(text: str, place: int) -> int:
    return text.count("\n", 0, place) + 1


def excerpt(text: str, start: int, end: int, around: int = 1, most: int = MAX_EXCERPT_LINES) -> str:
    """The numbered lines of a span, with some around them. Long ones are cut near its start."""
    top = text.rfind("\n", 0, start) + 1
    skipped = max(0, start - top - MAX_LINE_CHARS // 2)
    above = text[: top - 1].rsplit("\n", around)[-around:] if top and around else []
    count = min(most, text.count("\n", start, max(start, end - 1)) + 1 + around)
    lines = text[top + skipped :].removesuffix("\n").split("\n", count)[:count]
    lines[0] = f"…{lines[0]}" if skipped else lines[0]
    cut = [line[:MAX_LINE_CHARS] + "…" * (len(line) > MAX_LINE_CHARS) for line in above + lines]
    return numbered(cut, line_number(text, start) - len(above))


def candidates(files: Files, document: Document, changes: Sequence[Change]) -> str:
    """Each match, under the id of a snippet that holds it and no other."""
    text, shown = document.text, []
    for start, end, _ in changes[:MAX_CANDIDATES]:
        column = start - text.rfind("\n", 0, start)
        place = f"line {line_number(text, start)}, column {column}"
        shown.append(f"[snippet_id: {files.show(document, start, end)}; {place}]")
        shown.append(excerpt(text, start, end, around=2, most=6))
    if len(changes) > MAX_CANDIDATES:
        shown.append(f"[And {len(changes) - MAX_CANDIDATES} more.]")
    return "\n".join(shown)


def not_found(document: Document, old: str, new: str) -> str:
    text = document.text
    told = [f"old_string is not in {document.path}. Nothing was changed."]
    if len(new.strip()) > 8 and new not in old and text.count(new) == 1:
        line = line_number(text, text.index(new))
        told.append(f"new_string is at line {line}: this edit may have been made already.")
    lines, wanted = text.split("\n"), old.strip("\n").split("\n")
    first = _nearest(lines, wanted)
    if first is None:
        return "\n".join([*told, "Nothing in the file is like it. Read the file again."])
    start = sum(map(len, lines[:first])) + first
    near = lines[first : first + len(wanted)]
    told += ["The nearest text is:", excerpt(text, start, start + len("\n".join(near)), around=2)]
    differing = [
        (number, has, sent)
        for number, (has, sent) in enumerate(zip(near, wanted, strict=False), first + 1)
        if has != sent and not (number == first + 1 and len(wanted) > 1 and has.endswith(sent))
    ]
    if differing:
        # Whitespace alone is mostly forgiven, so other words are the likelier cause.
        number, has, sent = min(differing, key=lambda line: line[1].split() == line[2].split())
        at = max(0, shared_ends(has, sent)[0] - MAX_LINE_CHARS // 2)
        has, sent = has[at : at + MAX_LINE_CHARS], sent[at : at + MAX_LINE_CHARS]
        # As literals, in which tabs and invisible characters show.
        spelt = ascii if normalize("NFC", has) == normalize("NFC", sent) else repr
        told.append(f"Line {number} has {spelt(has)} where old_string has {spelt(sent)}.")
    return "\n".join(told)


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """The index of the line at which the text most like `wanted` starts."""
    from rapidfuzz import fuzz, process

    places: dict[str, list[int]] = {}
    for index, line in enumerate(lines):
        places.setdefault(line.strip()[:MAX_LINE_CHARS], []).append(index)
    places.pop("", None)
    keys = [line.strip()[:MAX_LINE_CHARS] for line in wanted]
    # Each line that is found votes for a start, and a rare line's vote counts for more.
    votes: dict[int, float] = {}
    for offset, key in enumerate(keys):
        for index in places.get(key, [])[:MAX_VOTES]:
            start = max(0, index - offset)
            votes[start] = votes.get(start, 0) + len(key) / len(places[key])
    starts = sorted(votes, key=votes.__getitem__, reverse=True)[:5]
    longest = max(keys, key=len)
    for key, *_ in process.extract(longest, [*places], scorer=fuzz.ratio, score_cutoff=40, limit=3):
        starts += [max(0, index - keys.index(longest)) for index in places[key][:3]]

    def likeness(start: int) -> float:
        near = (line.strip()[:MAX_LINE_CHARS] for line in lines[start : start + len(keys)])
        return fuzz.ratio("\n".join(keys), "\n".join(near))

    return max(starts, key=likeness, default=None)
