"""`/export`: saves a conversation as a Markdown file."""

import asyncio
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path

from deepcode_builtin.sessions.picker import pick
from deepcode_sdk import Choice, Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved, Sessions
from deepcode_sdk.storage import write_atomically

_ = translator(__file__)
NAME_CHARS = 40


async def export(ctx: Context, arguments: str) -> str | None:
    name, flags = re.subn(r"(?:^|\s)--full(?=\s|$)", "", arguments)
    session = ctx.get(Sessions).current()
    if not session.turns and not ctx.log.epoch:
        raise DeepCodeError(_("There is no conversation yet."))
    return await save(ctx, session, name.strip().strip("\"'"), full=bool(flags))


async def save(ctx: Context, session: Saved, name: str, full: bool) -> str | None:
    path = target(ctx.cwd / os.path.expanduser(name), session)
    if os.path.exists(path):
        text = _("{path} exists.").format(path=path)
        if not ctx.interactive:
            raise DeepCodeError(f"{text} " + _("Give another name."))
        choices = [Choice("no", _("Keep it")), Choice("yes", _("Replace it"))]
        if await pick(ctx, "", text, choices) != "yes":
            return None
    sessions = ctx.get(Sessions)
    await asyncio.to_thread(lambda: write(path, sessions.export(session, full)))
    return _("Exported to {path}").format(path=path)


def target(path: Path, session: Saved) -> Path:
    """`path` or, if that is a folder, a file in it that is named for the session."""
    if not os.path.isdir(path):
        return path
    words = re.sub(r"\W+", "-", session.title)[:NAME_CHARS].strip("-") or session.id
    return path / f"{time.strftime('%Y-%m-%d')}-{words}.md"


def write(path: Path, parts: Iterable[str]) -> None:
    if "\0" in str(path) or len(os.fsencode(path.name)) > 200:
        raise DeepCodeError(_("That cannot be the name of a file."))
    write_atomically(path, "".join(parts).encode(errors="replace"))
