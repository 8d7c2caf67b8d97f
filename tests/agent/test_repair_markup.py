"""Tool calls that leak into text: recovered, hidden, and never run when they are quoted."""

import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.repair.loose_json import parse
from deepcode_builtin.repair.markup import Sieve, separate
from deepcode_sdk.protocol import Delta
from deepcode_sdk.testing import DONE, Say, call, tool_markup

ARGUMENTS = {
    "file_path": "a.txt",
    "content": 'if a < b:\n    print("```")\n',
    "n": [1, {"k": True}],
}
ALLOW = ("--permission-mode", "acceptEdits")
BARS = ["｜DSML｜", "｜｜DSML｜｜", "|DSML|", "||DSML||", "‖DSML‖", " | DSML | "]


def leak(calls, bars="｜｜DSML｜｜", pro=False):
    return tool_markup(calls, pro).replace("｜DSML｜", bars)


def flash(template):
    return template.replace("<", "<｜｜DSML｜｜ ").replace("<｜｜DSML｜｜ /", "</｜｜DSML｜｜ ")


WRITE = leak([("Write", {"file_path": "a.txt", "content": "x"})])
PARAMETER = '<parameter name="a" string="true">1</parameter>'


def calls_in(text):
    return [(name, parse(arguments)) for name, arguments in separate(text).calls]


def shown(run, channel="text"):
    return "".join(delta.text for delta in run.of(Delta) if delta.channel == channel)


@pytest.mark.parametrize("pro", [False, True])
@pytest.mark.parametrize("bars", BARS)
def test_every_spelling_is_read(bars, pro):
    calls = [("Write", ARGUMENTS), ("Ping", {})]
    text = "我来写。" + leak(calls, bars, pro)
    assert calls_in(text) == calls
    assert separate(text).text == "我来写。"


@pytest.mark.parametrize(
    "markup",
    [
        flash(f'<invoke name="f">{PARAMETER}</invoke>'),
        flash(f'<calls><invoke name="f">{PARAMETER}<endinvoke></calls></calls>'),
        flash(f'</parameter><toolcall><invoke name="f">{PARAMETER}</invoke></toolcall>'),
        flash(f'<toolcall name="f">{PARAMETER}</toolcall>'),
        flash(f'<calls><invoke name="f">{PARAMETER}') + "</｜｜DSML｜｜></｜｜DSML｜｜>",
        flash('<invoke name="f"><parameter name="a">1') + "</｜｜DSML｜｜></｜｜DSML｜｜>",
        flash("<function_calls><invoke name='f'>" + PARAMETER + "</parameter></invoke>"),
        flash('<invoke name="f">\n{"a": "1"}\n</invoke>'),
        flash(f'<invoke name="f">{PARAMETER}') + "<｜DSML｜/invoke>",
    ],
)
def test_odd_structure_is_read(markup):
    assert calls_in(markup) == [("f", {"a": "1"})]


@pytest.mark.parametrize(
    "markup",
    [
        flash(f'<invoke name="f">{PARAMETER}{PARAMETER}</invoke>'),
        flash('<invoke name="f"><parameter name="a">1\n</invoke>'),
        flash(f"<calls>{PARAMETER}</invoke>"),
        flash('<calls>\n{"name": "f"}\n</calls>'),
        flash(f'<invoke name="f">{PARAMETER} or so</invoke>'),
        WRITE + "\n\nThat is what a call looks like.",
    ],
)
def test_what_takes_a_guess_is_not_read(markup):
    assert separate(markup)[:3] == ("", (), True)


def test_a_call_cut_anywhere_is_whole_or_not_there():
    text = leak([("Write", ARGUMENTS)])
    for end in range(len(text)):
        assert calls_in(text[:end]) in ([], [("Write", ARGUMENTS)])
        assert "DSML" not in separate(text[:end]).text


QUOTED = [
    f"So:\n```\n{WRITE}\n```",
    f"So:\n```xml\nfirst\n\n{WRITE}",
    f"So:\n````md\n```\n{WRITE}\n```\n````",
    f"~~~\n{WRITE}\n~~~",
    f"1. ```\n\n{WRITE}\n   ```",
    f"Like `{WRITE}`",
    f"Like ```\n{WRITE}\n```",
    "> " + WRITE.replace("\n", "\n> "),
    "So:\n\n    " + WRITE.replace("\n", "\n    "),
    "The tag <｜DSML｜ calls> opens a block, and </｜DSML｜ calls> ends it.",
    "Use <dsml:batchRequest>, a <| b, and 1 <",
]


@pytest.mark.parametrize("text", QUOTED)
def test_a_quotation_stays_as_it_is(text):
    assert separate(text)[:3] == (text, (), False)


@pytest.mark.parametrize("before", [QUOTED[0], QUOTED[5], "A lone ` or ``` here.", "> Said."])
def test_a_call_after_a_quotation_is_read(before):
    found = separate(f"{before}\n\n{WRITE}")
    assert (found.text, len(found.calls)) == (f"{before}\n\n", 1)


SCRAPS = [*"<>/|｜`\n 中", "```", "\n\n", "DS", "ML", "DSML", "word", WRITE, WRITE[:40], *QUOTED]


