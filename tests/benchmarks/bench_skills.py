"""What 250 skills add to a warm start: from launch to the first request. Run it as a script."""

import statistics
import tempfile
import time
from pathlib import Path

import pytest

from deepcode_sdk.testing.harness import Harness

SKILLS, ROUNDS = 250, 21
TEXT = "---\nname: s{0}\ndescription: {1}\nallowed-tools: Read, Grep\n---\n{2}"


def milliseconds(deepcode):
    began = time.perf_counter()
    return 1000 * (deepcode.cli("-p", "Hello.").exchanges[0].arrived - began)


with tempfile.TemporaryDirectory() as root, pytest.MonkeyPatch.context() as patch:
    with Harness(Path(root), patch) as deepcode:
        for number in range(SKILLS):
            text = TEXT.format(number, "Use it for this and that task. " * 9, "A line.\n" * 1000)
            deepcode.write(f"~/.claude/skills/s{number}/SKILL.md", text)
        there, away = deepcode.path("~/.claude/skills"), deepcode.path("~/away")
        print(f"first start, which parses them: {milliseconds(deepcode):.0f} ms")
        pairs = []
        for _ in range(ROUNDS):
            many = milliseconds(deepcode)
            there.rename(away)
            pairs.append((many, milliseconds(deepcode)))
            away.rename(there)
        print(f"with none: median {statistics.median(none for _, none in pairs):.0f} ms")
        print(f"{SKILLS} add: median {statistics.median(a - b for a, b in pairs):.1f} ms")
