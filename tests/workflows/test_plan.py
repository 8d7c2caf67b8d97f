"""Entering and leaving plan mode, and planning on another model."""

import asyncio

import pytest

from deepcode_sdk import protocol as p
from deepcode_sdk.testing import DONE, Say, call

PLAN = ["--permission-mode", "plan"]
ENTER, EXIT = call("EnterPlanMode"), call("ExitPlanMode", plan="1. Write a.txt")
WRITE = call("Write", file_path="a.txt", content="x")
FLASH, PRO = "deepseek-flash", "deepseek-v4-pro"


def modes(run):
    return [event.value for event in run.of(p.Configure)]


def test_approval_returns_to_the_mode_before(deepcode):
    deepcode.answers = ["approve"]
    run = deepcode.run(ENTER, WRITE, EXIT, WRITE, flags=["--permission-mode", "acceptEdits"])
    assert modes(run) == ["plan", "acceptEdits"] and "call ExitPlanMode" in run.told[0]
    assert [result.denied for result in run.results] == [False, True, False, False]
    assert run.of(p.Asked)[0].question.display.text == "1. Write a.txt"
    assert deepcode.path("a.txt").exists() and len(run.of(p.Rebased)) == 1


def test_the_user_edits_the_plan_and_accepts_edits(deepcode):
    deepcode.answers = [(["edit"], "1. Write b.txt"), "acceptEdits"]
    run = deepcode.run(EXIT, WRITE, prompt="/plan Add a file.")
    assert run.exchanges[0].news.endswith("Add a file.") and modes(run) == ["plan", "acceptEdits"]
    assert "They edited it. It now reads:\n\n1. Write b.txt" in run.told[0]
    shown = deepcode.run(prompt="/plan show", flags=["--continue"]).of(p.Shown)[0]
    assert shown.display.text == "1. Write b.txt"


def test_a_rejection_with_words_goes_on_planning_and_one_without_stops(deepcode):
    deepcode.answers = [(["reject"], "Add tests."), "reject"]
    run = deepcode.run(EXIT, EXIT, WRITE, flags=PLAN)
    assert "They said: Add tests." in run.told[0]
    assert (run.ended.outcome, len(run.exchanges), modes(run)) == ("denied", 2, [])


def test_the_plan_may_stand_beside_the_call(deepcode):
    deepcode.answers = ["approve"]
    run = deepcode.run(
        call("ExitPlanMode"), Say("Do it.", [("ExitPlanMode", {})]), EXIT, flags=PLAN
    )
    assert "There is no plan" in run.told[0] and "Plan mode is not on" in run.told[2]
    assert run.of(p.Asked)[0].question.display.text == "Do it."


def test_with_nobody_there_only_a_model_that_chose_plan_mode_leaves_it(deepcode):
    run = deepcode.run(ENTER, EXIT, WRITE, flags=PLAN)
    assert "plan mode stays on" in run.told[1] and not deepcode.path("a.txt").exists()
    assert "give it as your answer" in run.exchanges[0].prompt
    deepcode.run(ENTER, EXIT, WRITE, flags=["--permission-mode", "acceptEdits"])
    assert deepcode.path("a.txt").exists()


def test_a_sub_agent_cannot_change_the_mode(deepcode):
    deepcode.answers = ["approve"]
    run = deepcode.run(call("Task", prompt="Plan."), ENTER, EXIT, Say("Stuck."), flags=PLAN)
    assert all("A sub-agent cannot" in text for text in run.told[1:3]) and not run.of(p.Asked)
    assert "call ExitPlanMode" not in run.exchanges[1].prompt


def test_an_approved_plan_outlasts_a_compaction(deepcode):
    deepcode.answers = ["approve"]
    deepcode.run(EXIT, flags=PLAN)
    deepcode.answers = None
    deepcode.run(
        Say("The user wants a file. A plan for it was made and then approved. " * 3),
        prompt="/compact",
        flags=["--continue"],
    )
    assert "plan.md" in deepcode.run(flags=["--continue"]).exchanges[0].prompt


def test_one_model_plans_and_the_other_works_each_on_its_own_cache(deepcode):
    deepcode.answers = ["acceptEdits"]
    deepcode.replies[:] = [Say("Hello."), WRITE, Say("Which file?"), EXIT, WRITE]

    async def talk():
        async with deepcode.session("--plan-model", "pro") as session:
            return [await session.run(line) for line in ("I like tea.", "/plan Add.", "a.txt")]

    assert asyncio.run(talk())[-1].text == DONE and deepcode.path("a.txt").exists()
    log = deepcode.api.log
    assert [x.body["model"] for x in log] == [FLASH, PRO, PRO, PRO, FLASH, FLASH]
    assert "user: I like tea." in log[1].news and "Permission denied" in log[2].news
    assert log[3].prompt.startswith(log[2].prompt) and log[3].news == "a.txt"
    assert log[4].prompt.startswith(log[0].prompt)
    assert all(text in log[4].news for text in ("Which file?", "approved plan:\n\n1. Write a.txt"))
    assert [e.display.text for e in deepcode.events if isinstance(e, p.Shown)] == ["Which file?"]


def test_the_model_hands_over_to_the_planner_in_mid_turn(deepcode):
    deepcode.answers = ["approve"]
    run = deepcode.run(ENTER, EXIT, prompt="Rebuild it.", flags=["--plan-model", "pro"])
    assert [x.body["model"] for x in run.exchanges] == [FLASH, PRO, FLASH]
    assert "Rebuild it." in run.told[0] and "1. Write a.txt" in run.told[1]


@pytest.mark.parametrize(("reply", "code"), [(Say("1. Think."), 0), (Say("No.", status=400), 1)])
def test_a_headless_planner_prints_its_plan_or_fails(deepcode, reply, code):
    done = deepcode.cli("-p", "Plan.", *PLAN, "--plan-model", "pro", replies=[reply])
    assert (done.code, done.stdout) == (code, "" if code else "1. Think.\n")
    assert [x.body["model"] for x in done.exchanges] == [PRO]
