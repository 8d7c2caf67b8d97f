"""The TodoWrite tool: the model's checklist for a long task."""

from typing import Literal, NotRequired, TypedDict

from deepcode_sdk import Context, Display, Message, SlashCommand, Tool, ToolResult, hookimpl, tool
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Event, Rebased
from deepcode_sdk.text import reminder
from deepcode_sdk.todos import checklist, save

_ = translator(__file__)


class Todo(TypedDict):
    content: str
    status: Literal["pending", "in_progress", "completed", "blocked"]
    activeForm: NotRequired[str]


@tool(name="TodoWrite", aliases=("UpdatePlan",), read_only=True, effects=(), subject="-")
async def todo_write(ctx: Context, todos: list[Todo]) -> ToolResult:
    """Keep a checklist that the user sees, for work of several steps. Send the whole list each
    time, along with your next calls."""
    rows = [(todo["status"], todo["content"]) for todo in todos]
    done = sum(status == "completed" for status, _text in rows)
    summary = _("{done} of {total} done").format(done=done, total=len(rows))
    text = f"Saved: {done} of {len(rows)} completed."
    return ToolResult(text, summary=summary, display=save(ctx, rows), data={"newTodos": todos})


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [todo_write]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    async def show(ctx: Context, arguments: str) -> Display | str:
        return checklist(ctx) if checklist(ctx).rows else _("There are no todos.")

    return [SlashCommand("todos", _("Show the todo list."), show, immediate=True, rank=40)]


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    """The list follows the history back in a rewind, and outlives it in a compaction."""
    if not isinstance(event, Rebased) or not (now := checklist(ctx)).rows:
        return
    shown = [message.display for message in ctx.log.messages if message.display]
    lists = [display for display in shown if (display.kind, display.title) == (now.kind, now.title)]
    if not event.reason.startswith("compact"):
        save(ctx, lists[-1].rows if lists else ())
    elif lists[-1:] != [now] and any(row[0] != "completed" for row in now.rows):
        text = reminder("\n".join(["Your todo list:", *(f"- [{a}] {b}" for a, b in now.rows)]))
        ctx.log.append(Message("user", text, source="todos", display=now))
