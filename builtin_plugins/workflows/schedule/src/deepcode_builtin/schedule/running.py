"""Runs a job once, in a session of its own."""

import asyncio
import time
from collections.abc import Callable

from attrs import evolve

from deepcode_builtin.schedule import timers_of
from deepcode_builtin.schedule.drafting import settings_for
from deepcode_builtin.schedule.jobs import Job, Jobs, Run
from deepcode_builtin.schedule.timers import Timer
from deepcode_sdk import App, Context, DeepCodeError, Session
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator
from deepcode_sdk.notifications import Notifier
from deepcode_sdk.sessions import Sessions

_ = translator(__file__)
MAX_KEPT_CHARS = 2_000


async def run(app: App, jobs: Jobs, job: Job, warn: Callable[[str], None]) -> Run:
    with jobs.holding(job.id) as held:
        if not held:
            raise DeepCodeError(_("{id} is running already.").format(id=job.id))
        last = record(jobs, job, Run(time.time(), "running"))
        session = app.session(settings_for(app, job))
        session.ctx.listen(lambda event: warn(event.text) if isinstance(event, p.Notice) else None)
        async with session:
            ctx = session.ctx
            last = record(jobs, job, evolve(last, session=ctx.session_id))
            await tell(ctx, job, _("started"), always=True)
            ended = await _turn(session, job)
            last = record(jobs, job, evolve(last, outcome=ended.outcome, text=ended.text))
            await tell(ctx, job, ended.text if last.outcome == "done" else f"⚠ {ended.text}")
            closing = list[p.Event]()  # says where a worktree's changes are
            ctx.listen(closing.append)
        notes = [event.text for event in closing if isinstance(event, p.Notice)]
        record(jobs, job, evolve(last, text="\n".join([*notes, last.text])))
        return last


def record(jobs: Jobs, job: Job, last: Run) -> Run:
    with jobs.changing() as stored:
        if job.id in stored:
            kept = evolve(last, text=last.text[:MAX_KEPT_CHARS])
            stored[job.id] = evolve(stored[job.id], last=kept)
    return last


async def tell(ctx: Context, job: Job, text: str, always: bool = False) -> None:
    wanted = job.notify == "notify-always" if always else job.notify != "silent"
    if wanted and (notifier := ctx.find(Notifier)):
        await notifier.send("scheduled_job", f"{job.id}: {text}")


async def _turn(session: Session, job: Job) -> p.TurnEnded:
    ctx, denied = session.ctx, list[str]()

    def hear(event: p.Event) -> None:
        if isinstance(event, p.CallFinished) and event.result.denied:
            denied.append(event.call.name)

    ctx.listen(hear)
    if not job.by_user:
        timers_of(ctx).fire(Timer(job.id, job.cron, job.prompt, 0))
    try:
        async with asyncio.timeout(job.minutes * 60):
            ended = await session.run(job.prompt if job.by_user else "")
    except TimeoutError:
        return p.TurnEnded("limit", _("Stopped after {n:g} minutes.").format(n=job.minutes))
    if ctx.log.messages and (sessions := ctx.find(Sessions)):
        sessions.rename(sessions.current(), f"{job.id}: {' '.join(job.prompt.split())[:60]}")
    if denied and ended.outcome == "done":
        text = _("It lacked the right to use {tools}.").format(tools=", ".join(sorted({*denied})))
        return p.TurnEnded("denied", f"{text}\n{ended.text}")
    return ended
