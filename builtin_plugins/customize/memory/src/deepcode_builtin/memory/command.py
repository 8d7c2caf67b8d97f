"""`/memory`: lists the instruction files and notes, and opens one in the user's editor."""

import os
from pathlib import Path

from deepcode_builtin.memory import consent, report, telling
from deepcode_builtin.memory.loading import Loader
from deepcode_builtin.memory.places import label
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question
from deepcode_sdk.files import Change, Document, Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.notes import Notes

_ = translator(__file__)


async def run(ctx: Context, arguments: str) -> Display | str | None:
    loader, word = Loader(ctx), arguments.strip()
    if word == "allow":
        return await _allow(ctx, telling.outside(loader))
    if word not in ("", "list"):
        raise DeepCodeError(_("Use /memory, /memory list or /memory allow."))
    about = {entry.source.path: report.status(entry) for entry in loader.entries}
    notes = ctx.find(Notes)
    for name, path in notes.files().items() if notes else ():
        theirs = name.startswith("claude/")
        about[path] = _("Claude Code's notes") if theirs else _("the agent's notes")
    if word or not ctx.interactive:
        rows = [(label(ctx, path), text) for path, text in about.items()]
        table = Display("table", rows=((_("File"), _("State")), *rows))
        return table if rows else _("There are none. /memory starts a DEEPCODE.md.")
    fresh = {
        ctx.project / "DEEPCODE.md": _("new: for everyone who works on this project"),
        ctx.project / "DEEPCODE.local.md": _("new: for you in this project; keep it out of git"),
        ctx.home / "DEEPCODE.md": _("new: for you in every project"),
    }
    about |= {path: text for path, text in fresh.items() if not os.path.lexists(path)}
    choices = tuple(Choice(str(path), label(ctx, path), text) for path, text in about.items())
    answer = await ctx.ask(Question(_("Which file?"), choices, _("Memory")))
    return await _open(ctx, Path(answer.choices[0])) if answer and answer.choices else None


async def _allow(ctx: Context, paths: list[str]) -> str | None:
    if not paths:
        return _("No file outside the project waits for approval.")
    if not ctx.interactive:
        raise DeepCodeError(_("Approve them in an interactive session, or pass --trust."))
    return _("They load with your next message.") if await consent.ask(ctx, paths) else None


async def _open(ctx: Context, path: Path) -> Display | str | None:
    files, name, real = ctx.get(Files), label(ctx, path), Path(os.path.realpath(path))
    document = files.read(path) if os.path.lexists(path) else Document(path)
    shown = Display("markdown", document.text)
    if real.name.startswith("CLAUDE.") or ".claude" in real.parts:
        ctx.notify(_("DeepCode never writes Claude Code's files. Edit {path}").format(path=path))
        return shown
    choices = Choice("edit", _("Open it in the editor")), Choice("close", _("Close"))
    answer = await ctx.ask(Question(str(real), choices, name, shown, draft=document.text))
    if not answer or answer.choices != ("edit",) or answer.text.strip() == document.text.strip():
        return None
    text = answer.text.rstrip("\n") + "\n"
    files.save(files.revise(document, [Change(0, len(document.text), text)]))
    return _("Saved {name}. It applies from your next message.").format(name=name)
