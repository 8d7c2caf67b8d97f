"""Goals: work that ends only when it has been planned, proved and independently verified."""

from collections.abc import Awaitable

from deepcode_sdk import (
    Call,
    Context,
    Option,
    Prompt,
    Reply,
    Section,
    Setting,
    SlashCommand,
    ToolError,
    hookimpl,
    lazy,
)
from deepcode_sdk.automation import Obligation
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Appended, CallFinished, Event, Rebased

_ = translator(__file__)
_HERE = "deepcode_builtin.goal"
# Keys in the session's log. By them the hooks know, importing nothing, that they have work.
GOAL, WANTED = "goal.1", "goal.1:wanted"


def active(ctx: Context) -> bool:
    """Whether this session is pursuing a goal. A sub-agent never is."""
    return not ctx.parent and bool(ctx.log.recall(GOAL, {}).get("status") == "active")


@hookimpl
def deepcode_settings() -> list[Setting]:
    checks = "Commands that every goal must pass, whatever its plan says."
    idle = "Warn after this many steps with no progress, and stop after twice as many; 0 is off."
    research = "Have a sub-agent research before the plan, and after each failed verification."
    return [
        Setting(
            "goal.maxAttempts", int, 3, "Verifications before a goal is given up.", sticky=True
        ),
        Setting("goal.checks", list, [], checks, accumulate=True),
        Setting("goal.strict", bool, False, "Have the agent review its work before the verifier."),
        Setting("goal.idleSteps", int, 0, idle),
        Setting("goal.research", bool, False, research),
        Setting("goal.verifierModel", str, "", "The verifier's model; by default the session's."),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    attempts = "Give a goal up after this many failed verifications. [default: 3]"
    return [
        Option(("--goal",), "Take the prompt as a goal: plan, prove and verify it.", "flag"),
        Option(("--max-attempts",), attempts, "count", "goal.maxAttempts", "N"),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, run = _("Work until a goal is verified as met."), lazy(f"{_HERE}.course:command")
    return [SlashCommand("goal", about, run, _("[GOAL|resume|clear]"), immediate=True, rank=25)]


@hookimpl
def deepcode_contributions() -> list[Obligation]:
    return [Obligation("goal", _shortfall)]


def _shortfall(ctx: Context) -> str:
    pursued = active(ctx) or ctx.log.recall(WANTED)
    return str(lazy(f"{_HERE}.course:shortfall")(ctx)) if pursued else ""


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if not ctx.parent:
        ctx.log.remember(WANTED, ctx.settings.options.get("goal"))
    if active(ctx):
        lazy(f"{_HERE}.course:restore")(ctx)


@hookimpl(trylast=True)  # once nothing has blocked the prompt
def deepcode_user_input(ctx: Context, prompt: Prompt) -> None:
    if ctx.log.recall(WANTED) and prompt.text.strip() and not prompt.handled:
        lazy(f"{_HERE}.course:begin")(ctx, prompt.text)


@hookimpl
def deepcode_prompt_sections(ctx: Context) -> list[Section] | None:
    return lazy(f"{_HERE}.wording:sections")(ctx) if active(ctx) else None


@hookimpl
def deepcode_before_step(ctx: Context) -> Awaitable[list[str]] | None:
    return lazy(f"{_HERE}.coaching:advice")(ctx) if active(ctx) else None


@hookimpl
def deepcode_before_call(ctx: Context, call: Call) -> None:
    if call.name == "TodoWrite" and active(ctx):
        raise ToolError("While there is a goal, GoalPlan and GoalStep keep the todo list.")


@hookimpl(trylast=True)  # after the todo list has followed a rewind
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, CallFinished) and active(ctx.lineage[-1]):
        lazy(f"{_HERE}.ledger:record")(ctx, event.call, event.result)
    elif isinstance(event, Appended) and event.message.source == "rewind" and ctx.log.recall(GOAL):
        lazy(f"{_HERE}.rewinding:reopen")(ctx)
    elif isinstance(event, Rebased) and active(ctx):
        lazy(f"{_HERE}.rewinding:keep_todos")(ctx)


@hookimpl(trylast=True)
def deepcode_turn_stopping(ctx: Context, reply: Reply) -> Awaitable[list[str]] | None:
    return lazy(f"{_HERE}.audit:stopping")(ctx, reply) if active(ctx) else None
