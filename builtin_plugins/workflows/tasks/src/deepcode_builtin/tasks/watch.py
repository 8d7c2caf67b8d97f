"""A monitor: brings the lines that a job prints to the model, at a pace and price it can bear."""

import asyncio
from collections.abc import Callable

from deepcode_builtin.tasks.job import LiveJob

GATHER_SECONDS = 0.5
MAX_REPORTS = 50
REPORT_CHARS = 4_000


class Watch:
    """`alert` says that there is news. `stop_job` is given if the job is to end with it."""

    def __init__(
        self,
        job: LiveJob,
        alert: Callable[[], None],
        seconds: float | None,
        stop_job: Callable[[], object] | None,
    ) -> None:
        self._job, self._alert, self._stop_job = job, alert, stop_job
        self._loop = asyncio.get_running_loop()
        self.active, self.is_timed = True, seconds is not None
        self._reports, self._ending = 0, ""
        self._gathering: asyncio.TimerHandle | None = None
        self._deadline = self._loop.call_later(seconds, self._expire) if seconds else None
        job.on_write = self._heard
        self._heard()

    def take(self) -> str:
        if self._job.status != "running" and not self._ending:
            return ""  # the news of its end has the rest
        if lines := self._job.take(REPORT_CHARS, whole_lines=True):
            self._reports += 1
            if self._reports >= MAX_REPORTS:
                self._give_up(f"after {MAX_REPORTS} reports; start one that prints less")
        head = f"{self._job.id} ({self._job.title})"
        texts = [lines and f"{head} printed:\n{lines}", self._ending and f"{head}: {self._ending}"]
        return "\n".join(filter(None, texts))

    def end(self) -> None:
        self.active, self._job.on_write = False, None
        for timer in filter(None, (self._gathering, self._deadline)):
            timer.cancel()

    def _heard(self) -> None:
        self._gathering = self._gathering or self._loop.call_later(GATHER_SECONDS, self._gathered)

    def _gathered(self) -> None:
        self._gathering = None
        self._alert()

    def _expire(self) -> None:
        self._give_up("at its time limit")
        self._alert()

    def _give_up(self, when: str) -> None:
        self._ending = f"the monitor ended {when}."
        self.end()
        if self._stop_job:
            self._job.reported = True
            self._stop_job()
