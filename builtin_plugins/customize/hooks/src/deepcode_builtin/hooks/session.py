"""The `Hooks` service: what a session's hooks remember, and the events that its own events fire."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from deepcode_builtin.hooks.runner import Runner, running_hook
from deepcode_builtin.hooks.watching import Watch
from deepcode_sdk import Call, Context, ToolError, Verdict
from deepcode_sdk import protocol as p
from deepcode_sdk.files import Files
from deepcode_sdk.hooks import HookOutcome, Hooks

_PATHS = ("file_path", "notebook_path", "path")


@dataclass(eq=False)
class Passage:
    """A call in the gate. `before` is what PreToolUse said, and `review` PermissionRequest."""

    ctx: Context
    call: Call
    before: HookOutcome
    requested: bool = False
    review: Verdict | None = None
    started: float = 0.0


class SessionHooks(Runner):
    def __init__(self, ctx: Context) -> None:
        super().__init__(ctx)
        self.passages: list[Passage] = self.top.passages if ctx.parent else []
        self.starting: asyncio.Future[None] | None = None
        self.opening = ""
        self.watch = Watch(ctx, self)
        self.leaving = "prompt_input_exit" if ctx.interactive else "other"
        ctx.listen(self._hear)

    async def started(self) -> None:
        """Wait for SessionStart. Esc ends the wait, and not those hooks."""
        if (starting := self.top.starting) and not starting.done():
            await asyncio.wait([starting])

    def passing(self, call: Call) -> list[Passage]:
        """The calls with this id, here and in children. A model may use an id twice."""
        return [x for x in self.passages if x.call.id == call.id and self._ctx in x.ctx.lineage]

    def _hear(self, event: p.Event) -> None:
        ctx = self._ctx
        match event:
            case p.TurnStarted():
                self.halt = None
            case p.TurnEnded():
                left = [x for x in self.passages if x.ctx is ctx and x.call.origin == "model"]
                self.passages[:] = [x for x in self.passages if x not in left]
            case p.CallFinished(call):
                for passage in [x for x in self.passing(call) if x.ctx is ctx][:1]:
                    self.passages.remove(passage)
            case p.Asked(question=question) if question.call and not running_hook():
                self._report_request(question.call)
            case p.Switch(options):
                self.leaving = "clear" if options.get("switched") == "clear" else "resume"

    def _report_request(self, call: Call) -> None:
        """Hooks also hear of a question that only the user may settle."""
        for passage in (x for x in self.passing(call) if not x.requested):
            passage.requested = True
            fields = {**tool_fields(passage.ctx, call), "permission_suggestions": []}
            self.later(of(passage.ctx).fire("PermissionRequest", fields))


def of(ctx: Context) -> SessionHooks:
    return cast(SessionHooks, ctx.get(Hooks))


def tool_fields(ctx: Context, call: Call) -> dict[str, Any]:
    """A script that guards a path must see it absolute, however the model spelt it."""
    arguments, files = dict(call.arguments), ctx.find(Files)
    for key in _PATHS if not call.name.startswith("mcp__") else ():
        if files and isinstance(name := arguments.get(key), str) and name:
            with suppress(ToolError):
                arguments[key] = str(files.resolve(name))
    if call.name == "Edit":
        arguments.setdefault("replace_all", False)
    return {"tool_name": call.name, "tool_input": arguments, "tool_use_id": call.id}