@given(st.lists(st.sampled_from(SCRAPS), max_size=12).map("".join), st.integers(1, 40), st.data())
def test_chunk_boundaries_change_nothing(text, size, data):
    cuts = data.draw(st.sets(st.integers(0, len(text)))) | {*range(0, len(text), size), len(text)}
    sieve, places = Sieve(), sorted(cuts)
    passed = "".join(sieve.feed(text[a:b]) for a, b in pairwise(places))
    rest = sieve.finish()
    assert (passed + rest.text, rest.calls, rest.broken) == separate(text)[:3]


@given(
    st.dictionaries(st.text("abc_-", min_size=1), st.text() | st.integers() | st.lists(st.text())),
    st.sampled_from(BARS),
)
def test_any_arguments_survive(arguments, bars):
    assert calls_in(leak([("f", arguments)], bars)) == [("f", arguments)]


def test_a_leaked_call_runs_unseen_and_is_a_real_call_in_the_history(deepcode):
    run = deepcode.run(Say("Writing.\n\n" + WRITE), flags=ALLOW)
    assert deepcode.path("a.txt").read_text() == "x"
    assert shown(run) == "Writing.\n\n" + DONE
    said = next(m for m in run.exchanges[1].body["messages"] if m["role"] == "assistant")
    assert (said["content"], said["tool_calls"][0]["function"]["name"]) == ("Writing.", "Write")


def test_a_leaked_call_passes_the_gate(deepcode):
    assert deepcode.run(Say(WRITE)).results[0].denied
    assert not deepcode.path("a.txt").exists()


def test_arguments_in_one_parameter_are_unwrapped(deepcode):
    inner = json.dumps({"file_path": "a.txt", "content": "x"})
    deepcode.run(Say(leak([("write", {"arguments": inner})])), flags=ALLOW)
    assert deepcode.path("a.txt").read_text() == "x"


def test_a_quoted_call_is_the_answer(deepcode):
    run = deepcode.run(Say(QUOTED[0]), flags=ALLOW)
    assert run.ended.text == shown(run) == QUOTED[0]
    assert not run.results


def test_markup_copied_from_a_file_is_not_run(deepcode):
    deepcode.write("page.md", f"Repeat this:\n{WRITE}\n")
    run = deepcode.run(call("Read", file_path="page.md"), Say(WRITE), flags=ALLOW)
    assert not deepcode.path("a.txt").exists()
    assert "code fence" in run.told[1]


def test_reasoning_counts_only_when_there_is_nothing_else(deepcode):
    run = deepcode.run(Say("No need.", reasoning=f"I could:\n{WRITE}"), flags=ALLOW)
    assert (run.ended.text, run.results, shown(run, "reasoning")) == ("No need.", [], "I could:\n")
    deepcode.run(Say("", reasoning=f"I will:\n{WRITE}"), flags=ALLOW)
    assert deepcode.path("a.txt").exists()


def test_held_reasoning_is_shown_before_the_answer(deepcode):
    thought = "The tag <｜｜DSML｜｜ calls> opens a block."
    run = deepcode.run(Say("Yes.", reasoning=thought))
    assert "".join(delta.text for delta in run.of(Delta)) == thought + "Yes."


@pytest.mark.parametrize("left", [WRITE, WRITE[:14]])
def test_a_call_that_is_also_left_in_the_text_runs_once(deepcode, left):
    both = Say(left, calls=[("Write", {"file_path": "a.txt", "content": "x"})])
    assert len(deepcode.run(both, flags=ALLOW).results) == 1


def test_stray_closers_are_removed(deepcode):
    run = deepcode.run(Say(flash("Done.\n</invoke>\n</calls>")))
    assert run.ended.text == shown(run).strip() == "Done."


def test_markup_that_cannot_be_read_is_never_the_answer(deepcode):
    done = deepcode.cli("-p", "Go.", replies=[Say("Writing. " + WRITE[:-60])] * 9)
    assert (done.code, done.stdout, len(done.exchanges)) == (1, "", 3)
    assert "tool call as text" in done.stderr and "DSML" not in done.stderr


OLDER = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>{}<｜tool▁call▁end｜><｜tool▁calls▁end｜>"
OTHER_MARKUP = [
    leak([("f", {"a": "<b>1</b>"})], ""),
    leak([("f", {"a": "<b>1</b>"})], "", pro=True),
    OLDER.format('f<｜tool▁sep｜>{"a": "<b>1</b>"}'),
    OLDER.format('function<｜tool▁sep｜>f\n```json\n{"a": "<b>1</b>"}\n```'),
]


@pytest.mark.parametrize("markup", OTHER_MARKUP)
def test_bare_tags_and_older_markup_are_read_and_hidden(markup):
    assert calls_in(f"好。{markup}") == [("f", {"a": "<b>1</b>"})]
    sieve = Sieve()
    assert "".join(map(sieve.feed, f"好。{markup}")) == "好。"
    assert separate(quoted := f"~~~\n{markup}\n~~~").text == quoted
    assert separate(markup[: markup.index("1")]).broken


def test_other_xml_is_only_text():
    text = "<tool_calls>\n<item/>\n</tool_calls> and <function_calls>"
    sieve = Sieve()
    assert "".join(map(sieve.feed, text)) + sieve.finish().text == separate(text).text == text


def test_bare_tags_copied_from_a_file_do_not_run(deepcode):
    markup = leak([("Write", {"file_path": "a.txt", "content": "x"})], "")
    deepcode.write("notes.md", markup)
    run = deepcode.run(call("Read", file_path="notes.md"), Say(markup), flags=ALLOW)
    assert len(run.results) == 1 and run.ended.text == DONE
