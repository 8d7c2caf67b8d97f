"""What the check before each step costs, and whether memory levels off in a very long session.

Run it as: python tests/benchmarks/bench_context.py [steps]
"""

import asyncio
import gc
import sys
import tempfile
import time
import timeit
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import pytest

from deepcode_sdk import Model, Provider, Reply, ToolCall, hookimpl, tool
from deepcode_sdk.context_window import Compactor, ContextWindow
from deepcode_sdk.protocol import Rebased
from deepcode_sdk.testing import Harness

STEPS = int(sys.argv[1]) if sys.argv[1:] else 6_000


@tool(name="Emit", read_only=True, effects=())
async def emit(number: int) -> str:
    """Give about 2,000 tokens."""
    return f"line {number:08} of the output\n" * 240


class Client:
    """A model in this process, so that no stand-in's records count as DeepCode's memory."""

    def __init__(self, ctx):
        self.ctx, self.step = ctx, 0

    async def check(self):
        pass

    def encode(self, message, epoch):
        return (message.text + message.reasoning).encode()

    async def complete(self, request, on_delta):
        if request.purpose != "step":
            return Reply("<summary>Counting has gone well so far.</summary>")
        self.step += 1
        if self.step % (STEPS // 12) == 0:
            self.report()
        words = " ".join(f"note{self.step}x{n}" for n in range(40))
        call = ToolCall(f"c{self.step}", "Emit", f'{{"number": {self.step}}}')
        return Reply(words, words, (call,)) if self.step < STEPS else Reply("Done.")

    def report(self):
        gc.collect()
        held = tracemalloc.get_traced_memory()[0] / 1e6
        used = self.ctx.get(ContextWindow).fill().used
        check = min(timeit.repeat(self.ctx.get(Compactor).due, number=200, repeat=5)) / 200 * 1e6
        print(f"step {self.step:6}  {used:7} tokens  {held:5.1f} MB  check {check:4.1f} µs")


async def main(deepcode):
    provider = Provider("bench", (Model("bench", 1_048_576, 65_536),), Client)
    deepcode.plugins["bench"] = SimpleNamespace(
        deepcode_tools=hookimpl(lambda: [emit]), deepcode_providers=hookimpl(lambda: [provider])
    )
    reasons = []

    def hear(number, event):
        deepcode.events.clear()
        if isinstance(event, Rebased):
            reasons.append(event.reason)

    async with deepcode.session("--model", "bench") as session:
        session.subscribe(hear)
        started = time.perf_counter()
        ended = await session.run("Count.")
    print(f"{ended.text} {time.perf_counter() - started:.1f} s")
    print({reason: reasons.count(reason) for reason in reasons})


if __name__ == "__main__":
    print("With -X tracemalloc the memory is measured, and the times are too high.")
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as harness,
    ):
        asyncio.run(main(harness))
