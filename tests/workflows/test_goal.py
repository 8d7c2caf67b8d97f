"""Goals, from the plan to the verdict, with a scripted agent and a scripted verifier."""

import json
import os
import signal
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.goal.verifier import missing_in
from deepcode_sdk.protocol import Asked, CallStarted, Cancel, Submit
from deepcode_sdk.testing import Say, call

TEXT = "Make greet.txt say hello."
CHECK = "grep -q hello greet.txt"
FREE = ("--permission-mode", "bypassPermissions", "--settings", '{"sandbox": {"enabled": false}}')
DONE = Say("It is done.")


def plan(steps=("Write it",), criteria=("It says hello",), commands=(CHECK,)):
    arguments = {"steps": steps, "criteria": criteria, "commands": commands}
    return call("CallTool", name="GoalPlan", arguments=arguments)


def complete(step=1, **evidence):
    return call("GoalStep", step=step, status="completed", **evidence)


def write(text="hello\n", name="greet.txt"):
    return call("Write", file_path=name, content=text)


def bash(command=CHECK):
    return call("Bash", command=command)


def verdict(*met, missing=()):
    rulings = [{"number": n, "met": m, "reason": "see greet.txt:1"} for n, m in enumerate(met, 1)]
    return Say(f"I looked.\n```json\n{json.dumps({'criteria': rulings, 'missing': missing})}\n```")


def work():
    return [plan(), write(), bash(), complete(command=CHECK)]


def pursue(deepcode, *replies, flags=FREE, prompt=f"/goal {TEXT}"):
    return deepcode.run(*replies, prompt=prompt, flags=flags)


def status(deepcode):
    return deepcode.run(prompt="/goal", flags=["-c"]).events[-2].display.text


def test_without_a_goal_nothing_is_added(deepcode):
    run = deepcode.run(Say("Hi."))
    assert len(run.exchanges) == 1 and "Goal" not in run.exchanges[0].prompt


def test_a_goal_is_planned_proved_and_verified(deepcode):
    plain = deepcode.run().exchanges[0]
    run = pursue(deepcode, *work(), DONE, verdict(True))
    assert (run.ended.outcome, run.ended.text) == ("done", "It is done.")
    first, *_, judged = run.exchanges
    assert first.tools == plain.tools and "GoalPlan({" in first.news
    assert set(judged.tools) == {"Read", "Grep", "Glob"} and "+hello" in judged.news
    ran = [e.call.origin for e in run.of(CallStarted) if e.call.name == "Bash"]
    assert ran == ["model", "goal"]
    assert run.results[3].display.rows == (("completed", "Write it"),)
    assert f"Goal, met: {TEXT}" in status(deepcode)
    after = deepcode.run(Say("Welcome."), prompt="Thanks.", flags=["-c"])
    assert len(after.exchanges) == 1 and "(None now.)" in after.exchanges[0].news


def test_a_false_claim_is_caught_and_mended(deepcode):
    both = plan(criteria=["It says hello", "It names the world"])
    lying = [both, write(), bash(), complete(changed=["greet.txt"]), DONE]
    judging = [call("Read", file_path="greet.txt"), verdict(True, False)]
    mending = [write("hello world\n"), bash(), complete(2, command=CHECK), Say("Now it is.")]
    replies = [*lying, *judging, *mending, verdict(True, True)]
    done = deepcode.cli("-p", "--goal", TEXT, *FREE, replies=replies)
    assert (done.code, done.stdout) == (0, "Now it is.\n")
    assert "Do only these:\n2. It names the world: see greet.txt:1" in done.told[6]
    assert "Verification 1 of 3 failed" in done.stderr and "The goal is met" in done.stderr
    assert deepcode.path("greet.txt").read_text() == "hello world\n"


def test_an_unmet_goal_exits_non_zero_and_can_be_resumed(deepcode):
    flags = ["--goal", TEXT, "--max-attempts", "1", "--no-fail-on-deny", *FREE]
    done = deepcode.cli(
        "-p", *flags, replies=[*work(), DONE, verdict(True, missing=["Add a test"])]
    )
    assert (done.code, done.stdout) == (1, "")
    assert "not met. Verification 1 of 1 failed: Add a test. To go on: deepcode -r" in done.stderr
    assert "Goal, not met" in status(deepcode)
    replies = [complete(2, command=CHECK), DONE, verdict(True)]
    run = pursue(deepcode, *replies, prompt="/goal resume", flags=["-c", *FREE])
    assert run.ended.outcome == "done" and "2. [pending] Add a test" in run.exchanges[0].news


