import json

import pytest
from click.testing import CliRunner

from deepcode_builtin.trace import command
from deepcode_sdk import App, Context, tool
from deepcode_sdk.protocol import Requested, Shown
from deepcode_sdk.testing import Say, call


@tool(effects=())
async def delegate(ctx: Context, task: str) -> str:
    """Hand a task to a sub-agent."""
    async with ctx.spawn() as child:
        return (await child.run(task)).text


@pytest.fixture
def trace(deepcode, monkeypatch):
    monkeypatch.chdir(deepcode.project)
    return lambda *arguments: (
        CliRunner().invoke(command.trace, arguments, obj=App(), catch_exceptions=False).output
    )


@pytest.fixture
def worked(deepcode):
    deepcode.add(delegate)
    deepcode.answers = [lambda question: question.choices[0].id, "no"]
    return deepcode.run(
        Say("Busy.", status=503, headers={"retry-after": "0"}),
        call("Write", file_path="a.txt", content="a"),
        call("Read", file_path="none"),
        call("delegate", task="Look around."),
        call("Glob", pattern="*.txt"),
        Say("Seen."),
        call("Write", file_path="b.txt", content="b"),
        prompt="Do \x1b[2Jit {0}.",
        flags=["--session-id", "work"],
    )


def test_the_summary_adds_up_the_session_and_its_sub_agents(worked, trace):
    summary, billed = json.loads(trace("--json")), [event.usage for event in worked.of(Requested)]
    assert (summary["status"], summary["turns"], summary["handoffs"]) == (
        worked.ended.outcome,
        1,
        1,
    )
    assert summary["spend"]["requests"] == len(billed) == 6
    assert summary["spend"]["usd"] == pytest.approx(sum(usage.usd for usage in billed))
    counts = {name: (t["calls"], t["failed"], t["denied"]) for name, t in summary["tools"].items()}
    assert counts == {
        "Write": (2, 0, 1),
        "Read": (1, 1, 0),
        "delegate": (1, 0, 0),
        "Glob": (1, 0, 0),
    }
    assert summary["approvals"] == {"allow": 1, "deny": 1} and summary["failures"] == {"busy": 1}


def test_the_timeline_nests_a_hand_off_where_it_happened(worked, trace):
    text = trace("work")
    marks = [
        "› Do",
        "failed, busy",
        "Write a.txt",
        "approval of Write: allowed",
        "Read none → failed",
    ]
    marks += [
        "delegate",
        "┌ hand-off",
        "│ › Look around.",
        "│   Glob *.txt",
        "│ ● Seen.",
        "│ ■ done",
    ]
    places = [text.index(mark) for mark in [*marks, "Write b.txt → denied", "Hand-offs"]]
    assert places == sorted(places) and "\x1b" not in text


def test_the_three_files_and_the_slash_command(deepcode, worked, trace):
    trace("-o", "out")
    assert deepcode.path("out/trace.json").read_text() == trace("--json")
    assert deepcode.path("out/events.jsonl").read_text() == trace("--events")
    assert "hand-off" in deepcode.path("out/timeline.md").read_text()
    deepcode.run(prompt="Again.", flags=["-c"])
    shown = deepcode.run(prompt="/trace", flags=["-c"]).of(Shown)[-1].display.text
    assert "› Again." in shown and "Write a.txt" not in shown and "Write ×2" in shown


def test_a_killed_turn_is_named_and_damage_is_passed_over(deepcode, trace):
    deepcode.run(call("Glob", pattern="*"))
    (path,) = deepcode.home.rglob("sessions/*.jsonl")
    deepcode.check_prefix = False  # the log loses a result that a request has shown
    kept = path.read_bytes().partition(b'{"type":"call"')[0]
    path.write_bytes(kept + b'{"type":"call","time":"x"}\n{"type":"failure","time":1e999}\n{"ty')
    assert json.loads(trace("--json"))["status"] == "killed" and "→ unfinished" in trace()
    deepcode.run(flags=["-c"])
    events = [json.loads(line) for line in trace("--events").splitlines()]
    assert [e["outcome"] for e in events if e["event"] == "end"] == ["killed", "done"]


def test_a_forks_trace_starts_at_the_fork(deepcode, trace):
    deepcode.run(prompt="Trunk.", flags=["--session-id", "trunk"])
    deepcode.run(prompt="Twig.", flags=["--fork-session"])
    assert "forked from trunk" in trace() and json.loads(trace("--json"))["spend"]["requests"] == 1
