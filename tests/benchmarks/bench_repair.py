"""What watching a stream costs for each delta, and what repair and cost add to a step.

Run it as: python tests/benchmarks/bench_repair.py
"""

import argparse
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median

import pytest

from deepcode_sdk import StreamFilter
from deepcode_sdk.protocol import Delta
from deepcode_sdk.testing import Harness, call

STEPS, ROUNDS = 30, 10


def microseconds_a_delta(deepcode):
    text = Path(argparse.__file__).read_text("utf-8")
    deltas = [Delta("text", text[start : start + 4]) for start in range(0, len(text), 4)]
    feed = deepcode.open().get(StreamFilter).watch(lambda delta: None)
    started = time.perf_counter()
    for delta in deltas:
        feed(delta)
    return (time.perf_counter() - started) / len(deltas) * 1e6


def milliseconds_a_step(deepcode, disabled):
    deepcode.settings(disabledPlugins=disabled, budget={"dayUsd": 100})
    run = deepcode.run(*(call("Read", file_path=f"{n}") for n in range(STEPS)))
    return median(b.arrived - a.answered for a, b in pairwise(run.exchanges)) * 1e3


with (
    tempfile.TemporaryDirectory() as root,
    pytest.MonkeyPatch.context() as patch,
    Harness(Path(root), patch) as deepcode,
):
    print(f"a delta: {min(microseconds_a_delta(deepcode) for _ in range(ROUNDS)):.2f} µs")
    sides = [], ["repair", "cost"]
    rounds = [[milliseconds_a_step(deepcode, side) for side in sides] for _ in range(ROUNDS)]
    on, off = map(min, zip(*rounds, strict=True))
    print(f"a step: {on:.2f} ms with both plugins, {off:.2f} ms without")
