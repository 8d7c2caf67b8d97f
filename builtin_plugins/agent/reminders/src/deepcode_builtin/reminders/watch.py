"""What one session has been reminded of, and what is due."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from deepcode_builtin.reminders.changes import SeenFiles
from deepcode_sdk import Call, Context, ToolResult, todos
from deepcode_sdk.context_window import Compactor, ContextWindow

TODO_SECONDS, TODO_STEPS = 30, 10
FULL_SHARE = 0.7
SAME_ERRORS = 3


class Watch:
    """Each reminder is given once, until its cause has gone and come again."""

    def __init__(self) -> None:
        self.files = SeenFiles()
        self._todos: object = None
        self._todos_since, self._todo_steps = 0.0, 0
        self._full_steps = 0
        self._error, self._tries = ("", ""), list[Mapping[str, Any]]()
        self._due: list[str] = []

    def after(self, call: Call, result: ToolResult) -> None:
        self.files.after(call, result)
        if call.origin == "model":
            self._count_error(call, result)

    def news(self, ctx: Context) -> list[str]:
        due, self._due = self._due, []
        return [*due, *self.files.news(ctx), *self._stale(ctx), *self._fill(ctx)]

    def _count_error(self, call: Call, result: ToolResult) -> None:
        """Identical calls are left to the repair plugin, and a read between tries is no success."""
        if not result.is_error:
            if call.name == self._error[0]:
                self._error, self._tries = ("", ""), []
            return
        if (call.name, result.text) != self._error:
            self._error, self._tries = (call.name, result.text), []
        if len(self._tries) < SAME_ERRORS and call.arguments not in self._tries:
            self._tries.append(call.arguments)
            if len(self._tries) == SAME_ERRORS:
                self._due.append(
                    f"{SAME_ERRORS} different {call.name} calls have failed with the same error."
                    " Find its cause before you try another variation."
                )

    def _stale(self, ctx: Context) -> Iterator[str]:
        if (rows := todos.checklist(ctx).rows) != self._todos:
            self._todos, self._todos_since, self._todo_steps = rows, time.monotonic(), 0
        elif self._todo_steps >= 0 and any(row[0] in ("pending", "in_progress") for row in rows):
            latest = next((m for m in reversed(ctx.log.messages) if not m.source), None)
            self._todo_steps += (working := bool(latest and latest.role == "tool"))
            old = time.monotonic() - self._todos_since >= TODO_SECONDS
            if working and old and self._todo_steps >= TODO_STEPS:
                self._todo_steps = -1
                yield "Your todo list has not changed for a while. If it is behind, update it."

    def _fill(self, ctx: Context) -> Iterator[str]:
        if (window := ctx.find(ContextWindow)) is None:
            return
        fill, compactor = window.fill(), ctx.find(Compactor)
        levels = compactor.levels() if compactor else None
        share = fill.used / (levels.summary if levels else fill.room)
        self._full_steps = self._full_steps + 1 if share > FULL_SHARE else 0
        if self._full_steps == 2:  # at the first, a compaction may be about to make room
            then = "Old steps will be summarised" if levels else "Suggest /compact at a good moment"
            yield f"The context is {min(share, 1):.0%} full. Keep tool output short. {then}."
