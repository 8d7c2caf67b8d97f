"""The real command is killed at random points of a working session, and always goes on.

For a longer run: DEEPCODE_TEST_KILLS=200 pytest tests/e2e/test_kills.py
"""

import os
import random
import re
import signal
import threading
import time
from collections import Counter
from contextlib import suppress
from itertools import count

import pytest

from deepcode_sdk.testing import DONE, Say

KILLS = int(os.environ.get("DEEPCODE_TEST_KILLS", "6"))
KILLS_A_SESSION = 10
FLAGS = "--permission-mode", "bypassPermissions"


class Model:
    """Works without end, in steps of up to three calls that each leave one mark."""

    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), count()
        self.seen = set()
        self.lapses = []
        self.asked = threading.Semaphore(0)
        self.stopping = False

    def __call__(self, exchange):
        # A step is finished once a request has shown it: no later one may lack it.
        present = set(re.findall(r"Prompt \d+\.|mark\d+x|result\d+x", exchange.prompt))
        self.lapses += self.seen - present
        self.seen |= present
        self.asked.release()
        if self.stopping:
            return Say(DONE)
        calls = [self.call(next(self.numbers)) for _ in range(self.rng.randint(1, 3))]
        return Say(self.rng.choice(["", "Next."]), calls, pace=self.rng.choice([0, 0.001]))

    def call(self, number):
        if self.rng.random() < 0.3:
            return "Write", {"file_path": f"mark{number}x", "content": "x" * 2000}
        return "Bash", {"command": f"echo mark{number}x >> marks; printf 'result%sx' {number}"}


@pytest.mark.parametrize("first", range(0, KILLS, KILLS_A_SESSION))
def test_every_resume_is_accepted_keeps_each_step_and_repeats_nothing(deepcode, first):
    rng, model = random.Random(first), Model(first)
    deepcode.api.script = model
    for kill in range(min(KILLS_A_SESSION, KILLS - first)):
        model.asked = threading.Semaphore(0)
        requests = rng.randint(0 if kill else 1, 3)
        with deepcode.start("-p", f"Prompt {kill}.", *FLAGS, *["-c"] * bool(kill)) as process:
            try:
                assert all(model.asked.acquire(timeout=60) for _ in range(requests))
                time.sleep(rng.uniform(0, 0.12 if requests else 0.6))
                assert process.poll() is None, process.stderr.read()
            finally:
                with suppress(ProcessLookupError):
                    rng.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
    model.stopping = True
    last = deepcode.cli("-p", "Wrap up.", "-c", *FLAGS)
    assert (last.code, last.stdout.strip()) == (0, DONE)
    assert [exchange.refusal for exchange in deepcode.api.log if exchange.refusal] == []
    assert model.lapses == []
    marks = deepcode.path("marks")
    made = Counter(marks.read_text().split() if marks.exists() else [])
    made.update(path.name for path in deepcode.project.glob("mark*x"))
    assert set(made.values()) <= {1}
    assert set(made) <= model.seen, "a side effect that the model is not told of"
