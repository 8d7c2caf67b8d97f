"""Reads `/rewind`'s arguments, and asks for what they leave open."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.rewind import actions
from deepcode_builtin.rewind.actions import Conflicts, Destination
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Message, Question
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.context_window import Compactor
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Draft
from deepcode_sdk.text import clean, gist, shortened

_ = translator(__file__)
ACTIONS = ("both", "code", "conversation", "summarise-from", "summarise-to", "preview")
LABEL_CHARACTERS, NAMED_FILES, QUOTED_CHARACTERS = 70, 3, 400


class Turn(NamedTuple):
    """A prompt, counted from 1, and its place among the messages."""

    number: int
    place: int
    message: Message


async def rewind(ctx: Context, arguments: str) -> Display | str | None:
    words = arguments.lower().replace("summarize", "summarise").split()
    force = "--force" in words
    words = [word for word in words if word != "--force"]
    said = [(n, m) for n, m in enumerate(ctx.log.messages) if m.role == "user" and not m.source]
    turns = [Turn(number, *item) for number, item in enumerate(said, 1)]
    if words == ["undo"]:
        return await _undo(ctx, "overwrite" if force else "keep")
    if words[2:] or (words[1:] and words[1] not in ACTIONS):
        raise _usage()
    if not turns and not (ctx.interactive and not words and actions.last(ctx)):
        return _("There is nothing to rewind yet.")
    if words == ["list"] or not (words or ctx.interactive):
        return _table(ctx, turns)
    if words[1:]:
        return await _act(ctx, _named(turns, words[0]), words[1], "overwrite" if force else "keep")
    if not ctx.interactive:
        raise _usage()
    name = words[0] if words else await _ask_turn(ctx, turns)
    if name == "undo":
        return await _undo(ctx, "ask")
    if name and (action := await _ask_action(ctx, turn := _named(turns, name))):
        return await _act(ctx, turn, action, "overwrite" if force else "ask")
    return None


async def _act(ctx: Context, turn: Turn, action: str, conflicts: Conflicts) -> Display | str | None:
    message, point = turn.message, actions.point_of(ctx, turn.message.id)
    if action == "preview":
        shown = await ctx.get(Checkpoints).show(point, backwards=True)
        return shown or _("No file would be restored.")
    if action.startswith("summarise"):
        bounds = (turn.place, None) if action == "summarise-from" else (0, turn.place)
        return _undo_hint() if await actions.summarise(ctx, *bounds) else _unchanged()
    to = Destination("" if action == "code" else message.id, point, action != "conversation")
    earlier = actions.last(ctx)
    if (lines := await actions.go(ctx, to, conflicts)) is None:
        return _unchanged()
    if to.before:
        ctx.emit(Draft(message.text, message.images))
        lines.insert(
            0, _("The conversation is back to just before: {text}").format(text=_label(turn))
        )
    return "\n".join(lines if actions.last(ctx) == earlier else [*lines, _undo_hint()])


async def _undo(ctx: Context, conflicts: Conflicts) -> str:
    if (origin := actions.last(ctx)) is None:
        raise DeepCodeError(_("There is no rewind to undo."))
    lines = await actions.go(ctx, origin, conflicts)
    return _unchanged() if lines is None else "\n".join([_("The rewind is undone."), *lines])


async def _ask_turn(ctx: Context, turns: Sequence[Turn]) -> str:
    rows = zip(turns, _changes(ctx, turns), strict=True)
    choices = [Choice(turn.message.id, _label(turn), files) for turn, files in rows][::-1]
    if actions.last(ctx):
        about = _("Back to how things were just before it")
        choices.append(Choice("undo", _("Undo the last rewind"), about))
    question = Question(_("Go back to just before which message?"), tuple(choices), _("Rewind"))
    answer = await ctx.ask(question)
    return "".join(answer.choices[:1]) if answer else ""


async def _ask_action(ctx: Context, turn: Turn) -> str:
    checkpoints, notes, choices = ctx.find(Checkpoints), [], []
    if checkpoints:
        changes, gaps = await checkpoints.preview(checkpoints.point(turn.message.id))
        if changes:
            files = _names([c.path for c in changes if not c.folder] or [changes[0].path])
            choices += [
                Choice("both", _("Restore the code and the conversation"), files),
                Choice("code", _("Restore the code only")),
            ]
        else:
            notes = [_("No recorded change to files is left to restore."), *gaps]
    choices.append(Choice("conversation", _("Restore the conversation only")))
    if ctx.find(Compactor):
        later, earlier = _("Summarise from here"), _("Summarise up to here")
        choices += [Choice("summarise-from", later)]
        choices += [Choice("summarise-to", earlier)] * (turn.number > 1)
    quoted = Display("text", shortened(turn.message.text, QUOTED_CHARACTERS))
    title = _("Rewind to just before this")
    answer = await ctx.ask(Question("\n".join(notes), tuple(choices), title, quoted))
    return "".join(answer.choices[:1]) if answer else ""


def _named(turns: Sequence[Turn], name: str) -> Turn:
    """By its number, by its number from the end, or by its message's id."""
    for turn in turns:
        if name in (str(turn.number), str(turn.number - len(turns) - 1), turn.message.id):
            return turn
    if name in ACTIONS:
        raise _usage()
    text = _("There is no turn {name}: give 1 to {n}, or see /rewind list.")
    raise DeepCodeError(text.format(name=name, n=len(turns)))


def _table(ctx: Context, turns: Sequence[Turn]) -> Display:
    pairs = zip(turns, _changes(ctx, turns), strict=True)
    rows = [(str(turn.number), _label(turn), files) for turn, files in pairs]
    return Display("table", rows=((_("Turn"), _("Message"), _("Files changed")), *rows))


def _changes(ctx: Context, turns: Sequence[Turn]) -> list[str]:
    """For each turn, the files that were changed before the next."""
    if not turns or (checkpoints := ctx.find(Checkpoints)) is None:
        return [""] * len(turns)
    points = [*(checkpoints.point(turn.message.id) for turn in turns), checkpoints.point()]
    return [
        _names(checkpoints.touched(start, end, restores=False)) for start, end in pairwise(points)
    ]


def _names(paths: Sequence[Path]) -> str:
    names = clean(", ".join(path.name for path in paths[:NAMED_FILES]))
    more = len(paths) - NAMED_FILES
    return _("{names} and {n:,} more").format(names=names, n=more) if more > 0 else names


def _label(turn: Turn) -> str:
    return gist(turn.message.text, LABEL_CHARACTERS) or _("(an image)")


def _usage() -> DeepCodeError:
    text = _("Usage: /rewind [list | undo | TURN [{actions}]] [--force]")
    return DeepCodeError(text.format(actions="|".join(ACTIONS)))


def _undo_hint() -> str:
    return _("To take this back: /rewind undo")


def _unchanged() -> str:
    return _("Nothing was changed.")
