"""What 250 skills add to a warm start: from launch to the first request. Run it as a script."""

import statistics
import tempfile
import time
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

import pytest

from deepcode_sdk.testing.harness import Harness

SKILLS, ROUNDS = 250, 41
TEXT = "---\nname: s{0}\ndescription: {1}\nallowed-tools: Read, Grep\n---\n{2}"


def milliseconds(deepcode):
    """To the first request, and of processor time in all, which a busy machine disturbs less."""
    began, spent = time.perf_counter(), sum(getrusage(RUSAGE_CHILDREN)[:2])
    arrived = deepcode.cli("-p", "Hello.").exchanges[0].arrived
    return 1000 * (arrived - began), 1000 * (sum(getrusage(RUSAGE_CHILDREN)[:2]) - spent)


def measure(deepcode):
    for number in range(SKILLS):
        text = TEXT.format(number, "Use it for this and that task. " * 9, "A line.\n" * 1000)
        deepcode.write(f"~/.claude/skills/s{number}/SKILL.md", text)
    there, away = deepcode.path("~/.claude/skills"), deepcode.path("~/away")
    print(f"first start, which parses them: {milliseconds(deepcode)[0]:.0f} ms")
    many, none = [], []
    for _ in range(ROUNDS):
        many.append(milliseconds(deepcode))
        there.rename(away)
        none.append(milliseconds(deepcode))
        away.rename(there)
    for n, name in enumerate(["to the first request", "processor time"]):
        base = statistics.median(each[n] for each in none)
        added = statistics.median(a[n] - b[n] for a, b in zip(many, none, strict=True))
        print(f"{name}, median: {base:.0f} ms with none; {SKILLS} skills add {added:.1f} ms")


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as root,
        pytest.MonkeyPatch.context() as patch,
        Harness(Path(root), patch) as deepcode,
    ):
        measure(deepcode)
