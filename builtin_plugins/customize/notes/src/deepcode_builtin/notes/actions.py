"""What the model's tool, `#note`, `/recall` and `/forget` do."""

import re

from attrs import evolve

from deepcode_builtin.notes.folders import CLAUDES
from deepcode_builtin.notes.notebook import Notebook
from deepcode_builtin.notes.recalling import search
from deepcode_sdk import Context, DeepCodeError, Display, Prompt, ToolError, ToolResult
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_FOUND = 10
# Headings, issue numbers, colours and lines of code begin with the sign too.
_NO_NOTE = r"[#!\[\d]|(?:include|define|pragma|ifn?def|import|[0-9a-fA-F]{6})(?![A-Za-z])"


def perform(ctx: Context, action: str, text: str, file: str) -> ToolResult:
    book = Notebook(ctx)
    if action == "search":
        found = _found(ctx, text)
        summary = _("{n} found").format(n=len(found))
        return ToolResult("\n".join(found) or f"Nothing matches. {_listing(book)}", summary=summary)
    if action == "read":
        name, files = file.removesuffix(".md") + ".md", book.files()
        if not (path := files.get(name) or files.get(CLAUDES + name)):
            raise ToolError(f"There is no {name}. {_listing(book)}")
        return ToolResult(f"{book.read(path).strip()}\n\n[{_listing(book)}]", summary=name)
    if action == "remove":
        return ToolResult(f"Removed: {book.remove(text)}", summary=_("removed"))
    changed = book.add(text, file) if action == "add" else book.change(file, lambda _old: text)
    if not changed:
        return ToolResult("It says so already.", summary=_("already noted"))
    if not text.strip():
        return ToolResult(f"Deleted {file}.", summary=_("removed"))
    return ToolResult(f"Saved in {file}.", summary=_("saved in {name}").format(name=file))


def take_note(ctx: Context, prompt: Prompt) -> Prompt | None:
    """Only a message of one line is a note: a longer one is more likely pasted Markdown."""
    text = prompt.text[1:].rstrip()
    if "\n" in text or prompt.images or re.match(_NO_NOTE, text):
        return None
    if not text:
        raise DeepCodeError(_("Type the note after the #, as in: # this project uses pnpm"))
    added = Notebook(ctx).add(text)
    ctx.notify(
        _("Noted for this project. /forget takes it back.") if added else _("Already noted.")
    )
    return evolve(prompt, handled=True)


async def recall(ctx: Context, words: str) -> Display | str:
    if not words.strip():
        raise DeepCodeError(_("Give some words to look for. /memory lists the files."))
    found = _found(ctx, words)
    return Display("text", "\n".join(found)) if found else _("No note matches.")


async def forget(ctx: Context, words: str) -> str:
    if not words.strip():
        raise DeepCodeError(_("Give some words to look for. /memory lists the files."))
    return _("Removed: {line}").format(line=Notebook(ctx).remove(words))


def _found(ctx: Context, query: str) -> list[str]:
    return [str(passage) for passage, _shared in search(ctx, query)[:MAX_FOUND]]


def _listing(book: Notebook) -> str:
    return f"Files: {', '.join(book.files()) or 'none yet'}"
