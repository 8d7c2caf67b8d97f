"""Empty, endless and cut replies, calls that go in circles, and the content filter."""

import argparse
import base64
import json
import random
from pathlib import Path

import pytest

from deepcode_builtin.repair.runaway import Runaway
from deepcode_sdk.protocol import Asked, Retrying
from deepcode_sdk.testing import DONE, Say, call

BUSY = Say("Busy.", status=503, headers={"Retry-After": "0"})


def picks(phrases, count, joint="\n"):
    return joint.join(random.Random(1).choices(phrases, k=count))


def runs_away(text):
    watcher = Runaway(4_000)
    return any(watcher.feed(text[start : start + 7]) for start in range(0, len(text), 7))


def read(name):
    return call("Read", file_path=name)


def history(exchange):
    return json.dumps(exchange.body["messages"], ensure_ascii=False)


def test_empty_replies_are_retried_and_kept_out_of_the_history(deepcode):
    run = deepcode.run(BUSY, BUSY, Say(""), Say("\n\n", reasoning=""), Say(""))
    assert (run.ended.text, len(run.of(Retrying))) == (DONE, 5)
    assert ["was empty" in told for told in run.told] == [False, False, False, True, True]
    assert '"assistant"' not in history(run.exchanges[-1])


def test_nothing_but_empty_replies_is_an_error(deepcode):
    run = deepcode.run(*[Say("")] * 9)
    assert (run.ended.outcome, len(run.exchanges)) == ("error", 4)
    assert "empty answer" in run.ended.text and "ask again" in run.ended.text


def test_each_step_has_its_own_attempts(deepcode):
    assert deepcode.run(*[Say("")] * 3, read("a"), BUSY, *[Say("")] * 3).ended.text == DONE


def test_a_reply_that_is_all_thought_is_asked_for_again(deepcode):
    run = deepcode.run(Say("", hit_length=True))
    assert run.ended.text == DONE and "Think less" in run.told[0]


def test_an_answer_goes_on_after_the_output_limit(deepcode):
    run = deepcode.run(Say("One, t", hit_length=True), Say("wo, ", hit_length=True), Say("three."))
    assert run.ended.text == "One, two, three."


def test_it_does_not_go_on_for_ever(deepcode):
    run = deepcode.run(*(Say(f"{n} ", hit_length=True) for n in range(20)))
    assert run.ended.text == "0 1 2 3 4 5 6 7 8 "
    assert "incomplete" in run.notices[0]


ESSAY = " ".join(f"Step {n} is to look at the file again." for n in range(30))
WORDS = [
    "缓存",
    "请求",
    "模型",
    "我们",
    "需要",
    "检查",
    "文件",
    "然后",
    "修改",
    "测试",
    "因为",
    "所以",
    "已经",
    "可能",
    "结果",
]
RUNAWAYS = {
    "phrases": picks(["继续。", "马上改。", "Next."], 4_000),
    "let me": "Let me check the file. " * 250,
    "paragraph": f"{ESSAY}\n\n" * 12,
    "one word": "好的" * 3_000,
    "few words": picks(["wait", "ok", "let me", "so", "hmm"], 2_000, " "),
    "blank lines": "\n" * 40_000,
    "in a fence": "```\n" + "x = 1\n" * 6_000,
}
CONTROLS = {
    "table": "".join(f"| {n} | item | yes | no | 0.00 |\n" for n in range(500)),
    "table of ticks": picks(["| yes | no |", "| no | no |", "| yes | yes |"], 500),
    "generated code": "".join(f"def test_{n}():\n" + "    assert run()\n" * 20 for n in range(200)),
    "json": json.dumps([{"id": n, **dict.fromkeys(WORDS)} for n in range(300)], indent=2),
    "json on a line": json.dumps([{"id": n, "name": "item", "on": True} for n in range(2_000)]),
    "log": "".join(f"12:{n // 60:02}:{n % 60:02} Retrying. No answer.\n" for n in range(900)),
    "fenced log": "```\n" + "WARN connection reset by peer\n" * 500 + "```",
    "zeros": "0, 0, 0, 0, 0, 0, 0, 0,\n" * 1_000,
    "chinese prose": "。".join("".join(random.Random(n).choices(WORDS, k=9)) for n in range(2_000)),
    "refrain": "".join(f"第{n}段。\n" + "啦啦啦，我们一起唱。\n" * 8 for n in range(200)),
    "drafts": f"{ESSAY}\n" * 5,
    "base64": base64.b64encode(random.Random(1).randbytes(30_000)).decode(),
    "dna": picks("ACGT", 20_000, ""),
    "real code": Path(argparse.__file__).read_text("utf-8"),
}


@pytest.mark.parametrize("name", RUNAWAYS)
def test_repetition_is_noticed(name):
    assert runs_away(RUNAWAYS[name])


@pytest.mark.parametrize("name", CONTROLS)
def test_regular_output_is_not_taken_for_it(name):
    assert not runs_away(CONTROLS[name])


@pytest.mark.parametrize("channel", ["text", "reasoning"])
def test_a_runaway_is_retried_once_and_kept_out_of_the_history(deepcode, channel):
    endless = Say(**{"text": "Hm.", channel: RUNAWAYS["let me"]})
    run = deepcode.run(endless)
    assert run.ended.text == DONE and "Let me check" not in history(run.exchanges[1])
    run = deepcode.run(endless, endless)
    assert run.ended.outcome == "error" and "maxRepeatedCharacters" in run.ended.text


