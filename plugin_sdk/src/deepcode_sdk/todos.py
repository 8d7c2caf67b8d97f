"""The session's todo list, as `/todos` and the front ends show it."""

from collections.abc import Iterable, Sequence

from deepcode_kernel.context import Context
from deepcode_kernel.values import Display

__all__ = ["checklist", "save"]


def checklist(ctx: Context) -> Display:
    """The list now. Its rows are `(status, text)`: pending, in_progress, completed or blocked."""
    return Display("checklist", title="Todos", rows=tuple(map(tuple, ctx.log.recall("todos", ()))))


def save(ctx: Context, rows: Iterable[Sequence[str]]) -> Display:
    """Replace the list. Put the display in a tool's result, or a rewind cannot find it again."""
    ctx.log.remember("todos", [list(row) for row in rows])
    return checklist(ctx)
