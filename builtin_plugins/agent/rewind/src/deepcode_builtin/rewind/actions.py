"""Carries out a rewind, and keeps what it takes to undo it."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from deepcode_sdk import Context, DeepCodeError, Message
from deepcode_sdk.checkpoints import Checkpoints, Restored
from deepcode_sdk.context_window import Compactor
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.text import reminder

_ = translator(__file__)
KEY = "rewind.1"
MAX_TOLD = 50
Conflicts = Literal["ask", "keep", "overwrite"]


class Destination(NamedTuple):
    """A moment to go back to. `before` is the message or rebase that the conversation is to end
    before, if it goes back. The files were at `point` then, and go back too with `code`."""

    before: str
    point: int
    code: bool


def last(ctx: Context) -> Destination | None:
    """Where the last rewind started from."""
    kept = ctx.log.recall(KEY)
    return Destination(**kept) if kept else None


def point_of(ctx: Context, turn: str | None = None) -> int:
    checkpoints = ctx.find(Checkpoints)
    return checkpoints.point(turn) if checkpoints else 0


async def go(ctx: Context, to: Destination, conflicts: Conflicts) -> list[str] | None:
    """Return what to tell the user about the files, or `None` if they thought better of it."""
    history = await _history(ctx, to.before) if to.before else None
    origin, known = Destination("", point_of(ctx), False), len(ctx.log.messages)
    restored = await _restore(ctx, to.point, conflicts) if to.code else None
    if to.code and restored is None:
        return None
    origin = origin._replace(code=bool(restored and restored.done))
    if history is not None:
        news = [message for message in ctx.log.messages[known:] if message.source == "rewind"]
        ctx.log.rebase("rewind", history=[*history, *news])
        origin = origin._replace(before=ctx.log.epoch_id)
        if checkpoints := ctx.find(Checkpoints):
            _tell_of_unseen(ctx, checkpoints.touched(to.point))
    if origin.before or origin.code:
        ctx.log.remember(KEY, origin._asdict())
    return [restored.report] if restored else []


async def summarise(ctx: Context, start: int, end: int | None) -> bool:
    """Whether the user took the summary."""
    done = await ctx.get(Compactor).summarise(start, end) is not None
    if done:
        ctx.log.remember(KEY, Destination(ctx.log.epoch_id, point_of(ctx), False)._asdict())
    return done


async def _history(ctx: Context, before: str) -> Sequence[Message]:
    """From the log, since a compaction may have come later."""
    sessions = ctx.get(Sessions)
    return (await asyncio.to_thread(sessions.history, sessions.current(), before)).messages


async def _restore(ctx: Context, point: int, conflicts: Conflicts) -> Restored | None:
    if (checkpoints := ctx.find(Checkpoints)) is None:
        raise DeepCodeError(_("Files cannot be restored: the checkpoints plugin is disabled."))
    if conflicts == "ask":
        return await checkpoints.offer(point)
    changes = (await checkpoints.preview(point)).changes if conflicts == "overwrite" else ()
    return await checkpoints.restore(point, [change.path for change in changes])


def _tell_of_unseen(ctx: Context, paths: Sequence[Path]) -> None:
    """These files hold changes that the history no longer shows."""
    if not paths or (files := ctx.find(Files)) is None:
        return
    for path in paths:
        files.forget(path)
    lines = [f"- {files.label(path)}" for path in paths[:MAX_TOLD]]
    lines += [f"- and {len(paths) - MAX_TOLD} more"] * (len(paths) > MAX_TOLD)
    lead = "The user rewound the conversation. These files keep changes that you no longer see:"
    ctx.log.append(Message("user", reminder("\n".join([lead, *lines])), source="rewind"))
