"""Runs 1 and 32 parallel sub-agents whose model takes 1 s a reply, and prints time and memory."""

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
            calls = [("Task", {"prompt": f"Part {n}."}) for n in range(count)]
            return Say(calls=calls) if first else Say("Done.")
        time.sleep(1)
        return call("Read", file_path="a.txt") if first else Say("Read it.")

    deepcode.api.script, seen = script, len(deepcode.api.log)
    with deepcode.start("-p", "Go.") as process:
        _, status, usage = os.wait4(process.pid, 0)
    first, *steps, last = deepcode.api.log[seen:]
    assert status == 0 and len(steps) == 2 * count and last.news.count("Read it.") == count
    megabytes = usage.ru_maxrss / (1e6 if os.uname().sysname == "Darwin" else 1e3)
    return last.arrived - first.answered, megabytes, usage.ru_utime + usage.ru_stime


def main():
    with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
        with Harness(Path(root), patch) as deepcode:
            deepcode.write("a.txt", "alpha\n")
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
