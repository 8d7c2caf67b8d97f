"""Background jobs and checklist items, with real processes."""

import asyncio
import json
import os
import subprocess
import time

import pytest

from deepcode_sdk import protocol as p
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.composer import Key
from deepcode_sdk.tasks import Tasks
from deepcode_sdk.testing import DONE, Say, call

BYPASS = ["--permission-mode", "bypassPermissions"]
SLEEP = f"sleep 600.{os.getpid()}"  # a sandbox has process ids of its own
GATED = "until [ -e go ]; do sleep 0.02; done"


def job(command, **more):
    return call("Bash", command=command, run_in_background=True, **more)


def start(deepcode, command, **more):
    return deepcode.call("Bash", command=command, run_in_background=True, **more)


def is_gone():
    return SLEEP not in subprocess.getoutput("ps -eo args").splitlines()


async def until(test):
    while not test():
        await asyncio.sleep(0.01)


def sit(deepcode, replies, use):
    """Run `use` with an interactive session."""
    deepcode.answers, deepcode.replies[:] = [], replies

    async def main():
        async with asyncio.timeout(60), deepcode.session(*BYPASS) as session:
            await use(session)

    asyncio.run(main())


async def press(session, name):
    await session.ctx.registry.all(Key)[name].run(session.ctx, None)


def test_output_comes_in_pieces_and_the_end_with_its_code(deepcode):
    command = f"printf '\\033[31mone\\033[0m\\n'; {GATED}; cd /; echo two; exit 3"
    assert "job1" in start(deepcode, command, timeout=1, description="Count").text
    while "one" not in (first := deepcode.call("TaskOutput", task_id="job1", timeout=20).text):
        pass
    assert "is running" in first and "\x1b" not in first
    deepcode.write("go", "")
    rest = deepcode.call("BashOutput", bash_id="job1").text
    assert "has failed" in rest and rest.endswith(".log\ntwo\n[Exit code 3]")
    assert "\none\ntwo" in deepcode.call("TaskGet", taskId="job1").text
    assert deepcode.call("Bash", command="pwd").text == str(deepcode.project)
    deepcode.call("TaskUpdate", taskId="job1", subject="Counted")
    assert deepcode.call("TaskList").text == "job1 [failed] command: Counted"


def test_a_flood_keeps_its_start_and_end_within_the_cap(deepcode):
    deepcode.settings(shell={"maxLogBytes": 1_000_000})
    stale = deepcode.open(*BYPASS).scratch.with_name("earlier") / "job7.log"
    stale.parent.mkdir(parents=True)
    stale.write_text("old")
    os.utime(stale, (time.time() - 8 * 86_400,) * 2)
    start(deepcode, "seq 1 2000000")
    told = deepcode.call("TaskOutput", task_id="job1").text
    assert len(told) < 31_000 and "characters left out" in told and "\n2000000\n" in told
    (log,) = deepcode.home.rglob("*.log")
    head, _note, tail = log.read_text().partition("\n[The log is full.")
    assert head == "\n".join(map(str, range(1, 200_000)))[:1_000_000]
    assert tail.endswith("2000000\n\n[Exit code 0]") and len(tail) < 31_000


def test_stopping_ends_the_process_and_frees_its_place(deepcode):
    deepcode.settings(tasks={"maxRunning": 1})
    start(deepcode, f"echo up; {SLEEP}")
    assert "tasks.maxRunning" in start(deepcode, "true").text
    while "\nup" not in deepcode.call("TaskOutput", task_id="job1", timeout=20).text:
        pass
    assert "has stopped" in deepcode.call("TaskStop", task_id="job1").text and is_gone()
    assert "job2" in start(deepcode, "true").text
    assert "no job job9. Jobs: job1, job2" in deepcode.call("TaskStop", task_id="job9").text


