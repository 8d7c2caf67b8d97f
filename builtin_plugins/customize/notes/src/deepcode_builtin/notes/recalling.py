"""Searches the notes, and adds those that bear on a prompt to it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from attrs import evolve

from deepcode_builtin.notes.index import divided
from deepcode_builtin.notes.notebook import INDEX, Notebook
from deepcode_sdk import Context, DeepCodeError, Prompt

MAX_RECALLED = 3
MAX_PASSAGE_CHARS = 800
MAX_SEARCHED_CHARS = 2_000_000
MIN_SHARED_TERMS = 2
_HEADING = "From your notes, in case they bear on this. They may be out of date:"


class Passage(NamedTuple):
    """`topic` is the file's name and the heading above the text."""

    file: str
    topic: str
    text: str

    def __str__(self) -> str:
        return f"[{self.file}] {self.text}"


def search(ctx: Context, query: str, unloaded_only: bool = False) -> list[tuple[Passage, int]]:
    """Each passage with the number of terms that it shares, best first."""
    if not (passages := list(_passages(ctx, unloaded_only))):
        return []
    from deepcode_builtin.notes.ranking import ranked

    hits = ranked([f"{passage.topic}\n{passage.text}" for passage in passages], query)
    return [(passages[hit.place], hit.shared) for hit in hits]


def with_recalled(ctx: Context, prompt: Prompt) -> Prompt | None:
    hits = search(ctx, prompt.text, unloaded_only=True)
    best = [str(passage) for passage, shared in hits if shared >= MIN_SHARED_TERMS][:MAX_RECALLED]
    told = [message.text for message in ctx.log.messages if message.source == "context"]
    new = [line for line in best if not any(line in text for text in told)]
    return evolve(prompt, context=(*prompt.context, "\n".join([_HEADING, *new]))) if new else None


def _passages(ctx: Context, unloaded_only: bool) -> Iterator[Passage]:
    book, room = Notebook(ctx), MAX_SEARCHED_CHARS
    for name, path in book.files().items():
        with suppress(DeepCodeError):  # `doctor` reports a file that cannot be read
            text = book.read(path)[: max(room, 0)]
            room -= len(text)
            yield from _split(
                name, divided(text)[1] if unloaded_only and path.name == INDEX else text
            )


def _split(name: str, text: str) -> Iterator[Passage]:
    """A passage is a list item or a paragraph. A description in frontmatter joins the topic."""
    subject, heading = "" if name.endswith(INDEX) else Path(name).stem, ""
    if head := re.match(r"(?s)---\n(.*?)\n---\n", text):
        subject = " ".join([subject, *re.findall(r"(?m)^description:(.*)", head[1])])
        text = text[head.end() :]
    for block in re.split(r"\n\s*\n|\n(?=[-*+] |\d+\. |#+ )", text):
        if titled := re.match(r"#+ (.*)", block := block.strip()):
            heading, block = titled[1], block[titled.end() :].strip()
        for start in range(0, len(block), MAX_PASSAGE_CHARS):
            yield Passage(name, f"{subject} {heading}", block[start : start + MAX_PASSAGE_CHARS])
