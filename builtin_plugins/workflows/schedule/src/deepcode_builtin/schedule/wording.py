"""Describes jobs and timers."""

from collections.abc import Iterable

from deepcode_builtin.schedule import times
from deepcode_builtin.schedule.jobs import Job, Jobs
from deepcode_builtin.schedule.timers import Timer
from deepcode_sdk import Display
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE
from deepcode_sdk.text import printable

_ = translator(__file__)


def table(jobs: Jobs, items: Iterable[Job | Timer]) -> Display:
    rows = [
        (
            item.id,
            _when(item),
            times.written(item.due, item.zone) if item.due else "-",
            _last(jobs, item) if isinstance(item, Job) else "",
            printable(" ".join(item.prompt.split())[:60]),
        )
        for item in items
    ]
    if not rows:
        return Display("text", _("Nothing is scheduled."))
    return Display("table", rows=(("ID", _("When"), _("Next"), _("Last run"), _("Prompt")), *rows))


def terms(job: Job) -> str:
    """All that the user agrees to."""

    def given(key: str) -> list[str]:
        found = (rights.values[key] for rights in job.rights if key in rights.values)
        return [str(x) for value in found for x in (value if isinstance(value, list) else [value])]

    flags = (f"--{name}" for name in ("worktree", "trust") if name in job.options)
    facts = {
        _("When"): f"{_when(job)} ({job.zone})",
        _("Next"): times.written(job.due, job.zone) if job.due else "-",
        _("Folder"): " ".join([job.project, *flags]),
        _("Mode"): ["default", *given(MODE)][-1],
        _("Allowed"): ", ".join(given("permissions.allow")) or "-",
        _("Limits of a run"): f"${job.options['max_budget_usd']:g}, {job.minutes:g} min",
        _("Notifications"): job.notify,
    }
    return printable("\n".join(f"{name}: {value}" for name, value in facts.items()))


def details(jobs: Jobs, job: Job) -> str:
    lines = [terms(job), f"{_('Prompt')}: {job.prompt}", f"{_('Last run')}: {_last(jobs, job)}"]
    if job.last:
        lines += [job.last.text, job.last.session and f"deepcode --resume {job.last.session}"]
    return printable("\n".join(filter(None, lines)))


def _when(item: Job | Timer) -> str:
    schedule, late = (item.cron, item.off_peak) if isinstance(item, Job) else (item.schedule, "")
    marks = schedule, not item.recurring and _("once"), late and _("off-peak")
    return ", ".join(mark for mark in marks if mark)


def _last(jobs: Jobs, job: Job) -> str:
    if job.last is None:
        return "-"
    died = job.last.outcome == "running" and not jobs.is_running(job.id)
    return (
        f"{times.written(job.last.started, job.zone)} {'cancelled' if died else job.last.outcome}"
    )
