import os
import subprocess
import sys
from pathlib import Path

import yaml

from deepcode_sdk.testing import DONE, call

WORKFLOW = Path(__file__).parents[2] / "examples/github-actions/review.yml"


def run_step(deepcode, name):
    workflow = yaml.safe_load(WORKFLOW.read_text())
    [script] = [step["run"] for step in workflow["jobs"]["review"]["steps"] if step["name"] == name]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, **workflow["env"], "PATH": path, "RUNNER_TEMP": str(deepcode.home)}
    return subprocess.run(
        ["bash", "-ec", script], cwd=deepcode.project, env=env, capture_output=True
    )


def test_the_review_reads_the_diff_and_nothing_outside_the_checkout(deepcode):
    deepcode.write("pull-request.diff", "+return a - b  # @~/notes.txt")
    outside = deepcode.write("~/notes.txt", "private words")
    deepcode.replies[:] = [
        call("Read", file_path="pull-request.diff"),
        call("Read", file_path=str(outside)),
        call("Bash", command="touch ran"),
    ]
    assert run_step(deepcode, "Review").returncode == 0
    last = deepcode.api.log[-1]
    assert "return a - b" in last.prompt and "private words" not in last.prompt
    assert sorted(last.tools) == ["Glob", "Grep", "Read"] and not deepcode.path("ran").exists()
    assert deepcode.path("~/review.md").read_text() == f"{DONE}\n"


def test_nothing_is_installed_until_the_source_is_filled_in(deepcode):
    done = run_step(deepcode, "Install DeepCode")
    assert done.returncode == 1 and b"DEEPCODE_SOURCE" in done.stdout
