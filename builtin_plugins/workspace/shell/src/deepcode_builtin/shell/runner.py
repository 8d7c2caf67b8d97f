"""The `Shell` service."""

import asyncio
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from typing import Literal

from deepcode_builtin.shell.environment import environment
from deepcode_builtin.shell.output import Live, Output, chunks
from deepcode_builtin.shell.process import Child
from deepcode_builtin.shell.watchdog import Watchdog
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.shell import Command, Finished
from deepcode_sdk.tasks import Job

DRAIN_ROUNDS, DRAIN_SECONDS = 10, 0.02
LIVE_SECONDS = 0.1
EOF_SECONDS = 0.2
_GROUP_POLL_SECONDS = 1


class Runner:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._children: set[Child] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._reading: dict[asyncio.Task[None], Child] = {}
        self._watchdog: Watchdog | None = None

    def environment(self) -> dict[str, str]:
        return environment(self._ctx)

    async def start(self, command: Command) -> Child:
        changed = {**(self.environment() if command.inherit else {}), **command.env}
        env = {name: value for name, value in changed.items() if value is not None}
        cwd = command.cwd or (self._ctx.cwd if self._ctx.cwd.is_dir() else self._ctx.project)
        try:
            self._watchdog = self._watchdog or Watchdog()
            child = await Child.start(command, cwd, env)
        except (OSError, ValueError) as error:
            where = f" in {cwd}" if getattr(error, "filename", None) == cwd else ""
            reason = getattr(error, "strerror", error)
            raise DeepCodeError(f"{command.argv[0]} did not start{where}: {reason}.") from None
        self._children.add(child)
        self._report()
        task = asyncio.create_task(self._follow(child))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return child

    async def run(
        self,
        command: Command,
        *,
        input: bytes = b"",
        timeout: float | None = 120,
        limit: int = 16_000_000,
        log: Path | None = None,
        on_output: Callable[[str], None] | None = None,
        survive_cancel: bool = False,
        job: Job | None = None,
    ) -> Finished:
        child = await self.start(command)
        child.stdin.write(input)  # buffered, so a child that never reads cannot block us
        child.stdin.close()
        out, err = Output(limit, log, self._ctx.settings["shell.maxLogBytes"]), Output(limit)
        live = Live(on_output) if on_output else None
        taps = [*filter(None, [live, Live(job.write, whole=True) if job else None])]
        # What is shown or stored must not hold our keys. Other callers may be fetching one.
        secrets = self._ctx.find(Credentials) if taps or log else None
        readers = [
            self._read(child, chunks(child.stdout, secrets.mask if secrets else None), out, *taps),
            self._read(child, chunks(child.stderr, None), err),
        ]
        stopped: Literal["", "timeout", "cancelled"] = ""
        try:
            try:
                async with asyncio.timeout(timeout):
                    await _attend(child, live)
            except TimeoutError:
                if job and job.detached:
                    await child.wait()
                else:
                    stopped = "timeout"
        except asyncio.CancelledError:
            stopped = "cancelled"
            if not survive_cancel:
                raise
        finally:
            if stopped or child.code is None:
                await child.stop()
        for _ in range(DRAIN_ROUNDS):  # in rounds, so that one stall of ours cannot use up the time
            if not (open_pipes := (await asyncio.wait(readers, timeout=DRAIN_SECONDS))[1]):
                break
        for tap in taps:
            tap.flush(last=True)
        if readers[0] in open_pipes:
            out.open_log()
        lingering = bool(open_pipes) or (not stopped and child.group_alive)
        code = 137 if child.code is None else child.code
        return Finished(code, out.text(), err.text(), stopped, out.omitted, lingering)

    async def aclose(self) -> None:
        children = {*self._children, *self._reading.values()}
        await asyncio.gather(*(child.stop(EOF_SECONDS) for child in children))
        for child in children:
            child.close()
        if tasks := [task for task in (*self._tasks, *self._reading) if task.cancel()]:
            await asyncio.wait(tasks)
        if watchdog := self._watchdog:
            self._watchdog = None
            watchdog.close()

    def _read(
        self, child: Child, stream: AsyncIterator[bytes], output: Output, *taps: Live
    ) -> asyncio.Task[None]:
        """Read to the end, however late: a lingering process would die of a closed pipe."""

        async def read() -> None:
            try:
                async for data in stream:
                    output.add(data)
                    for tap in taps:
                        tap.add(data)
            finally:
                output.close()

        task = asyncio.create_task(read())
        self._reading[task] = child
        task.add_done_callback(self._reading.pop)
        return task

    async def _follow(self, child: Child) -> None:
        await child.wait()
        while child.group_alive:
            await asyncio.sleep(_GROUP_POLL_SECONDS)
        child.stdin.close()
        self._children.discard(child)
        self._report()

    def _report(self) -> None:
        if self._watchdog:
            self._watchdog.watch(child.pid for child in self._children)


async def _attend(child: Child, live: Live | None) -> None:
    """Wait for the exit, and meanwhile pass on the output at a pace that a screen can follow."""
    while live and child.code is None:
        try:
            async with asyncio.timeout(LIVE_SECONDS):
                await child.wait()
        except TimeoutError:
            live.flush()
    await child.wait()
