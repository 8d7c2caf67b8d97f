"""Keeps a session that is in a worktree from changing the main checkout unasked, in any mode."""

import os
from pathlib import Path

from deepcode_sdk import Call, Context, Verdict
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.worktrees import CURRENT, copies

_ = translator(__file__)


def judge(ctx: Context, call: Call) -> Verdict | None:
    if call.name == "ExitWorktree" and "worktree" in ctx.settings.options and not ctx.parent:
        return Verdict("ask", _("You started this session with --worktree."))
    entered, rules = ctx.log.recall(CURRENT), ctx.get(Permissions)
    depth = len(Path(entered["folder"]).relative_to(entered["path"]).parts)
    main, *own = ([p, *p.parents][depth] for p in (ctx.project, *map(Path, copies(ctx))))
    places = list(rules.targets(call))
    if any(effect.kind == "execute" for effect in call.effects) and not rules.read_only(call):
        places.append(ctx.cwd)
    for place in map(Path, map(os.path.realpath, places)):
        if place.is_relative_to(main) and not any(map(place.is_relative_to, own)):
            text = _("{path} is in the main checkout, and this work belongs in {worktree}.")
            return Verdict("ask", text.format(path=place, worktree=entered["folder"]))
    return None
