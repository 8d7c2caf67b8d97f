"""EnterWorktree and ExitWorktree."""

import os
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.worktrees import hooked
from deepcode_builtin.worktrees.furnishing import HOLDER
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.i18n import translator
from deepcode_sdk.worktrees import CURRENT, Worktrees

_ = translator(__file__)


async def enter(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    name = _name_of(ctx, path) if (path := arguments.get("path")) else arguments.get("name", "")
    report = await ctx.get(Worktrees).enter(name, arguments.get("baseBranch", ""))
    return ToolResult(report, summary=ctx.log.recall(CURRENT)["branch"])


async def leave(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    if ctx.parent:
        raise ToolError("A sub-agent leaves its worktree when it ends. Just give your answer.")
    action = arguments.get("action")
    left = await ctx.get(Worktrees).leave(action == "keep" if action else None)
    return ToolResult(left.text, summary=left.branch or ("" if left.path else _("no changes")))


def _name_of(ctx: Context, path: str) -> str:
    folder, holder = (ctx.cwd / os.path.expanduser(path)).resolve(), ctx.project / HOLDER
    for name, made in hooked.listed(ctx).items():
        if made == folder:
            return name
    if folder.parent != holder or not folder.is_dir():
        raise ToolError(
            f"{folder} is no worktree in {holder}. For another, the user can start DeepCode there."
        )
    return folder.name
