"""Times the file tools through the gate, and Grep beside bare ripgrep.

Usage: python tests/benchmarks/bench_files.py [LARGE_FOLDER]
"""

import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import pytest

from deepcode_sdk.testing import Harness

ROUNDS = 9


def milliseconds(*works):
    """The median time of each, taken in turn so that all meet the same load."""
    times = [[] for _ in works]
    for _ in range(ROUNDS):
        for work, taken in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            taken.append((time.perf_counter() - started) * 1000)
    return [round(median(taken), 1) for taken in times]


def main(deepcode, folder):
    def call(tool, **arguments):
        result = deepcode.call(tool, **arguments)
        assert not result.is_error, result.text

    def edit_and_undo():
        for old, new in ("x + 7\n", "x - 7\n"), ("x - 7\n", "x + 7\n"):
            call("Edit", file_path="a.py", old_string=old, new_string=new)

    for functions in 15, 10_000:
        deepcode.write("a.py", "".join(f"def f{n}(x):\n    x + {n}\n" for n in range(functions)))
        read, edits = milliseconds(partial(call, "Read", file_path="a.py"), edit_and_undo)
        print(f"{2 * functions} lines: Read {read} ms, Edit {edits / 2:.1f} ms")
    for pattern in "no_such_word", "TimeoutError", "import":
        for mode, flag in ("files_with_matches", "-l"), ("content", "-n"):
            ours, bare = milliseconds(
                partial(call, "Grep", pattern=pattern, path=folder, output_mode=mode),
                partial(subprocess.run, ["rg", "-.", flag, pattern, folder], capture_output=True),
            )
            print(f"{pattern}, {mode}: Grep {ours} ms, ripgrep {bare} ms")
    print("Glob:", *milliseconds(partial(call, "Glob", pattern="**/*.py", path=folder)), "ms")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as harness,
    ):
        main(harness, sys.argv[1] if sys.argv[1:] else sysconfig.get_path("purelib"))
