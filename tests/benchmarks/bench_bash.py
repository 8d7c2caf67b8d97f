"""Times a Bash call through the gate under each sandbox: `python bench_bash.py [CALLS]`."""

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import pytest

from deepcode_sdk.testing import Harness

SETTINGS = {
    "none": {"enabled": False},
    "bubblewrap": {"backend": "bubblewrap"},
    "landlock": {"backend": "landlock"},
}


def measure(sandbox, calls):
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as deepcode,
    ):
        deepcode.settings(sandbox={**sandbox, "failIfUnavailable": True})
        deepcode.open("--permission-mode", "bypassPermissions")
        times = []
        for number in range(calls):
            started = time.perf_counter()
            if (result := deepcode.call("Bash", command=f"echo {number}")).is_error:
                return result.text
            times.append((time.perf_counter() - started) * 1000)
        return {"first call, ms": round(times[0], 1), "later, ms": round(median(times[1:]), 1)}


if __name__ == "__main__":
    calls = int(sys.argv[1]) if sys.argv[1:] else 40
    measure(SETTINGS["none"], 2)  # imports what every call needs
    print(json.dumps({name: measure(value, calls) for name, value in SETTINGS.items()}, indent=1))
