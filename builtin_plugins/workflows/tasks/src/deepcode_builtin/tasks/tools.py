"""What the Task… tools and Monitor do."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from deepcode_builtin.tasks import board_of
from deepcode_builtin.tasks.board import NEWS_CHARS
from deepcode_builtin.tasks.checklist import Checklist
from deepcode_builtin.tasks.job import TAIL_CHARS
from deepcode_builtin.tasks.view import state
from deepcode_builtin.tasks.watch import Watch
from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.i18n import translator

_ = translator(__file__)
Arguments = Mapping[str, Any]
WAIT_MS, MAX_WAIT_MS = 30_000, 600_000
MONITOR_MS, MAX_MONITOR_MS = 300_000, 3_600_000


async def create(ctx: Context, arguments: Arguments) -> ToolResult:
    name = await (checklist := Checklist(ctx)).add(arguments)
    data = {"task": {"id": name, "subject": checklist.items[name]["subject"]}}
    return ToolResult(f"Added {checklist.line(name)}", summary=f"#{name}", data=data)


async def overview(ctx: Context, arguments: Arguments) -> ToolResult:
    checklist = Checklist(ctx)
    lines = [f"{job.id} [{job.status}] {job.kind}: {job.title}" for job in board_of(ctx).jobs()]
    lines += [f"[{item['status']}] {checklist.line(n)}" for n, item in checklist.items.items()]
    return ToolResult("\n".join(lines) or "There are no jobs or items.")


async def get(ctx: Context, arguments: Arguments) -> ToolResult:
    board, name = board_of(ctx), arguments["task_id"]
    if item := Checklist(ctx).items.get(name):
        return ToolResult(json.dumps({"id": name, **item}, ensure_ascii=False))
    (job := board.get(name)).rewind()
    return ToolResult(board.report(job, TAIL_CHARS), summary=state(job))


async def output(ctx: Context, arguments: Arguments) -> ToolResult:
    job = (board := board_of(ctx)).get(arguments["task_id"])
    if job.task and job.status == "running" and arguments.get("block", True):
        wait = min(max(arguments.get("timeout", WAIT_MS), 0), MAX_WAIT_MS)
        await asyncio.wait([job.task], timeout=wait / 1000)
    return ToolResult(board.report(job, TAIL_CHARS), summary=state(job))


async def stop(ctx: Context, arguments: Arguments) -> ToolResult:
    job = (board := board_of(ctx)).get(arguments["task_id"])
    await board.stop(job.id)
    return ToolResult(board.report(job, NEWS_CHARS), summary=state(job))


async def update(ctx: Context, arguments: Arguments) -> ToolResult:
    board, checklist, name = board_of(ctx), Checklist(ctx), arguments["task_id"]
    if not name.startswith("job"):
        await checklist.change(name, arguments)
        return ToolResult(f"Updated #{name}.", display=checklist.display())
    if not (title := arguments.get("subject") or arguments.get("description")):
        raise ToolError("Of a job, only the `subject` can change. TaskStop stops it.")
    board.get(name).rename(title)
    board.save()
    return ToolResult(f"Renamed {name}.")


async def monitor(ctx: Context, arguments: Arguments) -> ToolResult:
    board, name = board_of(ctx), arguments.get("task_id")
    if bool(name) == bool(arguments.get("command")):
        raise ToolError("Give either a `command` or a `task_id`.")
    if not name:
        own = {key: arguments[key] for key in ("command", "description") if key in arguments}
        started = await ctx.call("Bash", {**own, "run_in_background": True}, origin="monitor")
        if started.is_error:
            return evolve(started, denied=started.ends_turn)  # the Bash call has been counted
        name = started.data["backgroundTaskId"]
    if (job := board.get(name)).status != "running":
        return ToolResult(board.report(job, TAIL_CHARS), summary=state(job))
    if earlier := board.watches.get(name):
        earlier.end()
    limit = min(max(arguments.get("timeout_ms") or MONITOR_MS, 1), MAX_MONITOR_MS) / 1000
    seconds = None if arguments.get("persistent") else limit
    stop_job = (lambda: ctx.background(board.stop(job.id))) if arguments.get("command") else None
    board.watches[name] = Watch(job, board.alert, seconds, stop_job)
    text = f"Watching {name}. You will be told what it prints and when it ends; do not poll."
    return ToolResult(text, summary=_("watching {id}").format(id=name))
