"""Finds where an edit applies: exactly if it can, or else forgiving the usual slips."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from deepcode_builtin.edit import spacing
from deepcode_sdk import ToolError
from deepcode_sdk.files import Change

MAX_MATCHES = 50_000
# As Read, `cat -n` and Grep write them.
_NUMBERS = [re.compile(rf"(?m)^ *(\d+){mark}") for mark in ("→", "\t", r"\|", "[:-]")]
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "'": "'", "\\": "\\"}


class Matches(NamedTuple):
    """A change for each match, and what had to be forgiven."""

    changes: list[Change]
    slips: tuple[str, ...] = ()


class _Reading(NamedTuple):
    """What the model may have meant. `line` is where it said that the text starts."""

    old: str
    new: str
    slips: tuple[str, ...] = ()
    line: int = 0


def find(text: str, span: tuple[int, int], old: str, new: str, several: bool) -> Matches:
    """The matches of the most literal reading that has any. Unless `several` are wanted they
    may overlap, since `aa` in `aaa` is ambiguous too."""
    for reading in _readings(text, old, new):
        changes, slips = _listed(_exact(text, span, reading)), reading.slips
        if not changes:
            with suppress(spacing.Unclear):
                changes = _listed(spacing.matches(text, span, reading.old, reading.new))
            slips += ("adjusting whitespace or look-alike characters",)
        if several:
            changes = _apart(changes)
        elif reading.line and len(changes) > 1:
            start = len(text) - len(text.split("\n", reading.line - 1)[-1])
            end = text.find("\n", start) + 1 or len(text)
            changes = [change for change in changes if start <= change.start < end] or changes
        if changes:
            return Matches(changes, slips)
    return Matches([])


def _readings(text: str, old: str, new: str) -> Iterator[_Reading]:
    arrows = _NUMBERS[0]
    if _first_number(arrows, new) and not arrows.search(old) and not arrows.search(text):
        yield _Reading(old, arrows.sub("", new), ("removing line numbers from new_string",))
    else:
        yield _Reading(old, new)
    for numbers in _NUMBERS:
        if (line := _first_number(numbers, old)) and (bare := numbers.sub("", old)).strip():
            # Only an arrow is surely no part of a new line such as `404: "missing",`.
            pasted = numbers is arrows or numbers.match(new) or _first_number(numbers, new)
            meant = numbers.sub("", new) if pasted else new
            if numbers is arrows or "\n" in old.strip() or _on_line(text, bare, line):
                yield _Reading(bare, meant, ("removing line numbers",), line)
    if "\n" not in old and (plain := _unescaped(old)) != old:
        # If new_string is escaped only here and there, nobody can say which escapes it means.
        doubled = "\n" not in new and ("\\n" in old or "\\n" not in new)
        if doubled or _unescaped(new) == new:
            yield _Reading(plain, _unescaped(new), ("undoing doubled escapes",))


def _first_number(numbers: re.Pattern[str], text: str) -> int:
    """The first line's number, if the lines are numbered in a row. A copy may start after the
    first line's own number."""
    found = [numbers.match(line) for line in text.removesuffix("\n").split("\n")]
    firsts = {int(match[1][:12]) - index for index, match in enumerate(found) if match}
    return max(firsts.pop(), 0) if len(firsts) == 1 and all(found[1:]) else 0


def _on_line(text: str, part: str, line: int) -> bool:
    return any(part.strip() in found for found in text.split("\n", line)[line - 1 : line])


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text)


def _exact(text: str, span: tuple[int, int], reading: _Reading) -> Iterator[Change]:
    start = text.find(reading.old, *span)
    while start >= 0:
        yield Change(start, start + len(reading.old), reading.new)
        start = text.find(reading.old, start + 1, span[1])


def _listed(changes: Iterator[Change]) -> list[Change]:
    if len(found := list(islice(changes, MAX_MATCHES + 1))) > MAX_MATCHES:
        raise ToolError(
            f"old_string matches over {MAX_MATCHES:,} places. Give more of the text, or use sed."
        )
    return found


def _apart(changes: list[Change]) -> list[Change]:
    kept: list[Change] = []
    for change in changes:
        if not kept or change.start >= kept[-1].end:
            kept.append(change)
    return kept
