"""CronCreate, CronList, CronDelete and ScheduleWakeup."""

from collections.abc import Mapping
from typing import Any

from deepcode_builtin.schedule import installing, timers_of, times, wording
from deepcode_builtin.schedule.drafting import checked_prompt, draft
from deepcode_builtin.schedule.jobs import Job, Jobs
from deepcode_builtin.schedule.timers import WAKEUP, Timer, new_id
from deepcode_sdk import (
    Call,
    Choice,
    Context,
    DeepCodeError,
    Question,
    ToolError,
    ToolResult,
    Verdict,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import plain_text

_ = translator(__file__)
SHORTEST_WAKEUP, LONGEST_WAKEUP = 60, 3_600
_FOR_JOBS = ("allowedTools", "budgetUsd", "notify", "offPeak")


def judge(ctx: Context, call: Call) -> Verdict | None:
    """No rule or mode stands in for the user here: a job acts when nobody watches."""
    try:
        job = draft(ctx, call.arguments, by_user=False)
    except DeepCodeError:
        return None  # the call fails in the same way, with the reason
    return Verdict("ask", _("This job would run unattended.") + f"\n{wording.terms(job)}")


async def create(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    if arguments.get("durable"):
        return await _create_job(ctx, arguments)
    if extra := [key for key in _FOR_JOBS if arguments.get(key)]:
        raise ToolError(f"{extra[0]} needs durable: true.")
    timers, zone = timers_of(ctx), times.zone_named(arguments.get("timezone", ""))
    prompt, recurring = checked_prompt(arguments["prompt"]), arguments.get("recurring", True)
    timer = Timer(new_id(), arguments["cron"], prompt, 0, recurring, zone=zone).after(
        timers.clock()
    )
    timers.add(timer)
    when = times.written(timer.due, zone)
    return ToolResult(f"Scheduled {timer.id}, for this session only. Next: {when}.", summary=when)


async def listing(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    shown = wording.table(Jobs(ctx.home), scheduled(ctx))
    now = times.written(timers_of(ctx).clock())
    return ToolResult(f"{plain_text(shown)}\nIt is now {now}.", display=shown)


async def delete(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    return ToolResult(cancel(ctx, arguments["id"]))


async def wakeup(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    timers = timers_of(ctx)
    if arguments.get("stop"):
        timers.remove(WAKEUP)
        return ToolResult("No wake-up is pending now.")
    if "delaySeconds" not in arguments:
        raise ToolError("Give delaySeconds and prompt, or stop: true.")
    delay = round(max(SHORTEST_WAKEUP, min(arguments["delaySeconds"], LONGEST_WAKEUP)))
    prompt = checked_prompt(arguments.get("prompt") or arguments.get("reason", ""))
    timers.add(Timer(WAKEUP, times.span(delay), prompt, timers.clock() + delay, recurring=False))
    text = f"You will be woken in {delay} s. End your turn now."
    return ToolResult(text, summary=arguments.get("reason", ""))


def scheduled(ctx: Context) -> list[Job | Timer]:
    """This session's timers, and this project's jobs."""
    jobs = (job for job in Jobs(ctx.home).read().values() if job.project == str(ctx.project))
    return [*timers_of(ctx).all.values(), *jobs]


def cancel(ctx: Context, name: str) -> str:
    if name in timers_of(ctx).all:
        timers_of(ctx).remove(name)
    elif any(item.id == name for item in scheduled(ctx)):
        Jobs(ctx.home).remove(name)
    else:
        raise DeepCodeError(_("Nothing scheduled has the id {id}.").format(id=name))
    return _("Removed {id}.").format(id=name)


async def _create_job(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
    if ctx.parent:
        raise ToolError("A sub-agent cannot make a job. Tell your parent what to schedule.")
    jobs, job = Jobs(ctx.home), draft(ctx, arguments, by_user=False)
    first = not jobs.read()
    jobs.add(job)

    async def confirm(text: str) -> bool:
        choices = Choice("yes", _("Install it")), Choice("no", _("Not now"))
        answer = await ctx.ask(Question(text, choices, _("Scheduled jobs")))
        return answer is not None and "yes" in answer.choices

    if note := await installing.offer(ctx, confirm if first else None):
        ctx.notify(note)
    return ToolResult(f"Made the job {job.id}.\n{wording.terms(job)}\n{note}", summary=job.id)
