"""`/branch` and `/teleport`: going on from the end of any turn, in a copy or in place."""

import asyncio
from collections.abc import Sequence

from deepcode_builtin.sessions import wording
from deepcode_builtin.sessions.picker import move, pick
from deepcode_sdk import Choice, Context, DeepCodeError
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions, Turn

_ = translator(__file__)
LABEL_CHARS = 100
_NOW, _KEEP = "now", -1


async def branch(ctx: Context, title: str) -> str | None:
    sessions, turns = ctx.get(Sessions), await _turns(ctx)
    chosen: str | None = _NOW
    if ctx.interactive and (earlier := _choices(turns)):
        now = Choice(_NOW, _("From here"), _("the whole conversation"))
        chosen = await pick(ctx, _("Branch after which turn?"), "", [now, *earlier])
    if chosen is None:
        return None
    turn = next((turn for turn in turns if turn.id == chosen), None)
    point = await _code_wanted(ctx, turns, turn) if turn else _KEEP
    if point is None:
        return None
    fork = await asyncio.to_thread(
        sessions.fork, sessions.current(), turn.until if turn else "", title
    )
    report, back = await _restore(ctx, point), _("The original is kept. To go back: /resume {id}")
    parts = report, move(ctx, fork, forked=True) or back.format(id=wording.short(ctx.session_id))
    return "\n".join(filter(None, parts))


async def teleport(ctx: Context, number: str) -> str | None:
    sessions, turns = ctx.get(Sessions), await _turns(ctx)
    if number or not ctx.interactive:
        if not (number.isdecimal() and len(number) < 10 and 1 <= int(number) <= len(turns)):
            raise DeepCodeError(_("Give the number of a turn, from 1 to {n}.").format(n=len(turns)))
        chosen: str | None = turns[int(number) - 1].id
    elif choices := _choices(turns):
        chosen = await pick(ctx, _("Go to the end of which turn?"), "", choices)
    else:
        return _("There is no other turn to go to.")
    if (turn := next((turn for turn in turns if turn.id == chosen), None)) is None:
        return None
    if not turn.until:
        return _("You are at the end of that turn.")
    if (point := await _code_wanted(ctx, turns, turn)) is None:
        return None
    then = await asyncio.to_thread(sessions.history, sessions.current(), turn.until)
    ctx.log.rebase("teleport", history=then.messages)
    arrived = _("You are at the end of turn {n}. /teleport still reaches the others.")
    parts = arrived.format(n=turns.index(turn) + 1), wording.exchange(turn.prompt, turn.answer)
    return "\n".join(filter(None, [*parts, await _restore(ctx, point)]))


async def _turns(ctx: Context) -> Sequence[Turn]:
    sessions = ctx.get(Sessions)
    if turns := await asyncio.to_thread(sessions.turns, sessions.current()):
        return turns
    raise DeepCodeError(_("There is no conversation yet."))


def _choices(turns: Sequence[Turn]) -> list[Choice]:
    """The latest first, and without the one whose end is now."""
    choices = []
    for number, turn in enumerate(turns, 1):
        notes = wording.age(turn.time) * bool(turn.time), _("left behind") * turn.left
        label = _("Turn {n}: {prompt}").format(n=number, prompt=turn.prompt[:LABEL_CHARS])
        about = " · ".join(filter(None, notes))
        if turn.until:
            choices.append(Choice(turn.id, label, about, preview=wording.exchange("", turn.answer)))
    return choices[::-1]


async def _code_wanted(ctx: Context, turns: Sequence[Turn], turn: Turn) -> int | None:
    """The checkpoint to put the files back to, or `_KEEP`; `None` if the user backs out."""
    checkpoints = ctx.find(Checkpoints)
    if checkpoints is None or not ctx.interactive:
        return _KEEP
    try:
        point = _point_after(checkpoints, turn, turns[turns.index(turn) + 1 :])
    except DeepCodeError:
        ctx.notify(_("That turn has no checkpoint, so the files stay as they are."))
        return _KEEP
    if not (changed := checkpoints.touched(point)):
        return _KEEP
    choices = [
        Choice("code", _("Take the code there too"), _("You see the diff first.")),
        Choice("keep", _("Only the conversation"), _("The files stay as they are now.")),
    ]
    text = _("The agent has changed {n} file(s) since that turn.").format(n=len(changed))
    return {"code": point, "keep": _KEEP}.get(await pick(ctx, "", text, choices) or "")


def _point_after(checkpoints: Checkpoints, turn: Turn, later: Sequence[Turn]) -> int:
    """Where the turn ended. The next one may begin elsewhere, with a restore between the two."""
    start, end = checkpoints.point(turn.id), checkpoints.point(later[0].id if later else None)
    changes = (c for path in checkpoints.touched(start, end) for c in checkpoints.history(path))
    return max([start, *(c.point + 1 for c in changes if c.turn == turn.id and c.tool != "rewind")])


async def _restore(ctx: Context, point: int) -> str:
    restored = None if point == _KEEP else await ctx.get(Checkpoints).offer(point)
    return restored.report if restored else ""
