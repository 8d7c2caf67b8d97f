"""Background commands and agents, the tools that follow them, Ctrl+B and `/tasks`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from attrs import evolve

from deepcode_sdk import (
    Call,
    Context,
    Service,
    Setting,
    SlashCommand,
    StatusLine,
    Tool,
    ToolSpec,
    hookimpl,
    lazy,
)
from deepcode_sdk.composer import Key
from deepcode_sdk.i18n import translator
from deepcode_sdk.tasks import Tasks

if TYPE_CHECKING:
    from deepcode_builtin.tasks.board import Board

_ = translator(__file__)
JOBS = "tasks.jobs"
_HERE = "deepcode_builtin.tasks"
_TEXT, _NUMBER, _FLAG = {"type": "string"}, {"type": "number"}, {"type": "boolean"}
_IDS = {"type": "array", "items": {"type": ["string", "integer"]}}
_ITEM = {
    "subject": _TEXT,
    "description": _TEXT,
    "activeForm": _TEXT,
    "metadata": {"type": "object"},
}
_STATUS = {"type": "string", "enum": ["pending", "in_progress", "completed", "deleted"]}
_ID_NAMES = ("task_id", "taskId", "bash_id", "shell_id", "id")
_TAKE_AN_ID = ("TaskGet", "TaskOutput", "TaskStop", "TaskUpdate", "Monitor")


def board_of(ctx: Context) -> "Board":
    return cast("Board", ctx.get(Tasks))


def _can_detach(ctx: Context) -> bool:
    return bool(board_of(ctx).foreground())


def _tool(name: str, about: str, fields: Mapping[str, Any], function: str, **more: Any) -> Tool:
    required = {"required": ["task_id"]} if next(iter(fields), "") == "task_id" else {}
    spec = ToolSpec(name, about, {"type": "object", "properties": fields, **required})
    run, subject = lazy(f"{_HERE}.tools:{function}"), next(iter(fields), "")
    return Tool(
        spec, run, effects=lambda ctx, arguments: (), subject=subject, deferred=True, **more
    )


_TOOLS = [
    _tool(
        "TaskCreate",
        "Add a checklist item or background job. With `command` or `prompt` it starts a"
        " background command or sub-agent; with only `subject` it adds a checklist item.",
        {**_ITEM, "command": _TEXT, "prompt": _TEXT, "subagent_type": _TEXT},
        "create",
    ),
    _tool("TaskList", "List background jobs and checklist items", {}, "overview", read_only=True),
    _tool("TaskGet", "Show one job or checklist item", {"task_id": _TEXT}, "get", read_only=True),
    _tool(
        "TaskOutput",
        "Wait for a background job's output. It waits for the job's end, up to `timeout` ms"
        " (30000; at most 600000), unless `block` is false.",
        {"task_id": _TEXT, "block": _FLAG, "timeout": _NUMBER},
        "output",
        read_only=True,
        aliases=("BashOutput",),
    ),
    _tool("TaskStop", "Stop a background job", {"task_id": _TEXT}, "stop", aliases=("KillShell",)),
    _tool(
        "TaskUpdate",
        "Change a checklist item. Of a job, only the `subject` can change.",
        {"task_id": _TEXT, **_ITEM, "status": _STATUS, "owner": _TEXT}
        | {"addBlocks": _IDS, "addBlockedBy": _IDS},
        "update",
    ),
    _tool(
        "Monitor",
        "Get a command's output lines as they come. Give a `command` that prints only the events"
        " that matter, unbuffered, or a running job's `task_id`. It lasts `timeout_ms` (300000)"
        " unless `persistent`.",
        {"command": _TEXT, "task_id": _TEXT, "description": _TEXT}
        | {"timeout_ms": _NUMBER, "persistent": _FLAG},
        "monitor",
    ),
]


@hookimpl
def deepcode_tools() -> list[Tool]:
    return _TOOLS


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Tasks, lazy(f"{_HERE}.board:Board"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [Setting("tasks.maxRunning", int, 64, "Background jobs that a session may run at once.")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, run = _("List background jobs, show one, or stop one."), lazy(f"{_HERE}.view:command")
    return [SlashCommand("tasks", about, run, "[ID | stop ID|all]", ("background", "bashes"), True)]


@hookimpl
def deepcode_contributions() -> list[Key]:
    detach, stop = lazy(f"{_HERE}.view:detach"), lazy(f"{_HERE}.view:stop_agents")
    return [
        Key("task:background", _("move to the background"), ("ctrl+b",), detach, _can_detach),
        Key("chat:killAgents", _("stop background agents"), ("ctrl+x ctrl+k",), stop),
    ]


@hookimpl
def deepcode_statuslines() -> list[StatusLine]:
    async def render(ctx: Context) -> str:
        count = len(board_of(ctx).running()) if ctx.log.recall(JOBS) else 0
        return _("{n} in the background").format(n=count) if count else ""

    return [StatusLine("tasks", render)]


@hookimpl(tryfirst=True)
async def deepcode_session_end(ctx: Context) -> None:
    if ctx.log.recall(JOBS):
        await board_of(ctx).close()


@hookimpl
def deepcode_prepare_call(ctx: Context, call: Call) -> Call | None:
    """A TaskCreate that starts a job becomes the Bash or Task call that it is, for the rules."""
    given = call.arguments
    if call.name == "TaskCreate" and call.name in ctx.tools:
        title = given.get("subject") or given.get("description") or ""
        start = {"description": title, "run_in_background": True}
        for name, keys in ("Bash", ("command",)), ("Task", ("prompt", "subagent_type")):
            if given.get(keys[0]):
                own = {key: given[key] for key in keys if key in given}
                return evolve(call, name=name, arguments={**own, **start})
    elif call.name in _TAKE_AN_ID and (ids := [given[key] for key in _ID_NAMES if key in given]):
        rest = {key: value for key, value in given.items() if key not in _ID_NAMES}
        return evolve(call, arguments={"task_id": str(ids[0]).removeprefix("#"), **rest})
    return None


@hookimpl
def deepcode_before_step(ctx: Context) -> list[str] | None:
    return board_of(ctx).news() if ctx.log.recall(JOBS) else None


@hookimpl(tryfirst=True)
async def deepcode_turn_stopping(ctx: Context) -> list[str] | None:
    return await board_of(ctx).last_news() if ctx.log.recall(JOBS) else None
