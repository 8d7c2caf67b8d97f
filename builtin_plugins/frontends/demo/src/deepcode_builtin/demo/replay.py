"""A provider that replays a script. Only `deepcode demo` loads it."""

import asyncio
import json
import shlex
import shutil
import sys
from collections.abc import Callable
from typing import Any

from deepcode_sdk import (
    Context,
    Epoch,
    Message,
    Model,
    Provider,
    Reply,
    Request,
    ToolCall,
    hookimpl,
)
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Delta

_ = translator(__file__)
NAME = "replay"
_SECONDS_A_LETTER = 0.012


@hookimpl
def deepcode_providers() -> list[Provider]:
    return [Provider(NAME, (Model(NAME, 1_048_576, 8_192),), _Replay)]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    ctx.notify(_("This is a replay: no model is asked. The tools really run, in a scratch folder."))


def _steps() -> list[tuple[str, str, dict[str, Any]]]:
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    test = {"command": f"{python} -B -m unittest"}
    old, new = "subtotal - discount_percent", "subtotal * (1 - discount_percent / 100)"
    edit = {"file_path": "cart.py", "old_string": old, "new_string": new}
    return [
        (_("I'll run the tests to see what fails."), "Bash", test),
        (_("Ten percent off 50 gives 40, not 45."), "Grep", {"pattern": "def total"}),
        ("", "Read", {"file_path": "cart.py"}),
        (_("The percentage is subtracted as if it were an amount."), "Edit", edit),
        ("", "Bash", test),
    ]


class _Replay:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self._steps, self._over = ctx, _steps(), False

    async def check(self) -> None:
        """A replay needs no key."""

    def encode(self, message: Message, epoch: Epoch) -> bytes:
        return b""

    async def complete(self, request: Request, on_delta: Callable[[Delta], None]) -> Reply:
        reply = self._next() if request.purpose == "step" else Reply(self._farewell())
        for letter in reply.text:
            on_delta(Delta("text", letter))
            await asyncio.sleep(_SECONDS_A_LETTER if self._ctx.interactive else 0)
        return reply

    def _next(self) -> Reply:
        if self._steps:
            text, name, arguments = self._steps.pop(0)
            call = ToolCall(f"call_{len(self._steps)}", name, json.dumps(arguments))
            return Reply(text, calls=(call,), finish="tool_calls")
        if self._over:
            return Reply(self._farewell())
        self._over = True
        if [m for m in self._ctx.log.messages if m.role == "tool"][-1].is_error:
            outcome = _("The tests have not passed, and a replay cannot try another way.")
        else:
            outcome = _("Fixed `cart.py:4`: the discount is now a percentage. Both tests pass.")
        return Reply(f"{outcome}\n\n{self._farewell()}")

    def _farewell(self) -> str:
        return _("That was a replay. For the real model, start DeepCode again without `demo`.")
