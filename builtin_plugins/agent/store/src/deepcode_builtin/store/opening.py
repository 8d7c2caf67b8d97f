"""Opens the session that the command line asks for."""

import asyncio
import re
from pathlib import Path

from deepcode_builtin.store.logfile import InUseError, LogFile, replayed
from deepcode_builtin.store.unsaved import Unsaved
from deepcode_sdk import Context, DeepCodeError, SlashCommand, Store
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Event, Switch
from deepcode_sdk.storage import project_folder
from deepcode_sdk.text import new_uuid

_ = translator(__file__)
CHILDREN = "children"
CLEANUP_DELAY_SECONDS = 5


def sessions_folder(ctx: Context) -> Path:
    return project_folder(ctx.home, ctx.project) / "sessions"


def open_session(ctx: Context) -> Store:
    options = ctx.settings.options
    keep = "no_session_persistence" not in options
    if ctx.parent:
        path = ctx.parent.scratch / CHILDREN / f"{new_uuid()}.jsonl"
        return LogFile(ctx, path, exists=False) if keep else Unsaved(path.with_suffix(""))
    forks = "fork_session" in options
    given = [name for name in ("continue", "resume", "session_id") if name in options]
    if len(given) > 1 + (forks and "session_id" in given):
        first, second = (f"--{name.replace('_', '-')}" for name in given[:2])
        text = _("{first} and {second} each name a session. Give only one.")
        raise DeepCodeError(text.format(first=first, second=second))
    path = _new_path(ctx)
    if forks or "continue" in options or "resume" in options:
        return _reopen(ctx, path, keep, forks)
    return LogFile(ctx, path, exists=False) if keep else Unsaved(path.with_suffix(""))


async def begin(ctx: Context) -> None:
    """Let the user choose a session if they must, and see to old ones a little later."""
    store = ctx.get(Store)
    if not isinstance(store, Unsaved) or store.wanted is None:
        ctx.background(_clean_up(ctx))
        return
    events: list[Event] = []
    stop = ctx.listen(events.append)
    await ctx.registry.all(SlashCommand)["resume"].run(ctx, store.wanted)
    stop()
    if not any(isinstance(event, Switch) for event in events):
        raise DeepCodeError(_("No session was chosen."), "cancelled")
    await asyncio.sleep(0)  # the front end leaves now, before other plugins start for nothing


def _new_path(ctx: Context) -> Path:
    name = ctx.settings.options.get("session_id")
    if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}", name):
        text = _("{name!r} is no session id: use up to 100 letters, digits, - and _.")
        raise DeepCodeError(text.format(name=name))
    if (path := sessions_folder(ctx) / f"{name or new_uuid()}.jsonl").exists():
        raise DeepCodeError(
            _("Session {id} exists. To go on with it: --resume {id}").format(id=name)
        )
    return path


def _reopen(ctx: Context, new: Path, keep: bool, forks: bool) -> Store:
    from deepcode_builtin.store import forking, listing, offers

    name, folder = ctx.settings.options.get("resume"), new.with_suffix("")
    asks = ctx.interactive and ctx.registry.find(SlashCommand, "resume") is not None
    if name == "" and asks:
        return Unsaved(folder, wanted="")
    if name == "":
        raise DeepCodeError(_("--resume needs an id here. See: deepcode sessions list"))
    try:
        found = listing.find(ctx.home, new.parent, name or "")
    except DeepCodeError:
        if name and asks:
            return Unsaved(folder, wanted=name)
        raise
    listing.check_project(found, new.parent)
    if not keep:
        return Unsaved(folder, replayed(ctx, found.path))
    if forks:
        forking.fork(found, new)
        return LogFile(ctx, new, exists=True, forked=True)
    offers.take_up(found.path)
    try:
        return LogFile(ctx, found.path, exists=True)
    except InUseError as error:
        if asks:
            return Unsaved(folder, wanted=found.id)
        raise DeepCodeError(f"{error} " + _("To go on in a copy, add --fork-session.")) from None


async def _clean_up(ctx: Context) -> None:
    await asyncio.sleep(CLEANUP_DELAY_SECONDS)
    from deepcode_builtin.store.removal import daily

    await daily(ctx)
