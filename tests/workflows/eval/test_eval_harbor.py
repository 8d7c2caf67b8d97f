"""The real `harbor run` installs the wheel with the adapter, and runs it. Opt-in: it is slow, and
uv fetches DeepCode's libraries."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import uv
from hatchling.builders.wheel import WheelBuilder

from deepcode_sdk.testing import Say, call

HERE = Path(__file__).parent
HARBOR = os.environ.get("EVAL_HARBOR")
PACKAGES = {name: value for name, value in os.environ.items() if name.startswith(("UV_", "SSL_"))}
pytestmark = pytest.mark.skipif(not HARBOR, reason="opt-in: see docs/eval.md")
VERIFY = """#!/bin/sh
grep -q hello /app/greet.txt && kill -0 "$(cat /app/pid)"
echo $(($? == 0)) >/logs/verifier/reward.txt
"""


@pytest.fixture
def harbor(bench, deepcode):
    deepcode.write("task/task.toml", 'version = "1.0"\n')
    deepcode.write("task/instruction.md", "- Make greet.txt say 'hello'; not $(this).")
    deepcode.write("task/environment/Dockerfile", "FROM scratch\n")
    deepcode.write("task/tests/test.sh", VERIFY)
    path = f"{bench.run('--harbor-path').stdout.strip()}:{HERE}"
    env = {**os.environ, **PACKAGES, "PYTHONPATH": path, "HARBOR_TELEMETRY": "0"}
    (tools := deepcode.path("~/tools")).mkdir()
    shutil.copy(uv.find_uv_bin(), tools)
    env["BOX_TOOLS"] = f"{tools}:{sys.base_prefix}"
    env["PATH"] = f"{tools}:{sys.base_prefix}/bin:/usr/bin:/bin"

    def run(*options):
        argv = [HARBOR, "run", "-p", "task", "-o", "jobs", "-e", "bubblewrap_environment:Box"]
        argv += ["-a", "deepcode_harbor:DeepCode", "-m", "deepseek/deepseek-v4-pro"]
        argv += [word for option in options for word in ("--ak", option)]
        return subprocess.run(argv, env=env, capture_output=True, text=True)

    return run


def test_harbor_installs_the_wheel_and_gets_a_reward_and_the_cost(harbor, deepcode, tmp_path):
    builder = WheelBuilder(str(HERE.parents[2]))
    wheel = next(builder.build(directory=str(tmp_path), versions=["standard"]))
    serve = "setsid sh -c 'echo $$ >pid; exec sleep 30' >/dev/null 2>&1 </dev/null &"
    work = f"echo hello >greet.txt; {serve} until test -s pid; do sleep 0.1; done"
    deepcode.replies[:] = [Say("I would write it."), call("Bash", command=work)]
    done = harbor(f"source={wheel}", "profile=plan", "reasoning_effort=max")
    (file,) = deepcode.project.glob("jobs/*/*/result.json")
    result, served = json.loads(file.read_text()), deepcode.api.log
    assert not result["exception_info"], (result["exception_info"], done.stderr)
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    assert result["agent_info"]["version"] in wheel and "not $(this)" in served[0].prompt
    assert {(e.body["model"], e.body["reasoning_effort"]) for e in served} == {
        ("deepseek-v4-pro", "max")
    }
    spent = result["agent_result"]
    assert spent["n_input_tokens"] == sum(e.prompt_tokens for e in served) and spent["cost_usd"] > 0
    assert spent["n_output_tokens"] == sum(e.output_tokens for e in served)


def test_a_name_is_no_source(harbor):
    done = harbor("source=deepcode-cli")
    assert done.returncode and "source must be" in done.stdout + done.stderr
