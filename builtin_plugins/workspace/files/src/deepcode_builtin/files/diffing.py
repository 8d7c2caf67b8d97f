"""Describes a revision as a unified diff, at a cost that follows the size of the change."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from deepcode_sdk.files import Change, Document, Revision, shared_ends
from deepcode_sdk.text import clean

CONTEXT_LINES = 3
MAX_DIFF_CHARS = 200_000


class _Block(NamedTuple):
    """The old lines `start:end`, and the lines that replace them."""

    start: int
    end: int
    new: list[str]


def lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, this breaks at `\\n` only, as editors do."""
    *whole, last = text.split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])


def described(before: Document, after: Document, changes: Sequence[Change], label: str) -> Revision:
    old = lines(before.text)
    blocks = list(_blocks(before.text, changes))
    diff = f"--- {'/dev/null' if before.data is None else label}\n+++ {label}\n"
    patch = []
    for hunk in _hunks(old, blocks):
        header = "@@ -{oldStart},{oldLines} +{newStart},{newLines} @@".format_map(hunk)
        diff += "\n".join([header, *hunk["lines"], ""])
        if len(diff) > MAX_DIFF_CHARS:
            diff = f"{diff[:MAX_DIFF_CHARS]}\n\\ The rest is too long to show\n"
            break
        patch.append(hunk)
    added, removed = sum(len(b.new) for b in blocks), sum(b.end - b.start for b in blocks)
    return Revision(before, after, changes, clean(diff), patch, added, removed)


def _blocks(text: str, changes: Sequence[Change]) -> Iterator[_Block]:
    index = line = counted = 0
    while index < len(changes):
        start = done = end = text.rfind("\n", 0, changes[index].start) + 1
        pieces, last = list[str](), "\n"
        while index < len(changes) and (not pieces or changes[index].start <= end):
            change, index = changes[index], index + 1
            pieces += [text[done : change.start], change.text.replace("\r\n", "\n")]
            done = change.end
            last = pieces[-1] or pieces[-2] or last
            if last.endswith("\n") and text[done - 1 : done] in "\n":
                end = done
            elif done >= end:
                end = text.find("\n", done) + 1 or len(text)
        line, counted = line + text.count("\n", counted, start), start
        old, new = lines(text[start:end]), lines("".join([*pieces, text[done:end]]))
        head, tail = shared_ends(old, new)
        if old != new:
            yield _Block(line + head, line + len(old) - tail, new[head : len(new) - tail])


def _hunks(old: list[str], blocks: list[_Block]) -> Iterator[dict[str, Any]]:
    index = growth = 0
    while index < len(blocks):
        start = done = max(0, blocks[index].start - CONTEXT_LINES)
        new_start, rows = start + growth, list[str]()
        while index < len(blocks) and blocks[index].start - done <= 2 * CONTEXT_LINES:
            block, index = blocks[index], index + 1
            rows += _rows(" ", old[done : block.start])
            rows += _rows("-", old[block.start : block.end]) + _rows("+", block.new)
            done, growth = block.end, growth + len(block.new) - (block.end - block.start)
        end = min(len(old), done + CONTEXT_LINES)
        old_count, new_count = end - start, end + growth - new_start
        yield {
            "oldStart": start + bool(old_count),
            "oldLines": old_count,
            "newStart": new_start + bool(new_count),
            "newLines": new_count,
            "lines": rows + _rows(" ", old[done:end]),
        }


def _rows(sign: str, some: list[str]) -> list[str]:
    rows = [sign + line.removesuffix("\n") for line in some]
    return [*rows, "\\ No newline at end of file"] if some and some[-1][-1] != "\n" else rows
