"""Start-up, the cost of a step, and memory, for the real command against the stand-in.

Usage: python tests/benchmarks/bench_speed.py [STEPS]
The stand-in answers at once, so each figure is DeepCode's own. The last 30 steps are timed.
"""

import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

from deepcode_sdk.testing import Harness, call

ROUNDS = 11


def measure(deepcode, steps):
    replies = []
    for n in range(steps // 2):
        source = "".join(f"def f_{n}_{k}(x):\n    return x + {k}\n\n" for k in range(15))
        path = str(deepcode.write(f"f{n}.py", source))
        replies += [call("Read", file_path=path), call("Bash", command=f"echo {n}")]
    marks = []

    def note_memory():
        status = Path(f"/proc/{process.pid}/status")
        if status.exists():
            marks.append(int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024)

    replies[-1].before = note_memory
    deepcode.replies[:] = replies
    process = deepcode.start("-p", "Go.", "--allowedTools", "Bash")
    process.communicate()
    gaps = [1000 * (b.arrived - a.answered) for a, b in pairwise(deepcode.api.log)][-30:]
    started = time.perf_counter()
    (first,) = deepcode.cli("-p", "Say hi.").exchanges
    return {
        "start to first request, ms": 1000 * (first.arrived - started),
        "first request, tokens": first.prompt_tokens,
        "Read step, ms": median(gaps[0::2]),
        "sandboxed Bash step, ms": median(gaps[1::2]),
        "peak memory, MB": max(marks, default=float("nan")),
    }


def one_round(steps):
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as deepcode,
    ):
        return measure(deepcode, steps)


if __name__ == "__main__":
    rounds = [one_round(int(sys.argv[1]) if sys.argv[1:] else 30) for _ in range(ROUNDS)]
    for name in rounds[0]:
        print(f"{name:30}{median(figures[name] for figures in rounds):8.1f}")
