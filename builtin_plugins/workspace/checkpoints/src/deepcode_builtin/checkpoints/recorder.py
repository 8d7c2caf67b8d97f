"""Tells the agent's changes from everybody else's: they are those made while a call is open."""

import asyncio
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

from deepcode_builtin.checkpoints import OPEN, scope, store, wording
from deepcode_builtin.checkpoints.camera import Camera, Snapshot
from deepcode_builtin.checkpoints.journal import Changes, Gap, Journal
from deepcode_builtin.checkpoints.scope import Scope
from deepcode_builtin.checkpoints.tree import WALK_SECONDS
from deepcode_sdk import Call, Context, DeepCodeError, Message, ToolResult
from deepcode_sdk.protocol import CallFinished, Event
from deepcode_sdk.tasks import Job, Tasks

WARMING_SECONDS = 120


class Recorder:
    """Calls may overlap, as those of sub-agents do. At each start and end it looks at all that is
    open, so a change is recorded once. The snapshot is in the log, in case the process dies."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self.journal, self.camera = ctx, Journal(ctx), Camera(ctx)
        self._open: dict[Hashable, Scope] = {}
        self._lock = asyncio.Lock()
        self._hold: BinaryIO | None = None
        self._last: asyncio.Future[Snapshot] | None = None
        self._warming: asyncio.Future[None] | None = None
        self._cancelled = False
        self._jobs: list[Job] = []
        self._endings: dict[Hashable, Callable[[], None]] = {}
        # Not `aclose`: a sub-agent's end would call that too.
        ctx.background(asyncio.Event().wait()).add_done_callback(lambda _: self._close())

    @property
    def busy(self) -> bool:
        return bool(self._open)

    async def before(self, ctx: Context, call: Call) -> None:
        key, where = (ctx, call.id), scope.of_call(ctx, call)

        def hear(event: Event) -> None:  # a call that is cancelled has no `after`
            if isinstance(event, CallFinished) and event.call.id == call.id:
                self._finish(key)

        self._endings[key], self._cancelled = ctx.listen(hear), False
        try:
            await asyncio.shield(self.shift(key, where))
        except asyncio.CancelledError:
            self._cancelled = True
            self.camera.hurry(WALK_SECONDS)
            raise

    async def after(self, ctx: Context, call: Call, result: ToolResult) -> None:
        if step := self._finish((ctx, call.id)):
            await asyncio.shield(step)
            if (name := result.data.get("backgroundTaskId")) and (tasks := ctx.find(Tasks)):
                self._jobs += [job for job in tasks.jobs() if job.id == name]
                self.journal.add(call.name, {}, [("background", "")])
            self.prepare(ctx)

    def mark(self, message: Message) -> None:
        """Note where a turn begins, and that a command which may change files runs on in it."""
        self._jobs = [job for job in self._jobs if job.status == "running"]
        if self.journal.mark(message) and self._jobs:
            self.journal.add("", {}, [("background", "")])

    def shift(self, key: Hashable, where: Scope | None) -> asyncio.Future[Snapshot]:
        """Open a scope, or with `None` close it. The snapshot is empty if it could not be taken."""
        self._last = self._ctx.background(self._shift(key, where))
        return self._last

    async def settle(self) -> None:
        """Finish the record of a call that was cancelled, or that an earlier process died in."""
        if self._last:
            await asyncio.wait([self._last])
        if not self._open and self._ctx.log.recall(OPEN):
            await asyncio.shield(self.shift(None, None))

    def prepare(self, ctx: Context) -> None:
        """Begin to copy the working folders, so that the first command need not wait for it."""
        camera, idle = self.camera, not self._warming or self._warming.done()
        cold = {*scope.folders(ctx)} - camera.complete - camera.abandoned.keys()
        if cold and idle and not self._open and not self._lock.locked():
            camera.hurry(None)
            work = asyncio.to_thread(camera.warm, cold, WARMING_SECONDS)
            self._warming = self._ctx.background(work)

    def _close(self) -> None:
        self.camera.close()
        self._release()

    def _release(self) -> None:
        if self._hold:
            self._hold.close()
        self._hold = None

    def _finish(self, key: Hashable) -> asyncio.Future[Snapshot] | None:
        if (stop_listening := self._endings.pop(key, None)) is None:
            return None
        stop_listening()
        return self.shift(key, None)

    async def _shift(self, key: Hashable, where: Scope | None) -> Snapshot:
        async with self._lock:
            log, unsure = self._ctx.log, not self._open
            left: Mapping[str, Any] = log.recall(OPEN) or {}
            ended = self._open.pop(key, None)
            if where:
                self._open[key] = where
            old = Snapshot(left.get("paths", {}), left.get("folders", {}))
            new, changes, gaps = await self._shoot(old)
            gaps = list(dict.fromkeys([*gaps, *(ended.gaps if ended else ())]))
            for gap in gaps:
                if gap[0] in ("many", "slow"):
                    self._ctx.notify(wording.gap(*gap), "warning")
            tools = [each.tool for each in self._open.values()]
            if changes or gaps:
                tool = ended.tool if ended else left.get("tool") or "".join(tools[:1])
                self.journal.add(tool, changes, gaps, unsure)
            log.remember(OPEN, {"tool": tools[0], **new._asdict()} if tools else None)
            if not self._open:
                self._release()
                await asyncio.to_thread(self.camera.collect)
            return new

    async def _shoot(self, old: Snapshot) -> tuple[Snapshot, Changes, list[Gap]]:
        camera, scopes = self.camera, self._open.values()
        paths = {path for each in scopes for path in each.paths}
        folders = {folder for each in scopes for folder in each.folders}
        seconds = max((each.seconds for each in scopes), default=scope.COPY_SECONDS)
        if folders or old.folders:
            if self._warming and not self._warming.done():
                camera.hurry(WALK_SECONDS)
                await asyncio.wait([self._warming])
            camera.hurry(WALK_SECONDS if self._cancelled else None)

        def shoot() -> tuple[Snapshot, Changes, list[Gap]]:
            with suppress(OSError):  # the camera will meet the same, and say so
                self._hold = self._hold or store.hold(camera.place)
            return camera.shoot(old, paths, folders, seconds)

        try:
            return await asyncio.to_thread(shoot)
        except DeepCodeError as error:
            self._ctx.notify(str(error), "warning")
            return Snapshot(), {}, [("failed", "")]
