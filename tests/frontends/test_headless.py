import json
import signal
import subprocess
import threading

import pytest

from deepcode_sdk.testing import DONE, Say, call

JSON, STREAM = ("--output-format", "json"), ("--output-format", "stream-json")
WRITE = call("Write", file_path="new.txt", content="x")


def test_text_output_is_the_answer_alone(deepcode):
    done = deepcode.cli("run", "Look.", "--verbose", replies=[call("Glob", pattern="*.py")])
    assert (done.code, done.stdout) == (0, f"{DONE}\n") and "> Glob *.py" in done.stderr


def test_the_json_stream_has_claude_codes_shapes(deepcode):
    deepcode.write("a.txt", "一\u2028二")
    replies = [Say("Reading.", [("Read", {"file_path": "a.txt"})])]
    done = deepcode.cli("-p", "Look.", *STREAM, replies=replies)
    init, *middle, result = map(json.loads, done.stdout.splitlines())
    blocks = [block for line in middle for block in line["message"]["content"]]
    kinds = ["thinking", "text", "tool_use", "tool_result", "thinking", "text"]
    assert [block["type"] for block in blocks] == kinds and "signature" in blocks[0]
    assert blocks[3]["tool_use_id"] == blocks[2]["id"] and "一\u2028二" in blocks[3]["content"]
    assert (init["subtype"], init["model"]) == ("init", "deepseek-flash") and "Read" in init[
        "tools"
    ]
    assert (result["subtype"], result["result"], result["num_turns"]) == ("success", DONE, 2)
    usage = result["usage"]
    sent = usage["input_tokens"] + usage["cache_read_input_tokens"]
    assert sent == sum(exchange.prompt_tokens for exchange in done.exchanges)
    assert {line["session_id"] for line in (init, *middle)} == {result["session_id"]}
    assert result["total_cost_usd"] > 0 and done.stderr == ""


@pytest.mark.parametrize(("flags", "code"), [((), 3), (("--no-fail-on-deny",), 0)])
def test_a_denied_call_is_listed_and_sets_the_exit_code(deepcode, flags, code):
    done = deepcode.cli("-p", "Write.", *JSON, *flags, replies=[WRITE])
    assert done.code == code and not deepcode.path("new.txt").exists()
    assert json.loads(done.stdout)["permission_denials"][0]["tool_name"] == "Write"


def test_max_turns(deepcode):
    steps = [call("Glob", pattern=f"{n}*") for n in range(5)]
    done = deepcode.cli("-p", "Go.", *JSON, "--max-turns", "2", replies=steps)
    assert (done.code, len(done.exchanges)) == (4, 2)
    assert json.loads(done.stdout)["subtype"] == "error_max_turns"


@pytest.mark.parametrize("flags", [(), JSON, STREAM])
def test_an_api_failure_is_never_the_answer(deepcode, flags):
    done = deepcode.cli("-p", "Go.", *flags, replies=[Say("Insufficient Balance", status=402)])
    assert done.code == 1 and len(done.stderr.splitlines()) == 1
    if flags:
        result = json.loads(done.stdout.splitlines()[-1])
        assert result["is_error"] and result["api_error_status"] == 402 and "result" not in result
    else:
        assert done.stdout == ""


@pytest.mark.parametrize("key", ["", "sk-wrong"])
def test_no_key_or_a_bad_key_is_one_line_and_changes_nothing(deepcode, monkeypatch, key):
    monkeypatch.setenv("DEEPSEEK_API_KEY", key)
    done = deepcode.cli("-p", "Go.")
    assert (done.code, done.stdout, len(done.stderr.splitlines())) == (5, "", 1)
    assert "key" in done.stderr and not [p for p in deepcode.home.rglob("*") if p.is_file()]


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["-p"], "There is no prompt"),
        (["-p", "x", "--max-turns", "0"], "--max-turns"),
        (["-p", "x", "--modle", "pro"], "--model"),
        (["-p", "x", "--settings", '{"a": }'], "--settings:1:7"),
        (["-p", "x", "--workspace", "nowhere"], "not a folder"),
        (["-p", "x", "--continue"], "no session to continue"),
    ],
)
def test_a_usage_error_is_one_line_and_exit_code_1(deepcode, arguments, problem):
    done = deepcode.cli(*arguments)
    assert (done.code, len(done.stderr.splitlines())) == (1, 1) and problem in done.stderr


@pytest.mark.parametrize("codec", ["utf-8", "gbk", "utf-16"])
def test_piped_input_joins_the_prompt(deepcode, codec):
    done = deepcode.cli("-p", "Why?", stdin="第七行有错误\n".encode(codec))
    assert "Why?\n\n第七行有错误" in done.exchanges[0].prompt


def test_an_idle_pipe_is_given_up_and_a_slow_one_is_awaited_when_asked(deepcode):
    slow = deepcode.start("-p", "Slow.", "--stdin", stdin=subprocess.PIPE)
    with deepcode.start("-p", "Idle.", stdin=subprocess.PIPE) as idle:
        assert idle.wait(60) == 0 and b"--stdin" in idle.stderr.read()
    slow.communicate(b"At last.", 60)
    assert "Slow.\n\nAt last." in deepcode.api.log[-1].prompt


def test_a_legacy_locale_cannot_make_printing_fail(deepcode, monkeypatch):
    for name, value in {"LANG": "C", "PYTHONUTF8": "0", "PYTHONIOENCODING": "gbk"}.items():
        monkeypatch.setenv(name, value)
    assert deepcode.cli("-p", "Go.", replies=[Say("🧪 ok")]).stdout == "? ok\n"
    done = deepcode.cli("-p", "Go.", *JSON, replies=[Say("🧪 通过")])
    assert json.loads(done.stdout)["result"] == "🧪 通过"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_turn_with_a_result_and_says_how_to_resume(deepcode, number):
    asked = threading.Event()
    deepcode.replies[:] = [Say(raw=[60.0], before=asked.set)]
    process = deepcode.start("-p", "Go.", *JSON)
    assert asked.wait(60)
    process.send_signal(number)
    stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert f"--resume {json.loads(stdout)['session_id']}" in stderr.decode()


def test_a_reader_that_leaves_stops_the_run_quietly(deepcode):
    deepcode.api.script = lambda exchange: call("Glob", pattern=f"{len(deepcode.api.log)}*")
    with deepcode.start("-p", "Go.", *STREAM) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(60) == 141 and b"Traceback" not in process.stderr.read()


def test_verbose_names_each_request(deepcode):
    assert "* deepseek-flash step: 0 cached + " in deepcode.cli("-p", "Go.", "--verbose").stderr


def test_a_denial_is_told_once_with_its_remedy(deepcode):
    run = deepcode.cli("-p", "Go.", replies=[call("Write", file_path="a", content="")])
    assert run.code == 3 and run.stderr.count("\n") == 1 and "acceptEdits" in run.stderr
