"""Gives a session or a sub-agent its own copy of the project, in a git worktree."""

from typing import Annotated, Literal

from deepcode_sdk import (
    Call,
    Context,
    Effect,
    Option,
    Section,
    Service,
    Setting,
    SlashCommand,
    StatusLine,
    Tool,
    ToolError,
    ToolResult,
    Verdict,
    hookimpl,
    lazy,
    tool,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.worktrees import CURRENT, Worktrees

_ = translator(__file__)
RESUME = "worktree.resume"
_EDIT = [Effect("unknown", "write-in-cwd")]


@tool(name="EnterWorktree", effects=_EDIT, deferred=True)
async def enter(
    ctx: Context,
    name: Annotated[str, "A new or existing worktree. Default: a new one."] = "",
    path: Annotated[str, "An existing worktree's folder, in place of name."] = "",
    baseBranch: Annotated[str, "What a new one starts from."] = "",
) -> ToolResult:
    """Work in a git worktree. Use it only when the user asks for one. The session moves to a
    separate copy of the project, on its own branch, until ExitWorktree."""
    if path:
        name = lazy(f"{__name__}.service:name_of")(ctx, path)
    report = await ctx.get(Worktrees).enter(name, baseBranch)
    return ToolResult(report, summary=ctx.log.recall(CURRENT)["branch"])


@tool(name="ExitWorktree", effects=_EDIT, deferred=True)
async def leave(
    ctx: Context,
    action: Annotated[Literal["keep", "remove"] | None, "What to do with the folder."] = None,
    discard_changes: Annotated[bool, "Has no effect: work is never deleted."] = False,
) -> ToolResult:
    """Leave it. Changes are committed to the worktree's branch, which is kept for merging. A
    worktree with no changes is removed."""
    if ctx.parent:
        raise ToolError("A sub-agent leaves its worktree when it ends. Just give your answer.")
    left = await ctx.get(Worktrees).leave(action == "keep" if action else None)
    return ToolResult(left.text, summary=left.branch or _("no changes"))


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [enter, leave]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Worktrees, lazy(f"{__name__}.service:SessionWorktrees"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    def setting(key: str, kind: type | tuple[type, ...], default: object, about: str) -> Setting:
        return Setting(f"worktree.{key}", kind, default, about, claude=True)

    return [
        setting("baseRef", str, "head", "What a worktree starts from: head, fresh or a git ref."),
        setting("symlinkDirectories", list, [], "Untracked folders to link into each worktree."),
        setting("sparsePaths", list, [], "The only folders to check out in a worktree."),
        setting("bgIsolation", (bool, str), False, "Give each background agent a worktree."),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    about = "Work in a git worktree, new or existing."
    return [Option(("-w", "--worktree"), about, "optional", metavar="[NAME]", value="")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("List the git worktrees, enter one, or leave it.")
    run = lazy(f"{__name__}.command:run")
    return [SlashCommand("worktree", about, run, "[NAME | new | exit | remove NAME]")]


@hookimpl
def deepcode_statuslines() -> list[StatusLine]:
    async def render(ctx: Context) -> str:
        return f"⎇ {entered['name']}" if (entered := ctx.log.recall(CURRENT)) else ""

    return [StatusLine("worktree", render)]


@hookimpl
async def deepcode_session_start(ctx: Context) -> None:
    wanted = ctx.settings.options.keys() & {"worktree", "switched"} or ctx.log.recall(RESUME)
    if ctx.log.recall(CURRENT) or (wanted and not ctx.parent):
        await lazy(f"{__name__}.command:at_start")(ctx)


@hookimpl(trylast=True)
async def deepcode_session_end(ctx: Context) -> None:
    if ctx.log.recall(CURRENT):
        await lazy(f"{__name__}.command:at_end")(ctx)


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    if not (entered := ctx.log.recall(CURRENT)):
        return []
    text = (
        f"You work in the git worktree {entered['folder']}, on the branch {entered['branch']}."
        f" Take any path in {ctx.project} to mean its copy there, and leave the original alone."
    )
    return [Section("worktree", text, "session")]


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    return lazy(f"{__name__}.guard:judge")(ctx, call) if ctx.log.recall(CURRENT) else None
