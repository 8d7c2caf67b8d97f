"""The service that keeps a session's background jobs: commands, agents, or your own tool's work.

    return await run_job(ctx, "build", "make all", work, background=True)

docs/background.md has the tools, the logs and the limits.
"""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.values import ToolResult

__all__ = ["Job", "Status", "Tasks", "Work", "run_job"]

Status = Literal["running", "completed", "failed", "stopped"]


class Job(Protocol):
    """One piece of work. It is `detached` once it is in the background, and then has an `id`."""

    id: str
    kind: str
    title: str
    status: Status
    detached: bool

    def write(self, text: str) -> None:
        """Add to its output."""


Work = Callable[[Job | None], Awaitable[ToolResult]]
"""Gets its job, or `None` where it can never move to the background. Stopping cancels it."""


class Tasks(Protocol):
    """Jobs end with their session. The model is told when one ends, and woken if it is idle."""

    def jobs(self) -> Sequence[Job]:
        """Those that are or were in the background, oldest first."""

    async def run(self, kind: str, title: str, work: Work, background: bool) -> ToolResult:
        """Use it through `run_job`."""

    async def stop(self, job_id: str) -> None:
        """Stop a job and wait for its end. `DeepCodeError` if there is no such job."""


async def run_job(
    ctx: Context, kind: str, title: str, work: Work, background: bool = False
) -> ToolResult:
    """Do a tool's work so that Ctrl+B can move it to the background, or start it there.

    Returns the work's result or, once it is in the background, one with `backgroundTaskId` in its
    `data`. A run with nobody there waits for jobs of the kind `agent`, and stops the others.
    """
    if background or (ctx.interactive and not ctx.parent and Tasks in ctx.registry.services):
        return await ctx.get(Tasks).run(kind, title, work, background)
    return await work(None)
