"""Arguments are mended where nothing is guessed, and a call that was cut off never runs."""

import json
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.repair.loose_json import parse
from deepcode_sdk import Tool, ToolResult, ToolSpec, hookimpl
from deepcode_sdk.testing import Say, call, tool_markup

SCHEMA = {
    "type": "object",
    "properties": {
        "file_path": {"type": "string"},
        "limit": {"type": "integer"},
        "ratio": {"type": "number"},
        "force": {"type": "boolean"},
        "-C": {"type": "integer"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "items": {"type": "array", "items": {"$ref": "#/$defs/item"}},
        "either": {"anyOf": [{"type": "integer"}, {"type": "string"}, {"type": "null"}]},
        "maybe": {"type": ["integer", "null"]},
        "anything": True,
    },
    "additionalProperties": False,
    "$defs": {
        "item": {
            "type": "object",
            "properties": {"status": {"enum": ["in_progress", "done"]}, "id": {"type": "string"}},
        }
    },
}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from([",]", "True", "'a'"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@pytest.fixture
def ran(deepcode):
    """The arguments that the tool `TakeNote` has run with."""
    seen = []

    async def run(ctx, arguments):
        seen.append(arguments)
        return ToolResult("ok")

    tool = Tool(ToolSpec("TakeNote", "Notes.", SCHEMA), run, effects=lambda *_: [], deferred=True)
    deepcode.plugins["note"] = SimpleNamespace(deepcode_tools=hookimpl(lambda: [tool]))
    return seen


def sent(*texts, finish="tool_calls"):
    """A reply whose calls have exactly these texts as their arguments."""
    functions = [{"name": "TakeNote", "arguments": text} for text in texts]
    calls = [{"index": n, "id": f"c{n}", "function": f} for n, f in enumerate(functions)]
    chunk = {"choices": [{"delta": {"tool_calls": calls}, "finish_reason": finish}]}
    return Say(raw=[f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"])


def test_what_has_one_meaning_is_mended(deepcode, ran):
    cases = {
        '{"limit": "20", "ratio": "0.5", "force": "True"}': {
            "limit": 20,
            "ratio": 0.5,
            "force": True,
        },
        '{"tags": "[\\"a\\", 7]"}': {"tags": ["a", "7"]},
        '{"tags": "a.py", "limit": null, "maybe": "3"}': {"tags": ["a.py"], "maybe": 3},
        '{"items": {"Status": "In-Progress", "id": 1}}': {
            "items": [{"status": "in_progress", "id": "1"}]
        },
        '{"filePath": "a"}': {"file_path": "a"},
        '{"input": {"limit": 1}}': {"limit": 1},
        '{"tags": ["a,]",],}': {"tags": ["a,]"]},
        '{"file_path": "a\nb"}': {"file_path": "a\nb"},
        "{'force': False, 'maybe': None}": {"force": False, "maybe": None},
        '```json\n{"limit": 2}\n```': {"limit": 2},
        '{"limit": 3}}': {"limit": 3},
        json.dumps('{"limit": 4}'): {"limit": 4},
    }
    run = deepcode.run(sent(*cases))
    assert json.dumps(ran) == json.dumps(list(cases.values()))
    assert all(result.text.startswith("ok\n[Mended: ") for result in run.results)
    assert "`limit` takes an integer" in run.results[0].text


def test_what_takes_a_guess_is_refused(deepcode, ran):
    cases = [
        '{"limit": "2.5"}',
        '{"limit": "1,000"}',
        '{"limit": "010"}',
        '{"ratio": "NaN"}',
        '{"force": "yes"}',
        '{"force": 1}',
        '{"file_path": 1.10}',
        '{"file_path": {"a": 1}}',
        '{"tags": "a, b"}',
        '{"-c": 1}',
        '{"path": "a"}',
        '{"filePath": "a", "file_path": "b"}',
        '{"tags": ["a",}',
        '{"file_path": "C:\\new\\dir"}',
        '{"limit": 1}{"limit": 2}',
        '{"file_path": "say "hi""}',
        "[1]",
        "[" * 100_000,
    ]
    run = deepcode.run(sent(*cases))
    assert ran == []
    assert [result.is_error for result in run.results] == [True] * len(cases)


def test_what_is_right_is_left_alone(deepcode, ran):
    right = [{"either": "7", "maybe": None, "anything": None}, {"file_path": "[1]", "limit": 2.0}]
    run = deepcode.run(sent(*map(json.dumps, right)))
    assert (ran, [result.text for result in run.results]) == (right, ["ok", "ok"])


@pytest.mark.parametrize(
    "reply",
    [
        call("take_note", limit="1"),
        call("CallTool", name="takenote", arguments={"limit": "1"}),
        call("call_tool", name="TakeNote", arguments='{"limit": 1,}'),
        call("CallTool", arguments={"name": "TakeNote", "arguments": {"Limit": 1}}),
    ],
)
def test_names_are_mended_on_both_sides_of_the_bridge(deepcode, ran, reply):
    run = deepcode.run(reply)
    assert ran == [{"limit": 1}]
    assert "[Mended: " in run.told[0]


def test_the_names_of_deepseeks_own_harness_are_understood(deepcode):
    deepcode.write("a.go", "needle")
    deepcode.write("b.py", "needle")
    told = deepcode.run(call("grep", pattern="needle", include="*.go")).told[0]
    assert "a.go" in told and "b.py" not in told


def test_a_plugins_call_is_not_mended(deepcode, ran):
    assert deepcode.call("TakeNote", limit="1").is_error


def test_a_call_cut_anywhere_never_runs_in_part(deepcode, ran):
    arguments = {"file_path": "{a}", "tags": ["b"], "limit": 123}
    whole = json.dumps(arguments)
    run = deepcode.run(sent(*(whole[:end] for end in range(1, len(whole)))))
    assert ran == []
    assert all("cut off" in result.text for result in run.results)

    calls = [("TakeNote", arguments)]
    markup = tool_markup(calls)
    drops = range(1, len(markup) - markup.index("file_path"), 7)
    deepcode.settings(maxIdenticalCalls=0)
    deepcode.run(*(Say(calls=calls, drop_tail=drop) for drop in drops))
    assert ran and all(seen == arguments for seen in ran)


def test_at_the_output_limit_only_the_last_call_is_held_back(deepcode, ran):
    run = deepcode.run(sent('{"limit": 1}', '{"limit": 2}', finish="length"))
    assert ran == [{"limit": 1}]
    assert "smaller parts" in run.results[1].text


@given(JSON, st.booleans())
def test_valid_json_keeps_its_meaning(value, ascii_only):
    assert parse(json.dumps(value, ensure_ascii=ascii_only)) == value


@given(st.dictionaries(st.text(), JSON), st.data())
def test_nothing_left_open_is_closed(value, data):
    text = json.dumps(value)
    with pytest.raises(ValueError):
        parse(text[: data.draw(st.integers(0, len(text) - 1))])


def test_other_harnesses_names_for_the_file_tools_arguments_are_understood(deepcode):
    run = deepcode.run(
        call("Write", path="a.txt", contents="red"),
        call("Edit", path="a.txt", old_str="red", new_str="blue"),
        call("Read", file="a.txt"),
        flags=("--permission-mode", "acceptEdits"),
    )
    assert "1→blue" in run.told[2]
