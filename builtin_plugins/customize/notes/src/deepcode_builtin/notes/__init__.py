"""The agent's own memory of a project: what it and the user note down for later sessions."""

import os
from typing import Annotated, Literal

from deepcode_sdk import (
    Context,
    Prompt,
    Section,
    Service,
    Setting,
    Settings,
    SlashCommand,
    Tool,
    ToolResult,
    hookimpl,
    lazy,
    tool,
)
from deepcode_sdk.composer import Trigger
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.notes import Notes

_ = translator(__file__)


@tool(name="Memory", effects=(), subject="text", deferred=True)
async def memory(
    ctx: Context,
    action: Literal["add", "remove", "search", "read", "write"],
    text: Annotated[str, "The fact, words of the line to remove, a query, or the whole file."] = "",
    file: Annotated[str, "MEMORY.md (default), or a topic such as testing.md."] = "MEMORY.md",
) -> ToolResult:
    """Remember the user's corrections and lasting facts for later sessions. MEMORY.md is loaded
    in each session, so keep it to short lines, and put detail in topic files, which are recalled
    when they are relevant. Save no secrets, nothing that the code or git already says, and nothing
    that matters only to this task. `write` replaces a file; with no text it deletes it."""
    from deepcode_builtin.notes.actions import perform

    return perform(ctx, action, text, file)


@hookimpl
def deepcode_settings() -> list[Setting]:
    enabled = "Keep notes on each project across sessions."
    folder = "A folder for the notes. The one in Claude Code's settings is only read."
    extract = "When a session ends, ask the model for lasting facts, and keep them."
    return [
        Setting("autoMemoryEnabled", bool, True, enabled, claude=True),
        Setting("autoMemoryDirectory", str, None, folder, claude=True),
        Setting("autoMemoryExtract", bool, False, extract),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Notes, lazy("deepcode_builtin.notes.notebook:Notebook"))]


@hookimpl
def deepcode_tools(settings: Settings) -> list[Tool]:
    return [memory] if _enabled(settings) else []


@hookimpl
def deepcode_commands(settings: Settings) -> list[SlashCommand]:
    recall, forget = (lazy(f"deepcode_builtin.notes.actions:{n}") for n in ("recall", "forget"))
    commands = [
        SlashCommand("recall", _("Search the agent's notes."), recall, _("WORDS")),
        SlashCommand("forget", _("Take a line out of the agent's notes."), forget, _("WORDS")),
    ]
    return commands if _enabled(settings) else []


@hookimpl
def deepcode_contributions(settings: Settings) -> list[Trigger | Check]:
    check = Check("notes", _("The agent's notes"), lazy("deepcode_builtin.notes.index:check"))
    sign = Trigger("#", _("Save a note for later sessions"), leading=True)
    return [sign, check] if _enabled(settings) else []


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    if not _has_notes(ctx):
        return None
    from deepcode_builtin.notes.index import sections

    return sections(ctx)


@hookimpl(tryfirst=True)
def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    if prompt.handled or ctx.parent or not _enabled(ctx.settings):
        return None
    if prompt.typed and prompt.text.startswith(("#", "＃")):
        from deepcode_builtin.notes.actions import take_note

        if taken := take_note(ctx, prompt):
            return taken
    if not _has_notes(ctx):
        return None
    from deepcode_builtin.notes.recalling import with_recalled

    return with_recalled(ctx, prompt)


@hookimpl
async def deepcode_session_end(ctx: Context) -> None:
    if ctx.settings["autoMemoryExtract"] and not ctx.parent and _enabled(ctx.settings):
        from deepcode_builtin.notes.extraction import extract

        await extract(ctx)


def _enabled(settings: Settings) -> bool:
    switched_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
    return settings["autoMemoryEnabled"] and not settings["bare"] and not switched_off


def _has_notes(ctx: Context) -> bool:
    from deepcode_builtin.notes.folders import folders

    looked_for = _enabled(ctx.settings) and not ctx.parent
    return looked_for and any(map(os.path.isdir, folders(ctx.settings).values()))
