"""Sub-agents: the Task tool, the agents that users define, `--agent` and `/agents`."""

from typing import TYPE_CHECKING, cast

from attrs import evolve

from deepcode_sdk import (
    Call,
    Context,
    Option,
    Prompt,
    Section,
    Service,
    Setting,
    SlashCommand,
    Tool,
    ToolSpec,
    Verdict,
    hookimpl,
    lazy,
)
from deepcode_sdk.agents import Agents
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.trust import ProjectFiles

if TYPE_CHECKING:
    from deepcode_builtin.subagents.team import Team

_ = translator(__file__)
_HERE = "deepcode_builtin.subagents"
_DESCRIPTION = """Hand a broad search or a self-contained job to a sub-agent, which returns one \
report. It sees only your prompt, so include all it needs. Calls in one reply run in parallel."""
_PARAMETERS = {
    "type": "object",
    "properties": {
        "description": {"type": "string", "description": "3-5 words"},
        "prompt": {"type": "string"},
        "subagent_type": {"type": "string"},
        "model": {"type": "string"},
        "run_in_background": {"type": "boolean"},
        "isolation": {"type": "string", "enum": ["worktree"]},
    },
    "required": ["prompt"],
}


def team_of(ctx: Context) -> "Team":
    return cast("Team", ctx.get(Agents))


@hookimpl
def deepcode_tools() -> list[Tool]:
    # `read_only` lets several run at once; what a child does is judged call by call.
    spec, run = ToolSpec("Task", _DESCRIPTION, _PARAMETERS), lazy(f"{_HERE}.tool:run")
    return [Tool(spec, run, True, lambda ctx, arguments: (), None, "description", ("Agent",))]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Agents, lazy(f"{_HERE}.team:Team"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    main = "The agent that the session itself runs as."
    listing = "Tokens for the list of agents; past that, descriptions are shortened."
    return [
        Setting("agent", str, "", main, claude=True, sticky=True),
        Setting("agents.maxParallel", int, 32, "Sub-agents at work at once, at each depth."),
        Setting("agents.maxDepth", int, 3, "How deep sub-agents may nest; 0 allows none."),
        Setting("agents.maxTurns", int, 200, "Steps for a sub-agent that sets no limit itself."),
        Setting("agents.listingTokens", int, 4_000, listing),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [
        Option(("--agent",), "Run the session as this agent.", setting="agent", metavar="NAME"),
        Option(("--agents",), "More agents: JSON, a JSON file or a folder.", metavar="JSON|DIR"),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, run = _("List the sub-agents, show one, or make one."), lazy(f"{_HERE}.report:command")
    return [SlashCommand("agents", about, run, "[NAME | new WHAT IT DOES]")]


@hookimpl
def deepcode_contributions() -> list[Check | ProjectFiles]:
    items = lazy("deepcode_sdk.components:trust_items")
    return [
        Check("agents", _("Sub-agents"), lazy(f"{_HERE}.report:check")),
        ProjectFiles("agents", lambda settings: items(settings, "agents")),
    ]


@hookimpl(trylast=True)
async def deepcode_session_start(ctx: Context) -> None:
    if not ctx.parent and (ctx.settings["agent"] or "agents" in ctx.settings.options):
        await lazy(f"{_HERE}.casting:cast_session")(ctx)


@hookimpl(tryfirst=True)
def deepcode_prompt_sections(ctx: Context) -> list[Section]:
    return team_of(ctx).sections()


@hookimpl(tryfirst=True)
def deepcode_user_input(ctx: Context, prompt: Prompt) -> Prompt | None:
    opening = team_of(ctx).part.opening
    if not opening or ctx.log.messages:
        return None
    return evolve(prompt, text=f"{opening}\n\n{prompt.text}")


@hookimpl
def deepcode_prepare_call(ctx: Context, call: Call) -> Call | None:
    """Rules such as `Agent(explore)` must see an agent's real name, however the model spelt it."""
    name = call.arguments.get("subagent_type") if call.name == "Task" else None
    if isinstance(name, str) and (real := team_of(ctx).find(name)):
        return evolve(call, arguments={**call.arguments, "subagent_type": real})
    return None


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    return team_of(ctx).part.judge(ctx, call)
