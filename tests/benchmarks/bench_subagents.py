"""Runs 1 and 32 parallel sub-agents whose model takes 1 s a reply, on Linux: time and memory."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import pytest

from deepcode_sdk.testing import Harness, Say, call

RUNS = 3


def measure(deepcode, count):
    """Each agent reads a file and then reports. Only the agents' replies are slow."""

    def script(exchange):
        first = all(message["role"] != "tool" for message in exchange.body["messages"])
        if "You are a sub-agent" not in exchange.prompt:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak[:] = [int(status.partition("VmHWM:")[2].split()[0]) / 1000]
            calls = [("Task", {"prompt": f"Part {n}."}) for n in range(count)]
            return Say(calls=calls) if first else Say("Done.")
        time.sleep(1)
        return call("Read", file_path="a.txt") if first else Say("Read it.")

    deepcode.api.script, seen, peak = script, len(deepcode.api.log), []
    with deepcode.start("-p", "Go.") as process:
        _, status, usage = os.wait4(process.pid, 0)
    first, *steps, last = deepcode.api.log[seen:]
    assert status == 0 and len(steps) == 2 * count and last.news.count("Read it.") == count
    return last.arrived - first.answered, peak[0], usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        deepcode = Harness(Path(root), patch)
        deepcode.write("a.txt", "alpha\n")
        # The stand-in would spend longer counting tokens than DeepCode does on all its work.
        deepcode.api.cache.measure = lambda model, prompt: (len(prompt) // 4, 0)
        with deepcode:
            runs = [[measure(deepcode, count) for count in (1, 32)] for _ in range(RUNS)]
    one, many = (
        [*map(statistics.median, zip(*each, strict=True))] for each in zip(*runs, strict=True)
    )
    for count, (seconds, megabytes, cpu) in (1, one), (32, many):
        print(f"{count:2} agents: {seconds:.2f} s, {megabytes:.0f} MB, {cpu:.2f} s of CPU")
    print(
        f"{many[0] / one[0]:.2f} times as long; {(many[2] - one[2]) / 31 * 1000:.0f} ms of CPU each"
    )


if __name__ == "__main__":
    main()
