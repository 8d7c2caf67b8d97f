"""Plan mode's way in and out: EnterPlanMode, ExitPlanMode, `/plan` and `planModel`."""

from typing import TYPE_CHECKING, Any, Protocol, cast

from deepcode_sdk import (
    Context,
    Option,
    Prompt,
    Section,
    Service,
    Setting,
    SlashCommand,
    Tool,
    ToolSpec,
    hookimpl,
    lazy,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE
from deepcode_sdk.protocol import Event, Rebased

if TYPE_CHECKING:
    from deepcode_builtin.plan.planner import Planner

_ = translator(__file__)
PLAN, APPROVED = "plan", "plan.approved"
_HERE = "deepcode_builtin.plan"
_ENTER = "Agree on a plan before a large or unclear change. You can then only read."
_EXIT = "Submit your plan for approval. If the user approves it, plan mode ends."


class Planning(Protocol):
    """This plugin's own state, which the top session holds."""


def planner_of(ctx: Context) -> "Planner":
    return cast("Planner", ctx.lineage[-1].get(Planning))


def _tool(name: str, about: str, function: str, **fields: Any) -> Tool:
    spec = ToolSpec(name, about, {"type": "object", "properties": fields})
    run = lazy(f"{_HERE}.approval:{function}")
    return Tool(spec, run, effects=lambda ctx, arguments: (), deferred=True)


@hookimpl
def deepcode_tools() -> list[Tool]:
    plan = {"type": "string", "description": "The whole plan, in Markdown"}
    return [
        _tool("EnterPlanMode", _ENTER, "enter"),
        _tool("ExitPlanMode", _EXIT, "leave", plan=plan),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Planning, lazy(f"{_HERE}.planner:Planner"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "The model for plan mode, in a session of its own. By default, the session's."
    return [Setting("planModel", str, "", about, sticky=True)]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [Option(("--plan-model",), "The model that plans.", setting="planModel", metavar="NAME")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, run = _("Plan first, and change nothing until you approve."), f"{_HERE}.approval:command"
    return [SlashCommand("plan", about, lazy(run), _("[TASK | show | off]"), rank=15)]


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    if ctx.settings[MODE] != PLAN or "ExitPlanMode" not in ctx.tools:
        return None
    from deepcode_builtin.plan.approval import guidance

    return [Section("planning", guidance(ctx), "session", order=91)]


@hookimpl(trylast=True)
async def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    if ctx.settings[MODE] != PLAN or ctx.parent or prompt.handled:
        return None
    return await planner_of(ctx).take(prompt)


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if (
        isinstance(event, Rebased)
        and event.reason.startswith("compact")
        and ctx.log.recall(APPROVED)
    ):
        lazy(f"{_HERE}.approval:recall")(ctx)
