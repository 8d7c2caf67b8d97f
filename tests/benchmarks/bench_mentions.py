"""How long `@` completion takes in a project of 50,000 files. Run it as a script."""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from deepcode_sdk import App
from deepcode_sdk.composer import Trigger

WORDS = ["account", "billing", "render", "parser", "session", "widget", "文档", "storage"]
QUERIES = ["session_view_4", "pkg3/billing/", "srcwidgetvw49", "文档view", "matches-nothing"]


def fill(project):
    for number in range(50_000):
        folder = project / f"pkg{number % 25}/{WORDS[number % 7]}/src/part{number % 250}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{WORDS[number % 8]}_view_{number}.py").touch()


async def measure(project):
    app = App()
    async with app.context(app.settings(project)) as ctx:
        complete = ctx.registry.find(Trigger, "@").complete

        async def milliseconds(word):
            began = time.perf_counter()
            await complete(ctx, word)
            return 1000 * (time.perf_counter() - began)

        print(f"first key, which lists the files: {await milliseconds(''):.0f} ms")
        times = [await milliseconds(q[:n]) for q in QUERIES for n in range(1, len(q) + 1)]
        print(f"later keys: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root:
        os.environ["HOME"] = os.environ["DEEPCODE_HOME"] = f"{root}/home"
        fill(project := Path(root) / "project")
        asyncio.run(measure(project))