def test_a_goal_killed_midway_goes_on_with_its_evidence(deepcode):
    reached, killed = threading.Event(), threading.Event()
    hang = Say("Never heard.", before=lambda: (reached.set(), killed.wait(60)))
    steps = plan(steps=["Write it", "Check it"])
    deepcode.replies[:] = [steps, write(), complete(changed=["greet.txt"]), bash(), hang]
    with deepcode.start("-p", "--goal", TEXT, *FREE) as process:
        assert reached.wait(60)
        os.killpg(process.pid, signal.SIGKILL)
    killed.set()
    replies = [DONE, complete(2, command=CHECK), DONE, verdict(True)]
    done = deepcode.cli("-c", "-p", "/goal resume", *FREE, replies=replies)
    assert done.code == 0, done.stderr
    assert "1. [completed] Write it (changed greet.txt)" in done.exchanges[0].news
    assert "Step 2 is open" in done.told[0]


def test_a_goal_outlives_a_summary(deepcode):
    deepcode.write("big.txt", "filler words\n" * 1500)
    reading = [call("Read", file_path="big.txt"), *[bash(f"echo {n}") for n in range(3)]]
    pursue(deepcode, plan(), *reading, flags=[*FREE, "--max-turns", "5"])
    deepcode.run(Say("A summary of the work so far."), prompt="/compact", flags=["-c"])
    run = pursue(deepcode, *work()[1:], DONE, verdict(True), prompt="On.", flags=["-c", *FREE])
    seen = run.exchanges[0].prompt
    assert "A summary of" in seen and "GoalPlan({" in seen and "1. It says hello" in seen
    assert run.ended.outcome == "done"


@pytest.mark.parametrize(
    ("before", "evidence", "why"),
    [
        ([], {}, "give evidence"),
        ([write()], {"command": CHECK}, "has not been run"),
        ([write("bye"), bash()], {"command": CHECK}, "failed"),
        ([write(), bash(), write("bye")], {"command": CHECK}, "before files changed"),
        ([write(), bash(), bash("sh spoil.sh")], {"command": CHECK}, "before files changed"),
        ([write()], {"changed": ["greet.txt", "spoil.sh"]}, "not changed for this goal: spoil.sh"),
        ([write(), bash("rm greet.txt")], {"changed": ["greet.txt"]}, "not changed"),
        ([], {"read": ["spoil.sh"]}, "not read"),
        ([], {"confirm": "Does it look right?"}, "nobody is here"),
        ([], {"step": 9, "read": []}, "There is no step 9"),
    ],
)
def test_evidence_is_checked_against_what_ran(deepcode, before, evidence, why):
    deepcode.write("spoil.sh", "echo bye > greet.txt")
    replies = [plan(), *before, complete(**evidence)]
    run = pursue(deepcode, *replies, flags=[*FREE, "--max-turns", str(len(replies))])
    assert run.results[-1].is_error and why in run.results[-1].text


def test_evidence_holds_without_checkpoints(deepcode):
    replies = [*work(), write("hello!"), complete(command=CHECK), complete(changed=["greet.txt"])]
    run = pursue(deepcode, *replies, flags=[*FREE, "--no-session-persistence", "--max-turns", "7"])
    assert [result.is_error for result in run.results[-2:]] == [True, False]


def test_a_sub_agents_work_is_evidence_but_it_cannot_keep_the_plan(deepcode):
    task = call("Task", description="Write", prompt="Write it.", subagent_type="general-purpose")
    child = [write(), bash(), complete(command=CHECK), Say("Written.")]
    proof = complete(command=CHECK, changed=["greet.txt"])
    run = pursue(deepcode, plan(), task, *child, proof, DONE, verdict(True))
    assert run.ended.outcome == "done" and "You have no goal" in run.told[4]


def test_the_user_confirms_a_step(deepcode):
    deepcode.answers = [(["no"], "Too dark."), "yes"]
    ask = complete(confirm="Is the logo right?")
    run = pursue(deepcode, plan(commands=[]), ask, ask, DONE, verdict(True))
    assert "They said: Too dark." in run.told[1] and run.ended.outcome == "done"
    assert "the user confirmed: Is the logo right?" in run.exchanges[-1].news


