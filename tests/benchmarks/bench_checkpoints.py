"""Times calls with and without checkpoints, in a made-up repository.

Usage: python tests/benchmarks/bench_checkpoints.py [FILES]
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pytest

from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.testing import Harness

ROUNDS = 9


def timed(work, *arguments):
    """Milliseconds by the clock, and of this process's processor time."""
    clock, processor = time.perf_counter(), time.process_time()
    work(*arguments)
    return (time.perf_counter() - clock) * 1000, (time.process_time() - processor) * 1000


def report(name, clock, processor):
    print(f"{name}: {clock:,.0f} ms ({processor:,.0f} ms of processor time)")


def main(deepcode, count):
    def call(tool, arguments):
        result = deepcode.call(tool, **arguments)
        assert not result.is_error, result.text

    def calls(n):
        return {
            "a writing command": ("Bash", {"command": f"echo {n} >> p0/m0/f0.py"}),
            "a reading command": ("Bash", {"command": "cat p0/m0/f0.py"}),
            "Write": ("Write", {"file_path": f"new{n}.py", "content": str(n)}),
        }

    def medians(series):
        rounds = [calls(series * ROUNDS + n) for n in range(ROUNDS)]
        times = {name: [timed(call, *each[name]) for each in rounds] for name in rounds[0]}
        return {name: list(map(median, zip(*taken, strict=True))) for name, taken in times.items()}

    for n in range(count):
        lines = (f"value_{n}_{line} = compute({line * n})\n" for line in range(80))
        deepcode.write(f"p{n // 1000}/m{n // 20 % 50}/f{n % 20}.py", "".join(lines))
    deepcode.write(".gitignore", "".join(f"generated{n}/\n*.ext{n}\n" for n in range(50)))
    deepcode.settings(sandbox={"enabled": False})
    ctx = deepcode.open("--permission-mode", "bypassPermissions")
    camera = ctx.get(Checkpoints).recorder.camera
    report(f"first copy of {count:,} files", *timed(camera.warm, [str(deepcode.project)], 600))
    print(f"store: {sum(f.stat().st_size for f in camera.place.iterdir()) / 1e6:.0f} MB")
    ctx = deepcode.open("--permission-mode", "bypassPermissions")
    report("first command of a later session", *timed(call, "Bash", {"command": "touch first"}))
    watched = medians(1)
    ctx.configure("checkpoints.enabled", False)
    bare = medians(2)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("deepcode_builtin.checkpoints.camera.WATCHED_ENTRIES", 10**9)
        deepcode.open("--permission-mode", "bypassPermissions")
        scanned = medians(3)
    for title, times in ("", watched), (", with no inotify", scanned):
        for name, (clock, processor) in times.items():
            report(f"added to {name}{title}", clock - bare[name][0], processor - bare[name][1])


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as harness,
    ):
        main(harness, int(sys.argv[1]) if sys.argv[1:] else 50_000)
