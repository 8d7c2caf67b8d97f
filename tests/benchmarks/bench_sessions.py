"""How fast long sessions resume and many are listed, and whether memory levels off.

Run it as: python tests/benchmarks/bench_sessions.py [resume] [picker] [memory]
"""

import asyncio
import resource
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from deepcode_sdk import Model, Provider, Reply, ToolCall, Usage, hookimpl, tool
from deepcode_sdk.protocol import Asked
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.testing import Harness

STEPS_A_TURN = 20
CHILD = """
import asyncio, sys
from deepcode_sdk import App
async def main():
    app = App()
    async with app.session(app.parse(["--workspace", sys.argv[1], "-c"])) as session:
        print(len(session.ctx.log.messages))
asyncio.run(main())
"""


@tool(name="Emit", read_only=True, effects=())
async def emit(number: int, size: int) -> str:
    """Give some output."""
    return f"line {number:08} of the output\n" * (size // 28)


def model(deepcode, result_bytes):
    """A model in this process, so that no stand-in's records count as DeepCode's memory."""

    class Client:
        def __init__(self, ctx):
            self.step = 0

        async def check(self):
            pass

        def encode(self, message, epoch):
            return (message.text + message.reasoning).encode()

        async def complete(self, request, on_delta):
            deepcode.events.clear()
            usage = Usage(int(0.3 * sum(map(len, request.encoded))), 0, 50, usd=0.0, cny=0.0)
            if request.purpose != "step":
                return Reply("<summary>Counting has gone well so far.</summary>")
            self.step += 1
            words = " ".join(f"note{self.step}x{n}" for n in range(8))
            arguments = f'{{"number": {self.step}, "size": {result_bytes}}}'
            calls = (ToolCall(f"c{self.step}", "Emit", arguments),) * bool(self.step % STEPS_A_TURN)
            return Reply(f"{words} 数据库连接", words, calls, usage=usage)

    provider = Provider("bench", (Model("bench", 1_048_576, 65_536),), Client)
    deepcode.plugins["bench"] = SimpleNamespace(
        deepcode_tools=hookimpl(lambda: [emit]), deepcode_providers=hookimpl(lambda: [provider])
    )


async def work(deepcode, steps, result_bytes, report_every=0):
    model(deepcode, result_bytes)
    async with deepcode.session("--model", "bench") as session:
        for step in range(STEPS_A_TURN, steps + 1, STEPS_A_TURN):
            ended = await session.run(f"Count on to {step}.")
            assert ended.outcome == "done", ended
            if report_every and step % report_every == 0:
                peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                print(f"step {step:5}: peak {peak >> (20 if sys.platform == 'darwin' else 10)} MB")
        return session.ctx.get(Sessions).current().path


async def time_resume(deepcode, path):
    """A whole new process, from its start until the session is open and closed again."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        arguments = sys.executable, "-c", CHILD, str(deepcode.project)
        child = await asyncio.create_subprocess_exec(*arguments, stdout=asyncio.subprocess.PIPE)
        messages = int((await child.communicate())[0])
        times.append(time.perf_counter() - started)
    print(f"  {path.stat().st_size / 1e6:.0f} MB, {messages} messages live: {min(times):.2f} s")


async def resume(deepcode):
    for result_bytes in 200, 4_000:
        print(f"resume 5,000 steps with results of {result_bytes} bytes")
        await time_resume(deepcode, await work(deepcode, 5_000, result_bytes))


async def memory(deepcode):
    print("2,000 steps with results of 200 KB, and then a resume")
    await time_resume(deepcode, await work(deepcode, 2_000, 200_000, report_every=200))


async def picker(deepcode):
    path = await work(deepcode, STEPS_A_TURN, 1_000)
    for number in range(5_000):
        path.with_stem(f"{number:08}{path.stem[8:]}").write_bytes(path.read_bytes())
    deepcode.answers = [((), "")] * 4
    async with deepcode.session("--model", "bench") as session:
        asked = []
        session.ctx.listen(lambda e: isinstance(e, Asked) and asked.append(time.perf_counter()))
        for name, words in [
            ("picker, no cache", ""),
            ("picker", ""),
            ("search, no index", "数据 note7"),
            ("search", "数据 note7"),
        ]:
            started = time.perf_counter()
            await session.run(f"/resume {words}")
            print(f"5,000 sessions, {name}: {(asked.pop() - started) * 1000:.0f} ms")


if __name__ == "__main__":
    for part in memory, resume, picker:  # memory first, as the peak never falls
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with (
                tempfile.TemporaryDirectory() as root,
                pytest.MonkeyPatch.context() as patch,
                Harness(Path(root), patch) as harness,
            ):
                asyncio.run(part(harness))
