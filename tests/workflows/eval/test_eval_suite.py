"""The tasks that come with DeepCode. EVAL_ALL=1 also runs DeepCode itself on every one."""

import os
import shlex
import shutil

import pytest

from deepcode_builtin.eval import task
from deepcode_sdk.testing import DONE, Say, call

TASKS = task.find([task.SUITE])
RUNNABLE = [one for one in TASKS if not one.missing()]


def solving(exchange):
    """A model that knows the reference solutions."""
    (mine,) = [one for one in TASKS if one.prompt[:40] in exchange.prompt]
    if any(message["role"] == "assistant" for message in exchange.body["messages"]):
        return Say(DONE)
    root = mine.folder / "solution"
    files = [p for p in root.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    writes = (f"printf %s {shlex.quote(p.read_text())} >{p.relative_to(root)}" for p in files)
    return call("Bash", command=" && ".join(writes))


def test_there_are_a_dozen_and_some_are_in_chinese():
    assert len(TASKS) == 12 and sum(not one.prompt.isascii() for one in TASKS) == 3


def test_every_check_fails_on_its_project_and_passes_on_its_solution(bench):
    done = bench.run("--validate", "-j2")
    assert sorted(done.stdout.splitlines()) == [f"{one.name}: sound" for one in RUNNABLE]


@pytest.mark.parametrize("solves", [True, False], ids=["solving", "failing"])
def test_deepcode_runs_them_end_to_end(solves, request):
    names = [one.name for one in RUNNABLE] if os.environ.get("EVAL_ALL") else ["zh-bill-import"]
    bench = request.getfixturevalue("bench")
    bench.script(call("Bash", command="echo 'Looks fine.' >NOTES.md"))
    if solves:
        bench.deepcode.api.script = solving
    done = bench.run("-n1", "-j2", *(f"--task={name}" for name in names))
    assert done.code == 0, done.stderr
    assert bench.read("summary.json")["agents"]["default"]["tasks"] == dict.fromkeys(names, solves)


@pytest.mark.skipif("EVAL_CLAUDE" not in os.environ, reason="opt-in: see docs/eval.md")
def test_claude_code_is_metered(request, monkeypatch, tmp_path):
    (programs := tmp_path / "programs").mkdir()
    (programs / "claude").symlink_to(shutil.which(os.environ["EVAL_CLAUDE"]))
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    bench = request.getfixturevalue("bench")
    bench.task()
    bench.script(*(call("Bash", command=line) for line in ("cat none", "echo hello >greet.txt")))
    done = bench.run("tasks", "-n1", "-a", "claude")
    result = bench.read("result.json", "claude/greet/1")
    assert (result["outcome"], result["calls"], result["failed_calls"]) == ("pass", 2, 1), result
    assert result["models"] == ["deepseek-flash high"] and not result["estimated"]
    spend, served = result["spend"], done.exchanges
    assert (spend["requests"], spend["hit"]) == (len(served), sum(e.hit_tokens for e in served))
    assert spend["hit"] + spend["miss"] == sum(e.prompt_tokens for e in served)
    assert spend["output"] == sum(e.output_tokens for e in served)
