"""What installed plugins cost: start-up with 50 of them, a warm call, and an observed stream."""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
import tomli_w

from deepcode_sdk.installed import LOCK_VERSION, Installed, folder_of
from deepcode_sdk.protocol import Delta
from deepcode_sdk.testing import Harness

ROUNDS = 41
SOURCE = '''
from deepcode_sdk import hookimpl, tool

@tool(read_only=True, effects=())
async def count_{n}(text: str) -> str:
    """Count the words in a text."""
    return str(len(text.split()))

@hookimpl
def deepcode_tools():
    return [count_{n}]
'''
OBSERVER = "\n@hookimpl\ndef deepcode_event(event): ...\n"
PLACES = ("in-process", "", True), ("worker", "", False), ("observing worker", OBSERVER, False)


def install(home, count, more="", trusted=False):
    rows = []
    for n in range(count):
        plugin = Installed(f"p{n}", "1", entry_point=f"p{n}", sha256=more, trusted=trusted)
        plugin = plugin._replace(capabilities=("conversation",))
        (folder := folder_of(home, plugin)).mkdir(parents=True, exist_ok=True)
        (folder / f"p{n}.py").write_text(SOURCE.format(n=n) + more)
        rows.append(plugin.stored())
    document = {"version": LOCK_VERSION, "plugins": rows}
    (home / "plugins/plugins.lock").write_text(tomli_w.dumps(document))


def start_up(deepcode, patch):
    """From the start of the process to the arrival of its first request, by turns."""
    homes = {0: deepcode.path("~/none"), 50: deepcode.path("~/fifty")}
    install(homes[50], 50)
    times = {count: [] for count in homes}
    for _ in range(ROUNDS + 1):
        for count, home in homes.items():
            patch.setenv("DEEPCODE_HOME", str(home))
            began = time.perf_counter()
            command = [sys.executable, "-m", "deepcode", "-p", "Hello."]
            quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
            subprocess.run(command, cwd=deepcode.project, check=True, **quiet)
            times[count].append(deepcode.api.log[-1].arrived - began)
    patch.delenv("DEEPCODE_HOME")
    for label, pick in ("median", statistics.median), ("fastest", min):
        none, fifty = (pick(seconds[1:]) * 1000 for seconds in times.values())
        more = f"{fifty:.0f} ms ({fifty / none - 1:+.1%})"
        print(f"start-up, {label}: {none:.0f} ms, with 50 plugins {more}")


async def timed(action, repeats):
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        await action()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds) * 1000


async def calls(deepcode, label):
    async with deepcode.session() as session:
        ctx, arguments = session.ctx, {"text": "one two"}

        async def stream():
            for _ in range(1000):
                ctx.emit(Delta("text", "word"))
                await asyncio.sleep(0)

        first = await timed(lambda: ctx.call("count_0", arguments), 1)
        bare = await timed(lambda: ctx.tools["count_0"].run(ctx, arguments), 500)
        gated = await timed(lambda: ctx.call("count_0", arguments), 500)
        print(
            f"{label}: first call {first:.0f} ms, warm {bare:.2f} ms, through the gate"
            f" {gated:.2f} ms, {await timed(stream, 21):.1f} us a streamed piece"
        )


def main():
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as deepcode,
    ):
        for label, more, trusted in PLACES:
            install(deepcode.path("~/.deepcode"), 1, more, trusted)
            asyncio.run(calls(deepcode, label))
        start_up(deepcode, patch)


if __name__ == "__main__":
    main()
