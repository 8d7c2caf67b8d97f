"""`deepcode eval` with real agents in real sandboxes, against the stand-in."""

import json
import shutil
import signal
import threading
from importlib.util import find_spec
from pathlib import Path

import pytest

from deepcode_builtin.eval.task import SUITE
from deepcode_sdk.testing import DONE, KEY, Say, call

SOLVE = call("Bash", command="echo hello > greet.txt")
STUMBLE = call("Bash", command="cat no-such-file")
ONCE = ("tasks", "--runs", "1")
PRICES = {"usd": {"hit": 1, "miss": 1000, "output": 1000}}


def test_all_agents_are_metered_alike(bench, deepcode):
    bench.task()
    bench.script(STUMBLE, SOLVE)
    deepcode.settings(models={"deepseek-flash": {"prices": PRICES}})
    agents = ["--agent", "default", *bench.agent(), *bench.agent("messages", "messages")]
    done = bench.run(*ONCE, *agents, "--budget-usd", "100")
    assert done.code == 0, done.stderr
    figures = bench.read("summary.json")["agents"]
    for name, mine in {
        "default": lambda exchange: "x-request-id" in exchange.headers,
        "chat": lambda exchange: exchange.tools == ["Bash"] and "max_tokens" not in exchange.body,
        "messages": lambda exchange: exchange.body.get("max_tokens") == 999,
    }.items():
        served, spend = list(filter(mine, done.exchanges)), figures[name]["spend"]
        hit, output = sum(e.hit_tokens for e in served), sum(e.output_tokens for e in served)
        miss = sum(e.prompt_tokens for e in served) - hit
        assert [spend[kind] for kind in ("requests", "hit", "miss", "output")] == [
            3,
            hit,
            miss,
            output,
        ]
        assert spend["usd"] == pytest.approx((hit + 1000 * (miss + output)) / 1e6) and hit
        assert [figures[name][kind] for kind in ("passes", "calls", "failed_calls")] == [1, 2, 1]
        assert "-hi\n+hello" in bench.read("changes.diff", f"{name}/greet/1")
        (row,) = [
            line for line in done.stdout.splitlines() if line.startswith(name) and "%" in line
        ]
        assert row.split()[1:4] == ["1/1", "100%", "21–100%"]
    assert not any("is_error" in m for e in done.exchanges for m in e.body["messages"])
    assert deepcode.path("tasks/greet/project/greet.txt").read_text() == "hi\n"


def test_each_profile_is_what_its_name_says(bench, deepcode):
    bench.task()
    goal = {"steps": ["Write it"], "criteria": ["It says hello"], "commands": ["cat greet.txt"]}
    pursuit = [
        call("CallTool", name="GoalPlan", arguments=goal),
        SOLVE,
        call("Bash", command="cat greet.txt"),
        call("GoalStep", step=1, status="completed", command="cat greet.txt"),
        Say(DONE),
        Say('{"criteria": [{"number": 1, "met": true, "reason": "it does"}], "missing": []}'),
    ]
    planning = [SOLVE, Say("I would write it."), SOLVE, Say(DONE)]
    replies = [SOLVE, Say(DONE), SOLVE, Say(DONE), *planning, *pursuit]
    done = deepcode.cli("eval", *ONCE, "-a", "lean,bash-only,plan,goal", "-j1", replies=replies)
    assert done.code == 0 and len(done.exchanges) == len(replies), done.stderr
    for name in "lean", "bash-only", "plan", "goal":
        result = bench.read("result.json", f"{name}/greet/1")
        assert (result["outcome"], result["exit_code"]) == ("pass", 0)
    lean, _, bash_only, _, plan, refused, approved, _, *_, verifier = done.exchanges
    assert "TodoWrite" in plan.tools and "Edit" in lean.tools and "TodoWrite" not in lean.tools
    assert bash_only.tools == ["Bash"] and "Bash" not in verifier.tools
    assert "Permission denied" in refused.news and "The plan is approved" in approved.news