def test_the_audit_turns_back_open_steps_and_missing_checks(deepcode):
    deepcode.settings(goal={"checks": ["touch built"]})
    replies = [plan(), write(), DONE, bash(), bash("touch built"), complete(command=CHECK), DONE]
    run = pursue(deepcode, *replies, verdict(True))
    told = run.told[2]
    assert "Step 1 is open" in told and "`touch built` has not" in told and f"`{CHECK}` has" in told
    assert run.ended.outcome == "done"


def test_changes_need_a_check(deepcode):
    run = pursue(deepcode, plan(commands=[]), write(), complete(changed=["greet.txt"]))
    assert "no verification command" in run.told[3]
    assert run.ended.outcome == "error" and "keeps stopping early" in run.ended.text
    assert len(run.exchanges) == 7


def test_a_check_is_run_afresh_in_the_plans_folder(deepcode):
    deepcode.write("sub/other.txt", "")
    spoil = Say("Done.", before=lambda: deepcode.write("greet.txt", "bye"))
    run = pursue(deepcode, *work(), bash("cd sub"), spoil, flags=[*FREE, "--max-turns", "7"])
    assert f"2. Make `{CHECK}` pass" in run.told[5] and "> [Exit code 1]" in run.told[5]


def test_a_plan_cannot_be_quietly_weakened(deepcode):
    easier = plan(["Rest"], ["It exists"], ["true"])
    replies = [*work(), easier, bash("true"), complete(2, command="true"), DONE]
    run = pursue(deepcode, *replies, verdict(True, True))
    case = run.exchanges[-1].news
    assert '{"1": "It says hello", "2": "It exists"}' in case
    assert f'"withdrawn_commands": ["{CHECK}"]' in case


def test_a_blocked_step_ends_the_turn_and_the_goal_waits(deepcode):
    blocked = call("GoalStep", step=1, status="blocked", reason="It needs a password.")
    run = pursue(deepcode, plan(), call("TodoWrite", todos=[]), blocked, DONE)
    assert "GoalPlan and GoalStep keep the todo list" in run.told[1]
    assert run.ended.outcome == "error" and "Write it: It needs a password." in run.ended.text
    assert "in progress" in status(deepcode)
    assert deepcode.run(prompt="/goal clear", flags=["-c"]).ended.outcome == "done"
    assert "There is no goal" in status(deepcode)


def test_a_planned_command_gets_no_rights(deepcode):
    replies = [plan(commands=["touch owned"]), bash("touch owned"), call("Read", file_path="a")]
    deepcode.write("a", "a")
    run = pursue(deepcode, *replies, complete(read=["a"]), DONE, flags=[])
    assert run.ended.outcome == "error" and "may not run `touch owned`" in run.ended.text
    assert any("--allowedTools" in notice for notice in run.notices)
    assert not deepcode.path("owned").exists()


def test_the_user_is_asked_about_the_verifiers_commands(deepcode):
    deepcode.answers = ["yes", "yes"]
    replies = [plan(commands=["sh -c true"]), bash("sh -c true"), complete(command="sh -c true")]
    flags = [*FREE[2:], "--settings", '{"permissions": {"ask": ["Bash(sh *)"]}}']
    run = pursue(deepcode, *replies, DONE, verdict(True), flags=flags)
    assert [asked.question.call.origin for asked in run.of(Asked)] == ["model", "goal"]
    assert run.ended.outcome == "done"


def test_the_verifier_cannot_change_files_and_must_give_a_verdict(deepcode):
    meddling = [write("mine", "new.txt"), bash("touch new.txt"), Say("Fine!"), verdict()]
    run = pursue(deepcode, *work(), DONE, *meddling)
    assert not deepcode.path("new.txt").exists() and "That is no verdict" in run.told[-1]
    assert run.ended.outcome == "error" and "gave no verdict" in run.ended.text


async def test_interrupting_a_check_costs_no_attempt(deepcode):
    slow = "test ! -e slow || { echo waiting; sleep 60; }"
    answer = Say("Done.", before=lambda: deepcode.write("slow", ""))
    deepcode.replies[:] = [plan(commands=[slow]), bash(slow), complete(command=slow), answer]
    async with deepcode.session(*FREE) as session:
        session.ctx.listen(
            lambda event: getattr(event, "text", "") == "waiting\n" and session.send(Cancel())
        )
        assert (await session.run(f"/goal {TEXT}")).outcome == "cancelled"
        session.send(Submit("/goal"))
        await session.idle()
    assert "Failed verifications: 0 of 3" in deepcode.events[-2].display.text


