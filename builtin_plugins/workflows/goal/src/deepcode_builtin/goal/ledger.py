"""What the gate has really run for a goal, in the session and its sub-agents: the evidence."""

import os
from pathlib import Path
from typing import Literal

from deepcode_builtin.goal import GOAL, state
from deepcode_sdk import Call, Context, ToolResult
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.permissions import Permissions

Run = Literal["passed", "failed", "denied", "stale", "never"]


def record(ctx: Context, call: Call, result: ToolResult) -> None:
    Ledger(ctx).add(call, result, ctx.get(Permissions))


def point(ctx: Context) -> int:
    checkpoints = ctx.find(Checkpoints)
    return checkpoints.point() if checkpoints else 0


class Ledger:
    """Each fact has its own key in the log, which so grows by one small record for a call.

    `changes` counts the calls that changed files. A command's result holds while that stays the
    same. Checkpoints see what any program changes; without them, only declared paths count.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._goal = ctx.lineage[-1], state.load(ctx)
        self._checkpoints = self._ctx.find(Checkpoints)

    @property
    def changes(self) -> int:
        if self._moved():  # by a rewind
            self._count_change()
        return int(self._ctx.log.recall(self._key("changes"), 0))

    def add(self, call: Call, result: ToolResult, rules: Permissions) -> None:
        log, ran = self._ctx.log, bool(call.effects) and not result.denied
        command = str(call.arguments.get("command", "")).strip() if call.name == "Bash" else ""
        written = rules.targets(call) if ran and not result.is_error else ()
        # What a check leaves behind, such as a build, must not put the other checks out of date.
        if (self._moved() or written) and command not in state.checks(self._ctx, self._goal):
            self._count_change()
        for path in written:
            log.remember(self._key("written", os.path.realpath(path)), True)
        if call.name == "Read" and not result.is_error:
            for effect in call.effects:
                log.remember(self._key("read", os.path.realpath(effect.target)), True)
        if command and (result.denied or "exitCode" in result.data):
            passed = result.data.get("exitCode") == 0 and not result.is_error
            outcome = "denied" if result.denied else "passed" if passed else "failed"
            log.remember(self._key("run", command), [outcome, self.changes])

    def run(self, command: str) -> Run:
        """How this very command last ended."""
        found: tuple[Run, int] | None = self._ctx.log.recall(self._key("run", command.strip()))
        if found is None:
            return "never"
        return found[0] if found[0] == "denied" or found[1] == self.changes else "stale"

    def was_read(self, path: Path) -> bool:
        return bool(self._ctx.log.recall(self._key("read", os.path.realpath(path))))

    def was_changed(self, path: Path) -> bool:
        """A change that has been taken back is none."""
        real, start = os.path.realpath(path), self._goal.start
        if self._checkpoints and any(v.point >= start for v in self._checkpoints.history(path)):
            return real in map(os.path.realpath, self._checkpoints.touched(start))
        return bool(self._ctx.log.recall(self._key("written", real)))

    def _moved(self) -> bool:
        """Whether files have changed since this was last asked."""
        log, now = self._ctx.log, point(self._ctx)
        before = log.recall(self._key("point"), self._goal.start)
        log.remember(self._key("point"), now)
        return bool(self._checkpoints and now > before and self._checkpoints.touched(before))

    def _count_change(self) -> None:
        log = self._ctx.log
        log.remember(self._key("changes"), log.recall(self._key("changes"), 0) + 1)
        state.progressed(self._ctx)

    def _key(self, *parts: str) -> str:
        return ":".join([GOAL, self._goal.id, *parts])
