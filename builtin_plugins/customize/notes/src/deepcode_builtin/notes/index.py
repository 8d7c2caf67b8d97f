"""Loads the start of each MEMORY.md, and reports on the notes."""

import os
from itertools import accumulate

from deepcode_builtin.notes.folders import CLAUDES, OURS, folders
from deepcode_builtin.notes.notebook import INDEX, Notebook
from deepcode_sdk import Context, DeepCodeError, Section
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_LINES = 200
MAX_BYTES = 25_000
_HEADINGS = {
    OURS: "Your notes on this project from earlier sessions. They may be out of date; "
    "keep them true with the Memory tool, which also reads the topic files:",
    CLAUDES: "Claude Code's notes on this project. They may be out of date; "
    "the Memory tool reads the topic files:",
}


def sections(ctx: Context) -> list[Section]:
    found = []
    for prefix, folder in folders(ctx.settings).items():
        try:
            text = Notebook(ctx).read(path) if os.path.exists(path := folder / INDEX) else ""
        except DeepCodeError as error:
            ctx.notify(str(error), "warning")
            continue
        head, rest = divided(text)
        if rest:
            ctx.notify(f"{path}: {_cut(head, rest)}", "warning")
            head += "\n[Cut here. Memory searches the rest.]"
        if head.strip():
            text = f"{_HEADINGS[prefix]}\n{head}"
            found.append(Section(f"notes ({prefix}{INDEX})", text, "session", 70, "memory"))
    return found


def divided(text: str) -> tuple[str, str]:
    """The lines of an index that are loaded, and the rest."""
    lines = text.strip().splitlines()
    sizes = accumulate(len(line.encode()) + 1 for line in lines[:MAX_LINES])
    kept = sum(size <= MAX_BYTES for size in sizes)
    return "\n".join(lines[:kept]), "\n".join(lines[kept:])


async def check(ctx: Context) -> list[Finding]:
    book, findings = Notebook(ctx), []
    for name, path in book.files().items():
        try:
            head, rest = divided(book.read(path))
        except DeepCodeError as error:
            findings.append(Finding("warning", str(error), source=str(path)))
            continue
        if path.name == INDEX and rest:
            findings.append(Finding("warning", f"{name}: {_cut(head, rest)}", source=str(path)))
        else:
            when = _("loaded in each session") if path.name == INDEX else _("recalled by topic")
            findings.append(Finding("ok", f"{name}: {when}", source=str(path)))
    empty = _("There are none yet. Start a message with # to save one.")
    return findings or [Finding("ok", empty, source=str(folders(ctx.settings)[OURS]))]


def _cut(head: str, rest: str) -> str:
    text = _(
        "{kept} lines are loaded, and {left} only found by search. Move detail to topic files."
    )
    return text.format(kept=len(head.splitlines()), left=len(rest.splitlines()))
