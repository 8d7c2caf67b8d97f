"""Gives a session or a sub-agent its own copy of the project, in a git worktree."""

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
    ToolSpec,
    Verdict,
    hookimpl,
    lazy,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.worktrees import CURRENT, Worktrees

_ = translator(__file__)
RESUME = "worktree.resume"
_ENTER = (
    "Work in a git worktree. Use it only when the user asks for one. The session moves to a"
    " separate copy of the project, on its own branch, until ExitWorktree."
)
_EXIT = (
    "Leave the worktree. Changes are committed to its branch, which is kept for merging. One with"
    " no changes is removed."
)


def _tool(name: str, run: str, about: str, /, **properties: object) -> Tool:
    spec = ToolSpec(name, about, {"type": "object", "properties": properties})
    work, edit = lazy(f"{__name__}.tools:{run}"), [Effect("unknown", "write-in-cwd")]
    return Tool(spec, work, effects=lambda *_: edit, subject=next(iter(properties)), deferred=True)


_TOOLS = [
    _tool(
        "EnterWorktree",
        "enter",
        _ENTER,
        name={"type": "string", "description": "A new or existing one. Default: a new one."},
        path={"type": "string", "description": "An existing one's folder, in place of name."},
        baseBranch={"type": "string", "description": "What a new one starts from."},
    ),
    _tool(
        "ExitWorktree",
        "leave",
        _EXIT,
        action={"type": "string", "enum": ["keep", "remove"], "description": "For the folder."},
        discard_changes={"type": "boolean", "description": "No effect: work is never deleted."},
    ),
]


@hookimpl
def deepcode_tools() -> list[Tool]:
    return _TOOLS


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
    branch = f", on the branch {entered['branch']}" if entered["branch"] else ""
    text = (
        f"You work in the {'git ' if branch else ''}worktree {entered['folder']}{branch}."
        f" Take any path in {ctx.project} to mean its copy there, and leave the original alone."
    )
    return [Section("worktree", text, "session")]


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    return lazy(f"{__name__}.guard:judge")(ctx, call) if ctx.log.recall(CURRENT) else None
