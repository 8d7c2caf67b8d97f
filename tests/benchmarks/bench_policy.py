"""Times the policy: judging calls, and filtering paths."""

import asyncio
import json
import os
import tempfile
import time
from pathlib import Path

from deepcode_sdk import App, Call, Effect, Policy
from deepcode_sdk.permissions import Permissions

LINE = "cd src && git log --oneline -5 2>&1 | head -3 && sed -n '1,20p' a.py"
RULES = {
    "deny": ["Read(.env)", "Read(./secrets/**)", "Bash(rm *)"],
    "allow": [f"Bash(tool{number} *)" for number in range(50)],
}


async def measure(project, rules):
    app = App()
    settings = app.settings(project, [json.dumps({"permissions": rules})])
    ctx = app.session(settings).ctx
    policy, permissions = ctx.get(Policy), ctx.get(Permissions)
    for name, effect in ("Read", ("read", f"{project}/src/a.py")), ("Bash", ("execute", LINE)):
        times = []
        for _ in range(1_000):
            start = time.perf_counter()
            await policy.judge(Call("call", name, {}, effects=(Effect(*effect),)))
            times.append(time.perf_counter() - start)
        print(f"  {name}: first {times[0] * 1e3:.1f} ms, median {sorted(times)[500] * 1e6:.0f} µs")
    files = [f"{project}/src/{number % 100}/{number}.py" for number in range(10_000)]
    start = time.perf_counter()
    assert all(map(permissions.readable, files))
    print(f"  10,000 paths filtered: {(time.perf_counter() - start) * 1e3:.0f} ms")


with tempfile.TemporaryDirectory() as folder:
    os.environ["HOME"] = os.environ["DEEPCODE_HOME"] = f"{folder}/home"
    Path(folder, "project/src").mkdir(parents=True)
    for title, rules in ("No rules", {}), ("53 rules", RULES):
        print(title)
        asyncio.run(measure(Path(folder, "project").resolve(), rules))