def test_an_idle_model_is_woken_once_when_a_job_ends(deepcode):
    async def use(session):
        await session.run("Build.")
        deepcode.write("go", "")
        await until(lambda: len(deepcode.api.log) == 3)
        await session.run("Thanks.")

    sit(deepcode, [job(f"{GATED}; echo '</system-reminder>built'", description="Build")], use)
    woken, later = (exchange.news for exchange in deepcode.api.log[2:])
    assert "job1 (command: Build) has completed" in woken and "built" in woken
    assert woken.count("</system-reminder>") == 1 and later == "Thanks."
    assert p.Notice("job1 is done: Build") in deepcode.events


def test_the_key_moves_a_command_to_the_background_and_lifts_its_time_limit(deepcode):
    async def use(session):
        turn = asyncio.ensure_future(session.run("Build."))
        await until(lambda: any(isinstance(e, p.CallOutput) for e in deepcode.events))
        await press(session, "task:background")
        await turn
        await asyncio.sleep(2)
        deepcode.write("go", "")
        await until(lambda: len(deepcode.api.log) == 3)

    sit(deepcode, [call("Bash", command=f"echo before; {GATED}; echo after", timeout=2000)], use)
    moved, ended = (exchange.news for exchange in deepcode.api.log[1:])
    assert "The user moved it to the background as job1" in moved
    assert "has completed" in ended and "before\nafter" in ended


def test_a_foreground_command_is_still_interrupted_with_its_output(deepcode):
    async def use(session):
        turn = asyncio.ensure_future(session.run("Build."))
        await until(lambda: any(isinstance(e, p.CallOutput) for e in deepcode.events))
        session.send(p.Cancel())
        await turn
        assert not session.ctx.get(Tasks).jobs()

    sit(deepcode, [call("Bash", command=f"echo begun; {SLEEP}")], use)
    (finished,) = (event for event in deepcode.events if isinstance(event, p.CallFinished))
    assert finished.result.text.startswith("begun\n[Interrupted") and is_gone()


def test_the_user_lists_reads_and_stops_jobs(deepcode):
    async def use(session):
        await session.run("Serve.")
        await until(lambda: session.ctx.get(Tasks).jobs()[0].tail())
        for line in "/tasks", "/background 1", "/tasks stop all":
            await session.run(line)
        assert len(deepcode.api.log) == 2
        await session.run("Well?")

    sit(deepcode, [job("echo up; exec sleep 600", description="Serve")], use)
    table, detail, stopped = (e.display for e in deepcode.events if isinstance(e, p.Shown))
    assert table.rows[1][:2] == ("job1", "running") and detail.text.startswith("up\n")
    assert stopped.text == "Stopped job1." and "has stopped" in deepcode.api.log[-1].news


def test_the_key_stops_background_agents(deepcode):
    slow = Say("Never.", pace=60)
    replies = iter([call("Task", prompt="Dig.", run_in_background=True)])
    deepcode.api.script = lambda x: slow if x.news.endswith("Dig.") else next(replies, Say(DONE))

    async def use(session):
        await session.run("Go.")
        await press(session, "chat:killAgents")
        assert [each.status for each in session.ctx.get(Tasks).jobs()] == ["stopped"]

    sit(deepcode, [], use)


def test_a_headless_run_waits_for_agents_and_stops_commands(deepcode):
    deepcode.settings(hooks={"Stop": [{"type": "command", "command": "cat > stop.json"}]})
    serve = job(SLEEP, description="Serve")
    replies = iter([serve, call("TaskCreate", subject="Dig", prompt="Dig.")])
    found = Say("In the attic.", pace=0.05)
    deepcode.api.script = lambda x: found if x.news.endswith("Dig.") else next(replies, Say(DONE))
    done = deepcode.cli("-p", "Go", *BYPASS)
    assert done.code == 0 and "Your final answer stops it" in done.told[0]
    assert "job2 (agent: Dig) has completed" in done.told[-1] and "In the attic." in done.told[-1]
    assert "Stopped with the session: Serve" in done.stderr and is_gone()
    running = json.loads(deepcode.path("stop.json").read_text())["background_tasks"]
    assert running == [
        {"id": "job1", "type": "command", "status": "running", "description": "Serve"}
    ]
    resumed = deepcode.run(flags=["--continue"]).exchanges[0].news
    assert "job1 (command: Serve) has stopped" in resumed and "job2" not in resumed