@pytest.mark.parametrize("backend", ["auto", "landlock"])
def test_an_agent_sees_no_check_no_solution_and_no_key(bench, deepcode, backend):
    task = bench.task(more='check_modules = ["zxingcpp"]')
    deepcode.settings(sandbox={"backend": backend})
    deepcode.write("~/.deepcode/credentials.json", json.dumps({"version": 1, "deepseek": KEY}))
    deepcode.write(".env", f"DEEPSEEK_API_KEY={KEY}")
    deepcode.write("notes.txt", "[shown]")
    deepcode.write("tasks/greet/project/.git/logs/HEAD", "SOLUTION-SECRET")
    secret = [task / "check/run.sh", task / "solution/greet.txt", bench.out / "eval.json"]
    secret += [SUITE / "qr-encoder/check/drive.py", Path(find_spec("zxingcpp").origin)]
    secret += [deepcode.path(".env"), deepcode.path("~/.deepcode/credentials.json")]
    readable = "; ".join(f'test -n "$(head -c1 {path})" && echo LEAK {path}' for path in secret)
    look = f"{readable}; cat {deepcode.path('notes.txt')}; env; grep -rs SECRET ..; git log"
    bench.script(call("Bash", command=look))
    done = bench.run(*ONCE, *bench.agent(), "--show", str(deepcode.project))
    if backend == "landlock" and "There is no sandbox" in done.stderr:
        pytest.skip("there is no Landlock here")
    seen = done.exchanges[1].news
    assert "[shown]" in seen and "OPENAI_API_KEY=sk-eval-" in seen and "Import the project" in seen
    assert not [word for word in ("LEAK", "SECRET", KEY) if word in seen], seen
    assert done.code == 0 and bench.read("result.json", "chat/greet/1")["outcome"] == "fail"


def test_the_budget_stops_it_and_a_larger_one_resumes_it(bench, deepcode):
    bench.task()
    bench.script(SOLVE)
    deepcode.settings(
        models={"deepseek-flash": {"prices": {"usd": dict.fromkeys(PRICES["usd"], 1000)}}}
    )
    common = "tasks", "-j1", *bench.agent()
    first = bench.run(*common, "-n1").exchanges
    one_run = sum(e.prompt_tokens + e.output_tokens for e in first) / 1000
    budget = "--budget-usd", str(one_run * 1.1)
    cut = bench.run(*common, "-n3", *budget)
    assert (cut.code, len(cut.exchanges)) == (2, 1) and "larger --budget-usd" in cut.stderr
    assert "Incomplete: 1 of 3" in cut.stdout
    assert bench.read("result.json", "chat/greet/2")["outcome"] == "void"
    again = bench.run(*common, "-n3", *budget)
    assert (again.code, again.exchanges) == (2, [])
    rest = bench.run(*common, "-n3", "--json")
    figures = json.loads(rest.stdout)
    assert (rest.code, len(rest.exchanges), figures["agents"]["chat"]["passes"]) == (0, 4, 3)
    everything = sum(e.prompt_tokens + e.output_tokens for e in deepcode.api.log) / 1000
    assert figures["billed"]["usd"] == pytest.approx(everything)
    assert figures["agents"]["chat"]["spend"]["usd"] == pytest.approx(3 * one_run)
    deepcode.write("tasks/greet/check/run.sh", "true")
    changed = bench.run(*common)
    assert changed.code == 1 and "measured with another greet" in changed.stderr


def test_runs_go_side_by_side_and_a_signal_loses_no_finished_one(
    bench, deepcode, tmp_path, monkeypatch
):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    for name in "a", "b", "c":
        bench.task(name)
    both_wait = threading.Barrier(3)

    def reply(exchange):
        if "(a)" not in exchange.prompt:
            both_wait.wait(60)
            deepcode.api.closing.wait(60)
        return Say(DONE)

    deepcode.api.script = reply
    with deepcode.start("eval", *ONCE, "-j2", *bench.agent()) as process:
        both_wait.wait(60)
        assert "Another evaluation" in bench.run(*ONCE, *bench.agent()).stderr
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130 and b"1 of 3" in out and b"Traceback" not in err
    assert not list(scratch.iterdir())
    bench.script()
    assert len(bench.run(*ONCE, *bench.agent()).exchanges) == 2


