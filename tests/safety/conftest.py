import asyncio

import pytest
from attrs import evolve

from deepcode_sdk import Call, Effect, Policy


@pytest.fixture
def judge(deepcode):
    """Opens a session with these rules and flags, and returns what its policy says to a call."""

    def opened(*flags, **permissions):
        deepcode.settings(permissions=permissions, sandbox={"enabled": False})
        ctx = deepcode.open(*flags)

        def verdict(subject, tool="Bash", effects=None, **arguments):
            if tool == "Bash":
                arguments["command"] = subject
            elif tool in ("Read", "Edit", "Write"):
                arguments["file_path"] = str(deepcode.path(subject))
            call = Call(f"call_{next(numbers)}", tool, arguments)
            if effects is None:
                found = ctx.tools[tool].effects(ctx, arguments)
            else:
                found = [Effect(*effect) for effect in effects]
            return runner.run(ctx.get(Policy).judge(evolve(call, effects=tuple(found))))

        verdict.ctx = ctx
        return verdict

    numbers = iter(range(10**9))
    with asyncio.Runner() as runner:
        yield opened
