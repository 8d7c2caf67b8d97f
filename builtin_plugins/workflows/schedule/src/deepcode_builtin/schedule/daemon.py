"""Starts each job when it is due, in a process of its own."""

import asyncio
import os
import sys
import time
from collections.abc import Callable

from attrs import evolve

from deepcode_builtin.schedule import times
from deepcode_builtin.schedule.jobs import Job, Jobs, Run
from deepcode_builtin.schedule.running import record, tell
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Tariff
from deepcode_sdk.shell import Command, Shell

_ = translator(__file__)
LOCK = "daemon"
POLL_SECONDS, MAX_PARALLEL, CLOSING_SECONDS = 5, 4, 60
# -P: the folder that it starts in must not be able to supply a module.
DEEPCODE = (sys.executable, "-P", "-m", "deepcode")


class Daemon:
    def __init__(
        self, ctx: Context, log: Callable[[str], None], clock: Callable[[], float] = time.time
    ) -> None:
        self._ctx, self._jobs, self._log, self._clock = ctx, Jobs(ctx.home), log, clock
        self.running: dict[str, asyncio.Future[None]] = {}
        self._problem = ""

    async def serve(self) -> None:
        with self._jobs.holding(LOCK) as held:
            if not held:
                raise DeepCodeError(_("The daemon is running already."))
            self._log(_("Watching {path}.").format(path=self._jobs.path))
            while True:
                self.tick()
                await asyncio.sleep(POLL_SECONDS)

    def tick(self) -> None:
        self.running = {name: work for name, work in self.running.items() if not work.done()}
        try:
            claimed, self._problem = self._claim(self._clock()), ""
        except DeepCodeError as error:
            if self._problem != str(error):
                self._log(str(error))
            claimed, self._problem = [], str(error)
        for job in claimed:
            if self._is_busy(job):
                self._log(f"{job.id}: {(text := _('skipped, as its last run has not ended'))}")
                self._ctx.background(tell(self._ctx, job, text, always=True))
            else:
                self.running[job.id] = self._ctx.background(self._run(job))

    def _claim(self, now: float) -> list[Job]:
        """The next time is on disk before a run starts, so that no crash can repeat the run."""
        claimed, free = list[Job](), MAX_PARALLEL - len(self.running)
        with self._jobs.changing() as jobs:
            for job in sorted(jobs.values(), key=lambda job: job.due or 0):
                if job.due is None or job.due > now or not (free > 0 or self._is_busy(job)):
                    continue
                due: float | None = self._allowed(job, now)
                if due == now:
                    claimed.append(job)
                    free -= not self._is_busy(job)
                    due = self._next(job, now)
                jobs[job.id] = evolve(job, due=due)
        return claimed

    def _next(self, job: Job, now: float) -> float | None:
        if not job.recurring:
            return None
        try:
            return self._allowed(job, times.next_match(job.cron, times.zone_named(job.zone), now))
        except DeepCodeError as error:  # edited by hand; the other jobs go on
            self._log(f"{job.id}: {error}")
            return None

    def _allowed(self, job: Job, when: float) -> float:
        tariff = self._ctx.registry.find(Tariff, job.off_peak)
        return times.off_peak(tariff.is_peak, when) if tariff and tariff.is_peak else when

    def _is_busy(self, job: Job) -> bool:
        return job.id in self.running or self._jobs.is_running(job.id)

    async def _run(self, job: Job) -> None:
        self._log(f"{job.id}: {_('started')}")
        argv, started = [*DEEPCODE, "schedule", "run", job.id], time.time()
        command = Command(argv, self._ctx.home, dict(os.environ), inherit=False)
        seconds = job.minutes * 60 + CLOSING_SECONDS
        done = await self._ctx.get(Shell).run(command, timeout=seconds, limit=20_000)
        last = self._jobs.read().get(job.id, job).last
        if not last or last.started < started or last.outcome == "running":
            why = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.code}"
            last = record(self._jobs, job, Run(started, "error", why))
            await tell(self._ctx, job, f"⚠ {why}")
        self._log(f"{job.id}: {last.outcome}")
