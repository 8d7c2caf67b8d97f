"""`/tasks` and the keys: what the user sees of jobs, and does with them."""

import asyncio
import time
from collections.abc import Sequence

from deepcode_builtin.tasks import board_of
from deepcode_builtin.tasks.checklist import Checklist
from deepcode_builtin.tasks.job import LiveJob
from deepcode_sdk import Context, Display
from deepcode_sdk.composer import Composer
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Shown

_ = translator(__file__)
_SHOWN_CHARS = 4_000


async def command(ctx: Context, arguments: str) -> Display | str | None:
    board, words = board_of(ctx), arguments.split()
    names = [f"job{word}" if word.isdigit() else word for word in words]
    if words[:1] == ["stop"]:
        if not words[1:]:
            return _("Say which: /tasks stop ID, or /tasks stop all.")
        return await _stop(ctx, board.running() if "all" in words else [*map(board.get, names[1:])])
    if words:
        job = board.get(names[0])
        text = "\n".join(filter(None, [job.tail(_SHOWN_CHARS).rstrip(), job.result, str(job.path)]))
        return Display("text", text, f"{job.id} ∙ {job.title} ∙ {state(job)}")
    checklist = Checklist(ctx).display()
    if not board.jobs():
        return checklist or _("There are no background jobs. Ctrl+B makes one of a running call.")
    if checklist:
        ctx.emit(Shown(checklist))
    rows = [(job.id, state(job), _age(job), job.title) for job in board.jobs()]
    return Display("table", rows=((_("Job"), _("State"), _("Time"), _("What")), *rows))


async def detach(ctx: Context, composer: Composer) -> None:
    board_of(ctx).detach_all()


async def stop_agents(ctx: Context, composer: Composer) -> None:
    ctx.notify(await _stop(ctx, [job for job in board_of(ctx).running() if job.kind == "agent"]))


def state(job: LiveJob) -> str:
    names = {"running": _("running"), "completed": _("done"), "stopped": _("stopped")}
    return names.get(job.status) or (job.kind != "agent" and job.summary) or _("failed")


async def _stop(ctx: Context, jobs: Sequence[LiveJob]) -> str:
    names = [job.id for job in jobs if job.status == "running"]
    await asyncio.gather(*map(board_of(ctx).stop, names))
    return _("Stopped {ids}.").format(ids=", ".join(names)) if names else _("Nothing to stop.")


def _age(job: LiveJob) -> str:
    minutes, seconds = divmod(round((job.ended or time.time()) - job.started), 60)
    return f"{minutes}:{seconds:02}"
