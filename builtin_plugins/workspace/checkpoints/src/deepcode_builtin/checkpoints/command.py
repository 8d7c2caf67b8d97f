"""`/diff`, and the questions that come before a restore."""

import os
from pathlib import Path

from attrs import evolve

from deepcode_builtin.checkpoints import wording
from deepcode_sdk import Choice, Context, Display, Question
from deepcode_sdk.checkpoints import Checkpoints, Restored
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Shown

_ = translator(__file__)


async def diff(ctx: Context, name: str) -> Display | str:
    checkpoints = ctx.get(Checkpoints)
    only = [ctx.cwd / os.path.expanduser(name.removeprefix("@"))] if name else None
    shown = await checkpoints.show(only=only)
    if name:
        unchanged = _("The agent has not changed {path} in this session.").format(path=name)
        return evolve(shown, title=name) if shown else unchanged
    changes, gaps = await checkpoints.preview()
    notes = wording.troubles(changes, gaps, wording.labeller(ctx), _("Flagged:"))
    if shown is None:
        return "\n".join([_("The files hold no recorded changes from this session."), *notes])
    ctx.emit(Shown(evolve(shown, title=_("Changes in this session"))))
    return "\n".join(notes)


async def offer(ctx: Context, checkpoints: Checkpoints, point: int) -> Restored | None:
    changes, gaps = await checkpoints.preview(point)
    possible = [change for change in changes if not change.obstacle]
    if not possible or not ctx.interactive:
        return await checkpoints.restore(point)
    flagged, label = [change for change in possible if change.conflict], wording.labeller(ctx)
    choices = [Choice("restore", _("Restore"))]
    if flagged:
        choices = [
            Choice("restore", _("Restore, but leave the flagged files as they are")),
            Choice("overwrite", _("Restore the flagged files too")),
            *[Choice("choose", _("Choose among the flagged files"))] * (len(flagged) > 1),
        ]
    choices.append(Choice("cancel", _("Cancel")))
    shown = await checkpoints.show(point, backwards=True)
    text = "\n".join(wording.troubles(changes, gaps, label, _("Flagged:")))
    answer = await ctx.ask(Question(text, tuple(choices), _("Make these changes?"), shown))
    if answer is None or "cancel" in answer.choices:
        return None
    overwrite: list[Path] = [c.path for c in flagged] if "overwrite" in answer.choices else []
    if "choose" in answer.choices:
        files = tuple(Choice(str(n), label(c.path), c.conflict) for n, c in enumerate(flagged))
        answer = await ctx.ask(Question("", files, _("Restore which?"), multiple=True))
        if answer is None:
            return None
        overwrite = [c.path for n, c in enumerate(flagged) if str(n) in answer.choices]
    return await checkpoints.restore(point, overwrite)
