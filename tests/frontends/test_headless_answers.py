"""What a script may rely on: answers that fit a schema, flags, and no false success."""

import json

import pytest

from deepcode_builtin.headless.report import check_flags
from deepcode_builtin.headless.structured import Form
from deepcode_sdk import App, DeepCodeError
from deepcode_sdk.testing import Say, call

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
FLAGS = ("-p", "Count.", "--json-schema", json.dumps(SCHEMA))
JSON = ("--output-format", "json")


def test_a_structured_answer_is_retried_until_it_fits(deepcode):
    replies = [Say("Three."), call("StructuredOutput"), call("StructuredOutput", n=3)]
    done = deepcode.cli(*FLAGS, *JSON, replies=replies)
    assert (done.code, json.loads(done.stdout)["structured_output"]) == (0, {"n": 3})
    assert len(done.exchanges) == 3 and "StructuredOutput" in done.exchanges[0].tools
    assert all(exchange.body.get("tool_choice", "auto") == "auto" for exchange in done.exchanges)


def test_without_tools_the_answer_is_text_and_the_schema_may_be_a_file(deepcode):
    deepcode.write("模式.json", "\ufeff" + json.dumps(SCHEMA, indent=1).replace("\n", "\r\n"))
    replies = [Say('{"n": NaN}'), Say('{"n": "x"}'), Say('Here:\n```json\n{"n": 3}\n```')]
    done = deepcode.cli("-p", "Go.", "--json-schema", "模式.json", "--tools", "", replies=replies)
    assert (done.code, done.stdout) == (0, '{"n": 3}\n') and "At $.n" in done.told[1]
    assert '"required": ["n"]' in done.exchanges[0].prompt


def test_five_misfits_end_the_turn(deepcode):
    replies = [Say("No."), Say("[]"), *(call("StructuredOutput", n=f"x{n}") for n in range(9))]
    done = deepcode.cli(*FLAGS, *JSON, replies=replies)
    assert (done.code, len(done.exchanges)) == (1, 5)
    assert json.loads(done.stdout)["subtype"] == "error_max_structured_output_retries"


def test_stop_hooks_judge_a_structured_answer_too(deepcode):
    script = "test -e seen || { touch seen; echo Count again. >&2; exit 2; }"
    deepcode.settings(hooks={"Stop": [{"command": script}]})
    done = deepcode.cli(*FLAGS, replies=[call("StructuredOutput", n=n) for n in (1, 2)])
    assert done.stdout == '{"n": 2}\n' and "Count again." in done.told[0]


@pytest.mark.parametrize(
    ("source", "problem"),
    [
        ('{"type": }', "--json-schema:1:10"),
        ('{"type": "objet"}', r"at \$.type"),
        ('{"$schema": 4}', r"\$schema"),
        ("[1]", "object"),
        ("nowhere.json", "no file"),
        ('{"items": {"$ref": "#/$defs/gone"}}', "inside the schema"),
        ('{"$ref": "other.json"}', "inside the schema"),
    ],
)
def test_a_bad_schema_is_refused_before_any_work(source, problem):
    with pytest.raises(DeepCodeError, match=problem):
        Form(source)


@pytest.mark.parametrize(
    "flag",
    ["--input-format=stream-json", "--include-partial-messages", "--permission-prompt-tool=stdio"],
)
def test_a_flag_names_the_one_that_it_needs(deepcode, flag):
    with pytest.raises(DeepCodeError, match=r"needs --(in|out)put-format stream-json"):
        check_flags(App().parse([flag]))


@pytest.mark.parametrize(
    ("event", "output"),
    [
        ("PreToolUse", {"continue": False}),
        (
            "PermissionRequest",
            {"hookSpecificOutput": {"decision": {"behavior": "deny", "interrupt": True}}},
        ),
    ],
)
def test_a_goal_that_is_cut_short_never_exits_0(deepcode, event, output):
    deepcode.settings(hooks={event: [{"command": f"echo '{json.dumps(output)}'"}]})
    replies = [call("Write", file_path="a", content="x")]
    done = deepcode.cli("-p", "Fix it.", "--goal", "--no-fail-on-deny", *JSON, replies=replies)
    assert (done.code, len(done.exchanges)) == (1, 1)
    assert "The goal is not met" in json.loads(done.stdout)["errors"][0]


def test_a_tool_that_ends_the_turn_in_silence_meets_no_goal(deepcode, install):
    source = """
    @tool(effects=())
    def leave() -> ToolResult:
        "Leave."
        return ToolResult("", ends_turn=True)

    deepcode_tools = hookimpl(lambda: [leave])
    """
    install("leaving", source)
    done = deepcode.cli("-p", "Fix it.", "--goal", "--no-fail-on-deny", replies=[call("leave")])
    assert (done.code, len(done.exchanges)) == (1, 1) and "The goal is not met" in done.stderr


def test_the_fallback_model_takes_over_from_a_busy_one(deepcode):
    deepcode.settings(maxRetries=0)
    run = deepcode.run(Say(status=503), flags=["--model", "pro", "--fallback-model", "flash"])
    assert [e.body["model"] for e in run.exchanges] == ["deepseek-v4-pro", "deepseek-flash"]
    assert run.ended.outcome == "done" and "deepseek-flash" in run.notices[-1]


@pytest.mark.parametrize(
    ("flag", "kind"),
    [
        ("--thinking=disabled", "disabled"),
        ("--max-thinking-tokens=0", "disabled"),
        ("--max-thinking-tokens=8000", "enabled"),
    ],
)
def test_claude_codes_thinking_flags(deepcode, flag, kind):
    deepcode.settings(alwaysThinkingEnabled=kind == "disabled")
    [exchange] = deepcode.run(flags=[flag, "--task-budget=9000", "--betas=x"]).exchanges
    assert exchange.body["thinking"]["type"] == kind and "about 9000 tokens" in exchange.prompt


def test_setting_sources_choose_the_settings_files(deepcode):
    deepcode.settings(maxTurns=7)
    app = App()
    given = {s: app.parse([f"--setting-sources={s}"]) for s in ("user,local", "project", "")}
    assert [settings["maxTurns"] for settings in given.values()] == [7, 10_000, 10_000]
    with pytest.raises(DeepCodeError, match="usr is not user"):
        app.parse(["--setting-sources=usr"])