def test_limits_end_an_agent_and_the_check_still_judges(bench, deepcode):
    bench.task("endless")
    bench.task("stuck", "timeout = 0.3")
    deepcode.api.script = lambda _: SOLVE
    bench.run(*ONCE, "-t", "endless", *bench.agent(), "--max-steps", "3")
    result = bench.read("result.json", "chat/endless/1")
    assert (result["outcome"], result["note"]) == ("pass", "stopped at the step limit")
    assert result["spend"]["requests"] == len(deepcode.api.log) == 3
    done = bench.run(*ONCE, "-t", "stuck", "-a", "idle=sleep 600", "-o", "other")
    assert done.code == 1 and "never reached the model" in done.stderr
    put_right = bench.run(
        *ONCE, "-t", "endless", *bench.agent("idle"), "-o", "other", "--max-steps", "1"
    )
    assert put_right.code == 0 and "Incomplete" not in put_right.stdout


def test_a_failing_service_counts_against_no_agent(bench, deepcode):
    bench.task()
    bench.script(SOLVE, Say(f"Busy, {KEY}", status=503))
    done = bench.run("tasks", "-n9", "-j1", *bench.agent())
    assert done.code == 1 and "3 times in a row" in done.stderr and len(done.exchanges) == 6
    assert not bench.read("summary.json")["agents"] and "Busy, ****" in done.stderr
    assert KEY not in bench.read("agent.log", "chat/greet/1")
    deepcode.api.key = "another"
    refused = bench.run("tasks", "-n9", "-j1", *bench.agent())
    assert (refused.code, len(refused.exchanges)) == (5, 1) and "DEEPSEEK_API_KEY" in refused.stderr


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_proxy_serves_the_models_and_nothing_else(bench):
    bench.task()
    curl = 'curl -s -o /dev/null -w "%{http_code} " -H "Authorization: Bearer $OPENAI_API_KEY"'
    search = {"model": "deepseek-flash", "tools": [{"type": "deepseek_web_search"}]}
    bodies = ["[]", json.dumps(search), '{"model": "deepseek-unpriced"}']
    asks = [f"{curl} $DEEPSEEK_BASE_URL{path}" for path in ("/models", "/user/balance")]
    asks += [f"{curl} $OPENAI_BASE_URL/chat/completions -d '{body}'" for body in bodies]
    asks += [f"OPENAI_API_KEY=wrong; {curl} $OPENAI_BASE_URL/models"]
    bench.script(call("Bash", command="; ".join(asks)))
    done = bench.run(*ONCE, *bench.agent())
    assert len(done.exchanges) == 2 and done.exchanges[1].news.startswith("200 404 400 400 400 401")


def test_a_reply_that_breaks_off_is_still_paid_for(bench, deepcode):
    bench.task()
    replies = [Say("word " * 200, cut_events=3), SOLVE]
    done = deepcode.cli("eval", *ONCE, replies=replies)
    result = bench.read("result.json", "default/greet/1")
    assert (result["outcome"], result["estimated"], result["spend"]["requests"]) == ("pass", 1, 3)
    assert result["spend"]["output"] > 200 and "tokens are estimated: 1" in done.stdout


def test_without_a_sandbox_it_refuses_unless_told(bench, deepcode):
    bench.task()
    bench.script(SOLVE)
    deepcode.settings(
        sandbox={
            "enabled": False,
            "backend": "landlock" if shutil.which("sandbox-exec") else "seatbelt",
        }
    )
    assert "--no-sandbox" in bench.run(*ONCE, *bench.agent()).stderr and not bench.out.exists()
    done = bench.run(*ONCE, *bench.agent(), "--no-sandbox")
    assert done.code == 0 and "There was no sandbox" in done.stdout and "1/1" in done.stdout


def test_the_longest_prompt_arrives_whole(bench, deepcode):
    bench.task()
    prompt = "'é' " * 19_999 + "end"
    deepcode.write("tasks/greet/prompt.md", prompt)
    bench.script(SOLVE)
    done = bench.run(*ONCE, *bench.agent())
    assert done.code == 0, done.stderr
    assert done.exchanges[0].body["messages"][0]["content"] == prompt


def test_an_agent_that_deletes_its_project_fails_and_the_evaluation_goes_on(bench):
    bench.task()
    bench.script(call("Bash", command="rm -r ../project"))
    done = bench.run(*ONCE, "--no-sandbox", *bench.agent())
    assert (done.code, bench.read("result.json", "chat/greet/1")["outcome"]) == (0, "fail")
