"""Finds the slash command in a message, and lists the commands with `/help`."""

import os
import re

from deepcode_sdk import Commands, Context, DeepCodeError, Display, Service, SlashCommand, hookimpl
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_USAGE_CHARS = 22  # a longer one would squeeze every description


class Finder:
    """The `Commands`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def find(self, text: str) -> tuple[SlashCommand, str] | None:
        """There is none in "/tmp is full", nor in "/* a comment */"."""
        text = text.strip()
        if not (match := text[:1] == "/" and re.fullmatch(r"(?s)/([^\s/]+)(?:\s+(.*))?", text)):
            return None
        name = match[1]
        if command := self._ctx.registry.find(SlashCommand, name):
            return command, match[2] or ""
        if re.fullmatch(r"[\w:.-]+", name, re.ASCII) and not os.path.exists(f"/{name}"):
            return SlashCommand("", "", _unknown, immediate=True), name
        return None


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Commands, Finder)]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    return [SlashCommand("help", _("List the commands"), _help, immediate=True, rank=20)]


async def _help(ctx: Context, arguments: str) -> Display:
    commands = sorted(ctx.registry.all(SlashCommand).values(), key=lambda c: (c.rank, c.name))
    rows = []
    for command in commands:
        usage, about = f"/{command.name} {command.hint}".strip(), command.description.rstrip(".。")
        if len(usage) <= _USAGE_CHARS:
            rows.append((usage, about))
        else:  # spaces give a long list of choices places to break at
            rows += [(f"/{command.name}", about), ("", re.sub(r" ?\| ?", " | ", command.hint))]
    return Display("table", rows=((_("Command"), _("What it does")), *rows))


async def _unknown(ctx: Context, name: str) -> None:
    from difflib import get_close_matches

    commands = ctx.registry.all(SlashCommand)
    names = [*commands, *(alias for command in commands.values() for alias in command.aliases)]
    if similar := get_close_matches(name.lower(), names, 1):
        text = _("There is no command /{name}. Did you mean /{similar}?")
        raise DeepCodeError(text.format(name=name, similar=similar[0]))
    raise DeepCodeError(_("There is no command /{name}. /help lists them.").format(name=name))