def test_repetition_can_be_allowed(deepcode):
    deepcode.settings(maxRepeatedCharacters=0)
    assert deepcode.run(Say(RUNAWAYS["let me"])).ended.text == RUNAWAYS["let me"]


def nudged(run):
    return [step for step, told in enumerate(run.told, 1) if "<system-reminder>\n" in told]


def test_identical_calls_are_nudged_and_then_stopped(deepcode):
    spellings = (
        call("Bash", command=f"cat{' ' * n} absent", description=f"{n}") for n in range(30)
    )
    run = deepcode.run(*spellings, flags=("--permission-mode", "bypassPermissions"))
    assert (nudged(run), len(run.exchanges), run.ended.outcome) == ([3, 5, 8], 12, "error")
    assert "Bash 12 times" in run.ended.text
    assert deepcode.run(read("a"), flags=["--continue"]).ended.text == DONE


def test_a_cycle_of_calls_counts_by_rounds(deepcode):
    run = deepcode.run(*[read("a"), read("a"), read("b")] * 20)
    assert (nudged(run), len(run.exchanges)) == ([9, 15, 24], 36)


def test_a_changing_result_or_other_work_between_is_progress(deepcode):
    def changed(n):
        return Say(calls=read("a").calls, before=lambda: deepcode.write("a", f"{n}"))

    between = [reply for n in range(13) for reply in (read("absent"), read(f"{n}"))]
    run = deepcode.run(*map(changed, range(13)), *between)
    assert (nudged(run), run.ended.text) == ([], DONE)


def test_someone_who_is_there_may_let_it_go_on(deepcode):
    deepcode.settings(maxIdenticalCalls=4)
    deepcode.answers = [(["go"], "It will appear soon."), "stop"]
    run = deepcode.run(*[read("absent")] * 20)
    assert (len(run.exchanges), run.ended.outcome) == (8, "error")
    assert "It will appear soon." in run.told[3]


@pytest.fixture
def censored(deepcode):
    """The service refuses any request with MARKER in it."""
    script, refusal = deepcode.api.script, Say("Content Exists Risk", status=400)
    deepcode.api.script = lambda asked: refusal if "MARKER" in asked.prompt else script(asked)
    deepcode.write("page.txt", "MARKER")
    return deepcode


def test_a_refused_result_can_be_dropped(censored):
    censored.answers = ["drop"]
    run = censored.run(read("page.txt"))
    assert run.ended.text == DONE
    assert "page.txt" in run.of(Asked)[0].question.display.text
    assert "content filter" in run.told[-1] and "Do the task." in run.exchanges[-1].prompt


def test_it_can_be_kept_and_dropped_later(censored):
    censored.answers = ["keep", "drop"]
    assert len(censored.run(read("page.txt")).exchanges) == 2
    run = censored.run(prompt="Go on.", flags=["--continue"])
    assert run.ended.text == DONE and "Go on." in run.told[-1]


def test_a_refused_prompt_is_dropped_and_not_answered(censored):
    censored.answers = ["drop"]
    run = censored.run(prompt="Explain MARKER.")
    assert len(run.exchanges) == 1 and "your message “Explain MARKER.”" in run.ended.text
    assert censored.run(flags=["--continue"]).ended.text == DONE


def test_rewording_a_refused_prompt_costs_no_older_message(censored):
    censored.run(Say("An earlier answer."))
    for prompt in "MARKER?", "About MARKER.", "MARKER, please.":
        assert censored.run(prompt=prompt, flags=["--continue"]).ended.outcome == "error"
    assert "An earlier answer." in censored.run(flags=["--continue"]).exchanges[0].prompt


def test_older_material_is_reached_when_the_newest_was_not_the_cause(censored):
    censored.answers = ["drop"] * 5
    run = censored.run(Say("MARKER", calls=read("absent").calls))
    assert len(run.exchanges) == 4 and run.ended.text == DONE


def test_headless_says_how_to_go_on_and_the_session_lives(censored):
    done = censored.cli("-p", "Read it.", replies=[read("page.txt")])
    assert (done.code, len(done.exchanges)) == (1, 2) and "page.txt" in done.stderr
    session = done.stderr.split("deepcode --resume ")[1].split()[0]
    assert censored.run(flags=["--resume", session]).ended.text == DONE


def test_a_reply_that_the_filter_cut_is_no_answer(deepcode):
    chunk = {"choices": [{"delta": {"content": "It is"}, "finish_reason": "content_filter"}]}
    run = deepcode.run(Say(raw=[f"data: {json.dumps(chunk)}\n\n"]))
    assert run.ended.outcome == "error" and "content filter" in run.ended.text


def test_a_call_that_was_announced_and_lost_is_asked_for_again(deepcode):
    chunk = {"choices": [{"delta": {"content": "Let me look."}, "finish_reason": "tool_calls"}]}
    run = deepcode.run(Say(raw=[f"data: {json.dumps(chunk)}\n\n"]))
    assert run.ended.text == DONE and "was lost" in run.told[0]


def test_thinking_that_was_left_in_the_text_is_no_part_of_the_answer(deepcode):
    chunk = {"choices": [{"delta": {"content": "<think>Hm.</think>\n4"}, "finish_reason": "stop"}]}
    assert deepcode.run(Say(raw=[f"data: {json.dumps(chunk)}\n\n"])).ended.text == "4"
