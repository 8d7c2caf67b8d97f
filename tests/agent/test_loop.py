import time

import pytest
from attrs import evolve

from deepcode_sdk import App, DeepCodeError, Message, Rebase, Section, ToolResult, tool
from deepcode_sdk.protocol import Rebased
from deepcode_sdk.testing import DONE, Say, call

STEP = call("TodoWrite", todos=[])


def reasons(run):
    return [event.reason for event in run.of(Rebased)]


def test_a_restart_in_another_mode_on_another_day_only_appends(deepcode, monkeypatch):
    first = deepcode.run(STEP)
    monkeypatch.setattr(time, "strftime", lambda *_: "2099-01-01")
    second = deepcode.run(flags=["--continue", "--permission-mode", "plan"])
    assert second.exchanges[0].prompt.startswith(first.exchanges[-1].prompt)
    assert reasons(second) == [] and "2099-01-01" in second.exchanges[0].news


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        (["--model", "pro"], "model"),
        (["--effort", "max"], "effort"),
        (["--append-system-prompt", "Be terse."], "system prompt"),
        (["--tools", "Read"], "tools"),
    ],
)
def test_the_users_change_is_one_logged_rebase_and_then_stays(deepcode, flags, reason):
    deepcode.run()
    assert reasons(deepcode.run(flags=["--continue", *flags])) == [reason]
    assert reasons(deepcode.run(flags=["--continue"])) == []


def test_a_session_section_is_told_once_and_again_when_it_changes_or_goes(deepcode):
    texts = ["Use tabs.", "Use tabs.", "tabs.", "", ""]

    def deepcode_prompt_sections():
        return [Section("habits", texts[0], "session")]

    deepcode.add(deepcode_prompt_sections)
    news = []
    while texts:
        news.append(deepcode.run(flags=["--continue"] if news else []).exchanges[0].news)
        texts.pop(0)
    assert "Use tabs." in news[0] and news[1] == news[4] == "Do the task."
    assert "earlier habits text.\ntabs." in news[2] and "(None now.)" in news[3]


def test_sections_come_back_after_a_rebase_that_dropped_them(deepcode):
    def deepcode_before_step(ctx):
        if any(message.role == "tool" for message in ctx.log.messages):
            return [Rebase("test", (Message("user", "Fresh."),)), "Mind the gap."]

    deepcode.add(deepcode_before_step)
    news = deepcode.run(STEP).exchanges[1].news
    assert all(part in news for part in ("Fresh.", "Working directory", "Mind the gap."))
    assert "Do the task." not in news


def test_user_input_hooks_change_or_block_the_prompt(deepcode):
    def deepcode_user_input(prompt):
        if "secret" in prompt.text:
            raise DeepCodeError("No secrets.")
        return evolve(prompt, context=("It is raining.",))

    deepcode.add(deepcode_user_input)
    assert "It is raining." in deepcode.run().exchanges[0].news
    blocked = deepcode.run(prompt="A secret.")
    assert blocked.ended.text == "No secrets." and not blocked.exchanges


def test_a_stopping_hook_continues_the_turn_within_the_step_limit(deepcode):
    def deepcode_turn_stopping(continued):
        return [f"Again {continued}."]

    deepcode.add(deepcode_turn_stopping)
    run = deepcode.run(flags=["--max-turns", "3"])
    assert run.ended.outcome == "max_turns" and len(run.exchanges) == 3
    assert "Again 1." in run.told[1]


def test_a_tool_can_end_the_turn(deepcode):
    deepcode.add(tool(name="submit", effects=())(lambda: ToolResult("42", ends_turn=True)))
    run = deepcode.run(call("submit"))
    assert (run.ended.outcome, run.ended.text, len(run.exchanges)) == ("done", "42", 1)


def test_reasoning_is_passed_back(deepcode):
    run = deepcode.run(Say(calls=STEP.calls, reasoning="Plan it."))
    said = [m for m in run.exchanges[1].body["messages"] if m["role"] == "assistant"]
    assert said[0]["reasoning_content"] == "Plan it." and run.ended.text == DONE


def test_another_harnesss_tool_name_points_to_ours(deepcode):
    assert deepcode.run(call("read_file", path="a")).told[0].endswith("Did you mean: Read?")


def test_a_prompt_may_open_with_a_dash(deepcode):
    for text in "- fix a\n- fix b", "---\ntitle: x\n---\nGo.", "--force does nothing":
        settings = App().parse(["-p", text, "--append-system-prompt", text])
        assert settings.options["prompt"].strip() == text == settings["appendSystemPrompt"]