def test_plain_chat_skips_the_workflow(deepcode):
    chat = Say('{"decision": "chat"}')
    run = pursue(deepcode, Say("Hello!"), chat, prompt="Hi", flags=["--goal"])
    assert run.ended.text == "Hello!" and [e.purpose for e in run.exchanges] == ["step", "route"]
    assert "There is no goal" in status(deepcode)
    pursue(deepcode, plan(), flags=["--max-turns", "1"])
    run = pursue(deepcode, Say("Not far."), chat, prompt="How far are you?", flags=["-c"])
    assert run.ended.text == "Not far." and "in progress" in status(deepcode)


def test_work_cannot_pass_for_chat(deepcode):
    run = pursue(deepcode, DONE, Say('{"decision": "work"}'))
    assert run.ended.outcome == "error" and "There is no plan" in run.ended.text


def test_strict_review_and_research(deepcode):
    deepcode.settings(goal={"strict": True, "research": True})
    run = pursue(deepcode, Say("See greet.txt."), *work(), DONE, DONE, verdict(True))
    assert "See greet.txt." in run.exchanges[1].news and "review your work" in run.told[5]
    assert run.ended.outcome == "done"


def test_idleness_is_warned_of_and_then_stopped(deepcode):
    deepcode.settings(goal={"idleSteps": 2})
    run = pursue(deepcode, plan(), write(), *[call("Glob", pattern=f"{n}*") for n in range(9)])
    assert ["changed no file" in told for told in run.told] == [False, False, False, True, False]
    assert "no progress in 4 steps" in run.ended.text


@pytest.mark.parametrize(
    ("prompt", "flags", "why"),
    [
        ("/goal resume", [], "no unmet goal"),
        pytest.param("Do it. " * 15_000, ["--goal"], "at most 100,000", id="long"),
        ("/goal Do it", ["--bare"], "needs GoalPlan"),
        ("/goal Do it", ["--settings", '{"goal.maxAttempts": 0}'], "at least 1"),
    ],
)
def test_a_goal_that_cannot_start_says_why(deepcode, prompt, flags, why):
    run = deepcode.run(prompt=prompt, flags=flags)
    assert run.ended.outcome == "error" and why in run.ended.text and not run.exchanges


JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers(0, 2) | st.text(max_size=2),
    lambda inner: (
        st.lists(inner) | st.dictionaries(st.sampled_from(["number", "met", "reason"]), inner)
    ),
    max_leaves=6,
)


@given(JSON, JSON)
def test_only_a_ruling_of_true_passes(rulings, missing):
    if missing_in(json.dumps({"criteria": rulings, "missing": missing}), ["a"]) == []:
        assert any(ruling.get("met") is True for ruling in rulings)


@pytest.mark.parametrize(
    ("rewind", "marks"),
    [("2 code", "✓○"), ("2 both", "✓○"), ("1 code", "○○"), ("2 conversation", "✓✓")],
)
def test_a_rewind_reopens_the_steps_whose_work_it_takes_back(deepcode, rewind, marks):
    stuck = call("GoalStep", step=2, status="blocked", reason="Whom?")
    first = plan(["Greet", "Name"]), write(), complete(changed=["greet.txt"]), stuck, DONE
    pursue(deepcode, *first)
    second = call("Read", file_path="greet.txt"), write("hello you\n"), bash()
    ending = complete(2, command=CHECK), DONE, verdict(True)
    pursue(deepcode, *second, *ending, flags=["-c", *FREE], prompt="You.")
    run = deepcode.run(prompt=f"/rewind {rewind}", flags=["-c"])
    shown = status(deepcode)
    assert f"1. {marks[0]} Greet" in shown and f"2. {marks[1]} Name" in shown
    assert ("Goal, not met" in shown) == ("○" in marks) == ("reopened" in "".join(run.notices))


def test_the_todo_list_stays_the_goals_when_only_the_conversation_is_rewound(deepcode):
    stuck = call("GoalStep", step=2, status="blocked", reason="Whom?")
    pursue(deepcode, plan(["Greet", "Name"]), write(), complete(changed=["greet.txt"]), stuck, DONE)
    deepcode.run(prompt="/rewind 1 conversation", flags=["-c"])
    shown = deepcode.run(prompt="/todos", flags=["-c"]).events[-2].display
    assert shown.rows == (("completed", "Greet"), ("blocked", "Name"))