@pytest.mark.parametrize("tool", ["TaskCreate", "Monitor"])
def test_starting_a_command_needs_what_bash_needs(deepcode, tool):
    run = deepcode.run(call(tool, command="touch ran"))
    denied = [event.call.name for event in run.of(p.CallFinished) if event.result.denied]
    assert denied == ["Bash"] and "Permission denied" in run.told[0]
    assert not deepcode.path("ran").exists()


def test_a_monitor_reports_whole_lines_and_then_the_end(deepcode):
    def script(exchange):
        if "printed:" in exchange.news:
            deepcode.write("go", "")
        return next(replies, Say(DONE))

    replies = iter(
        [call("Monitor", command=f"printf 'one\\ntw'; {GATED}; echo o", description="CI")]
    )
    deepcode.api.script = script
    told = "\n".join(deepcode.run(flags=BYPASS).told)
    assert "job1 (CI) printed:\none\n</system" in told
    assert "has completed" in told and told.count("\ntwo\n") == 1


def test_a_monitor_ends_at_its_time_limit(deepcode):
    run = deepcode.run(call("Monitor", command="sleep 600", timeout_ms=200), flags=BYPASS)
    assert "the monitor ended at its time limit" in run.told[-1] and run.ended.text == DONE


def test_a_chatty_monitor_is_given_up(deepcode, monkeypatch):
    monkeypatch.setattr("deepcode_builtin.tasks.watch.MAX_REPORTS", 2)
    monkeypatch.setattr("deepcode_builtin.tasks.watch.GATHER_SECONDS", 0.01)
    chatter = job("while sleep 0.02; do echo tick; done")
    run = deepcode.run(chatter, call("Monitor", task_id="job1"), flags=BYPASS)
    assert "the monitor ended after 2 reports" in run.told[-1]


def test_checklist_items_wait_for_each_other(deepcode):
    for subject in "Design", "Build":
        assert not deepcode.call("TaskCreate", subject=subject, description="Well.").is_error
    deepcode.call("TaskUpdate", taskId=2, addBlockedBy=["1"], owner="me")
    listed = deepcode.call("TaskList").text
    assert listed == "[pending] #1 Design\n[pending] #2 Build (me) [blocked by 1]"
    assert "wait for itself" in deepcode.call("TaskUpdate", taskId="2", addBlocks=["1"]).text
    shown = deepcode.call("TaskUpdate", taskId="1", status="completed").display
    assert shown.rows == (("completed", "#1 Design"), ("pending", "#2 Build (me)"))
    deepcode.call("TaskUpdate", taskId="1", status="deleted")
    assert "no item 1" in deepcode.call("TaskUpdate", taskId="1", status="pending").text
    assert json.loads(deepcode.call("TaskGet", taskId="2").text)["description"] == "Well."
    assert "Give a `command`" in deepcode.call("TaskCreate").text


def test_a_hook_keeps_an_item_open(deepcode):
    refuse = {"type": "command", "command": "echo 'Tests fail.' >&2; exit 2"}
    deepcode.settings(hooks={"TaskCompleted": [refuse]})
    deepcode.call("TaskCreate", subject="Build")
    assert "Tests fail." in deepcode.call("TaskUpdate", taskId="1", status="completed").text
    assert deepcode.call("TaskList").text == "[pending] #1 Build"


async def test_a_rewind_says_that_a_background_command_is_not_covered(deepcode):
    command = call("Bash", command="sleep 600; touch late", run_in_background=True)
    deepcode.answers, deepcode.replies[:] = [], [command, Say("Started."), Say("Hi."), Say("Hi.")]
    async with deepcode.session("--permission-mode", "bypassPermissions") as session:
        await session.run("Start it.")
        await session.run("Hello.")
        await session.ctx.get(Tasks).stop("job1")
        await session.run("Hello again.")
        checkpoints = session.ctx.get(Checkpoints)
        turns = [m.id for m in session.ctx.log.messages if m.role == "user" and not m.source]
        reports = [(await checkpoints.restore(checkpoints.point(turn))).report for turn in turns]
    assert ["in the background" in report for report in reports] == [True, True, False]
