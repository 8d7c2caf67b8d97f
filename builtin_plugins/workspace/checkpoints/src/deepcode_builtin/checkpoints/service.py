"""The `Checkpoints` service."""

import asyncio
from collections.abc import Collection, Sequence
from pathlib import Path

from deepcode_builtin.checkpoints import enabled, restoring, states, wording
from deepcode_builtin.checkpoints.journal import Span
from deepcode_builtin.checkpoints.recorder import Recorder
from deepcode_builtin.checkpoints.restoring import Step
from deepcode_builtin.checkpoints.scope import Scope, located
from deepcode_sdk import Context, DeepCodeError, Display, Message
from deepcode_sdk.checkpoints import Checkpoints, FileChange, Preview, Restored, Version
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import reminder

_ = translator(__file__)
MAX_TOLD = 50
RESTORE = "rewind"  # stands for the tool in the journal


def shared(ctx: Context) -> Checkpoints:
    return ctx.parent.get(Checkpoints) if ctx.parent else SessionCheckpoints(ctx)


class SessionCheckpoints:
    """One for a session and all its sub-agents."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self.recorder = ctx, Recorder(ctx)
        self._journal, self._camera = self.recorder.journal, self.recorder.camera
        self._label = wording.labeller(ctx)

    def point(self, turn: str | None = None) -> int:
        point = len(self._journal) if turn is None else self._journal.point(turn)
        if point is None:
            raise DeepCodeError(_("There is no checkpoint for the message {id}.").format(id=turn))
        return point

    def touched(self, start: int = 0, end: int | None = None, restores: bool = True) -> list[Path]:
        spans = self._journal.spans(start, end, None if restores else RESTORE).items()
        return [Path(path) for path, s in spans if not {s.first[:1], s.last[:1]} <= {"d", ""}]

    def history(self, path: Path) -> list[Version]:
        name = located(path)
        entries = self._journal.entries()
        return [Version(n, e.turn, e.tool, e.time) for n, e in entries if name in e.changes]

    async def content(self, path: Path, point: int) -> bytes | None:
        span = self._journal.spans(point).get(located(path))
        return await asyncio.to_thread(self._data, path, span.first if span else None)

    async def sides(self, path: Path, point: int) -> tuple[bytes | None, bytes | None]:
        if not (span := self._journal.spans(point, point + 1).get(located(path))):
            return (same := await self.content(path, point)), same
        before = await asyncio.to_thread(self._data, path, span.first)
        return before, await asyncio.to_thread(self._data, path, span.last)

    async def preview(self, point: int = 0) -> Preview:
        return Preview([step.change for step in await self._plan(point)], self._gaps(point))

    async def show(
        self, point: int = 0, only: Collection[Path] | None = None, backwards: bool = False
    ) -> Display | None:
        from deepcode_builtin.checkpoints import diffing

        def write() -> Display | None:
            with self._camera.copier() as copier:
                return diffing.display(copier.store, steps, self._label, backwards)

        steps = await self._plan(point, only)
        return await asyncio.to_thread(write) if steps else None

    async def restore(
        self, point: int, overwrite: Collection[Path] = (), only: Collection[Path] | None = None
    ) -> Restored:
        await self.recorder.settle()
        if self.recorder.busy:
            raise DeepCodeError(_("A call is still changing files. Wait for it, or stop it."))
        # Half a restore would be worse than a late one, so Esc does not stop it.
        return await asyncio.shield(self._restore(point, {*overwrite}, only))

    async def offer(self, point: int) -> Restored | None:
        from deepcode_builtin.checkpoints.command import offer

        return await offer(self._ctx, self, point)

    def _data(self, path: Path, state: str | None) -> bytes | None:
        """The content of a file in a state, or else as it is now."""
        with self._camera.copier() as copier:
            state = copier.named(located(path)) if state is None else state
            data = copier.store.get(states.digest_of(state))
        if data is None and state[:1] in ("f", "?"):
            reason = wording.obstacle(states.reason_of(state) or "expired")
            raise DeepCodeError(f"{path}: {reason}")
        return data

    async def _restore(
        self, point: int, overwrite: Collection[Path], only: Collection[Path] | None
    ) -> Restored:
        def carry_out() -> tuple[list[FileChange], list[FileChange]]:
            with self._camera.copier() as copier:
                steps = list(restoring.plan(copier.store, spans, snapshot.paths))
                agreed = [s for s in steps if not s.change.conflict or s.change.path in overwrite]
                agreed = [step for step in agreed if not step.change.obstacle]
                failed = restoring.carry_out(copier.store, agreed)
            taken = {step.change.path for step in agreed} - failed.keys()
            left = (step.change for step in steps if step.change.path not in taken)
            done = [step.change for step in steps if step.change.path in taken]
            return done, [c._replace(obstacle=failed.get(c.path, c.obstacle)) for c in left]

        spans, gaps, undo = self._spans(point, only), self._gaps(point), len(self._journal)
        done, left = list[FileChange](), list[FileChange]()
        if spans:
            try:
                snapshot = await self.recorder.shift(self, Scope(RESTORE, list(spans)))
                if not snapshot.paths:
                    raise DeepCodeError(_("No file was restored."))
                done, left = await asyncio.to_thread(carry_out)
            finally:
                await self.recorder.shift(self, None)
        if done:
            self._tell(done, left)
        return Restored(done, left, undo, wording.report(done, left, gaps, self._label))

    async def _plan(self, point: int, only: Collection[Path] | None = None) -> list[Step]:
        def plan() -> list[Step]:
            with self._camera.copier() as copier:
                present = {path: copier.named(path) for path in spans}
                return list(restoring.plan(copier.store, spans, present))

        await self.recorder.settle()
        spans = self._spans(point, only)
        return await asyncio.to_thread(plan) if spans else []

    def _spans(self, point: int, only: Collection[Path] | None) -> dict[str, Span]:
        spans = self._journal.spans(point)
        if only is None:
            return spans
        names = {located(path) for path in only}
        return {p: s for p, s in spans.items() if names & {p, *map(str, Path(p).parents)}}

    def _gaps(self, point: int) -> list[str]:
        gaps = [gap for _point, entry in self._journal.entries(point) for gap in entry.gaps]
        gaps += [] if enabled(self._ctx) else [("off", "")]
        return list(dict.fromkeys(wording.gap(kind, self._label(Path(at))) for kind, at in gaps))

    def _tell(self, done: Sequence[FileChange], left: Sequence[FileChange]) -> None:
        rows = [(c, "removed" if c.kind == "added" else "restored") for c in done]
        rows += [(change, "NOT restored") for change in left]
        lines = [f"- {self._label(c.path)}: {word}" for c, word in rows if not c.folder]
        if lines[MAX_TOLD:]:
            lines[MAX_TOLD:] = [f"- and {len(lines) - MAX_TOLD} more"]
        lead = (
            "The user rewound files to how they were at another point. Read a file again before "
            "you rely on it, and do not redo the undone changes unless you are asked to."
        )
        self._ctx.log.append(Message("user", reminder("\n".join([lead, *lines])), source="rewind"))
