"""Runs prompts later: in this session, or as jobs that `deepcode daemon` starts."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from deepcode_sdk import (
    Call,
    Context,
    Effect,
    Service,
    Setting,
    Skill,
    SlashCommand,
    Subcommand,
    Tool,
    ToolSpec,
    Verdict,
    hookimpl,
    lazy,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.schedules import TIMERS

if TYPE_CHECKING:
    from deepcode_builtin.schedule.timers import Timers

_ = translator(__file__)
POLICIES = ("silent", "notify-on-result", "notify-always")
JOB_PREFIX = "job-"


class Clockwork:
    """The key of a session's `Timers`."""


def timers_of(ctx: Context) -> "Timers":
    return cast("Timers", ctx.get(Clockwork))


def _effects(ctx: Context, arguments: Mapping[str, Any]) -> list[Effect]:
    lasting = arguments.get("durable") or str(arguments.get("id")).startswith(JOB_PREFIX)
    return [Effect("unknown")] if lasting else []


def _tool(name: str, run: str, about: str, *required: str, **fields: tuple[str, str]) -> Tool:
    properties: dict[str, Any] = {k: {"type": t, "description": d} for k, (t, d) in fields.items()}
    schema = {"type": "object", "properties": properties, "required": list(required)}
    work, subject = lazy(f"{__name__}.tools:{run}"), next(iter(fields), "")
    return Tool(ToolSpec(name, about, schema), work, False, _effects, None, subject, (), True)


_TOOLS = [
    _tool(
        "CronCreate",
        "create",
        "Schedule a prompt. It wakes this session, while that is open and idle. With durable, it is"
        " a job that outlives the session: the user approves it, and each run starts with an empty"
        " context and nobody to ask, so write a complete prompt and list the rules that it needs.",
        "cron",
        "prompt",
        cron=("string", "minute hour day month weekday, in the user's time zone: 0 9 * * 1-5"),
        prompt=("string", "What to do. Plain text; it is never run as a command."),
        recurring=("boolean", "false runs it once, at the next match. Default true."),
        durable=("boolean", "Only if the user wants it to outlive this session."),
        timezone=("string", "As Asia/Shanghai, if not the user's own."),
        allowedTools=("string", "Durable: more allow rules, as Bash(npm test *),Edit(docs/**)"),
        budgetUsd=("number", "Durable: the most that one run may spend."),
        notify=("string", f"Durable: {', '.join(POLICIES)}."),
        offPeak=("boolean", "Durable: wait for the provider's cheaper hours."),
    ),
    _tool("CronList", "listing", "List scheduled prompts.")._replace(read_only=True),
    _tool(
        "CronDelete", "delete", "Cancel a scheduled prompt.", "id", id=("string", "From CronList.")
    ),
    _tool(
        "ScheduleWakeup",
        "wakeup",
        "Be woken after a delay. It comes once, after your turn, and replaces an earlier wake-up.",
        delaySeconds=("number", "60 to 3600."),
        prompt=("string", "What to do then."),
        reason=("string", "Why this long, for the user."),
        stop=("boolean", "Cancel the wake-up instead."),
    ),
]


@hookimpl
def deepcode_tools() -> list[Tool]:
    return _TOOLS


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Clockwork, lazy(f"{__name__}.timers:Timers"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting("schedule.budgetUsd", float, 1, "What one run of a new job may spend, in USD."),
        Setting("schedule.timeoutMinutes", float, 120, "How long one run of a new job may take."),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    loop, schedule = (lazy(f"{__name__}.commands:{name}") for name in ("loop", "schedule"))
    repeat, jobs = _("Repeat a prompt in this session."), _("List, add or remove scheduled jobs.")
    return [
        SlashCommand("loop", repeat, loop, "[INTERVAL] PROMPT | stop [ID]"),
        SlashCommand("schedule", jobs, schedule, "[WHEN AND WHAT | remove ID]"),
    ]


@hookimpl
def deepcode_skills() -> list[Skill]:
    loop, schedule = (lazy(f"{__name__}.commands:{name}_skill") for name in ("loop", "schedule"))
    return [
        Skill("loop", "repeat or poll in this session", loop),
        Skill("schedule", "run a job at set times, unattended", schedule),
    ]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    schedule, daemon = (lazy(f"{__name__}.cli:load_{name}") for name in ("schedule", "daemon"))
    return [
        Subcommand("schedule", "Add, list, run and remove scheduled jobs.", schedule),
        Subcommand("daemon", "Run the scheduled jobs, or install that as a service.", daemon),
    ]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if ctx.interactive and not ctx.parent and ctx.log.recall(TIMERS):
        timers_of(ctx).resume()


@hookimpl
async def deepcode_before_step(ctx: Context) -> list[str] | None:
    return None if ctx.log.recall(TIMERS) is None else await timers_of(ctx).news()


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    durable = call.name == "CronCreate" and call.arguments.get("durable")
    return lazy(f"{__name__}.tools:judge")(ctx, call) if durable else None
