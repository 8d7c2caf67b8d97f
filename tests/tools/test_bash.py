"""The Bash tool, with commands that behave and commands that do not."""

import asyncio
import os
import re
from pathlib import Path

import pytest

from deepcode_sdk import Effect
from deepcode_sdk.protocol import CallOutput, Cancel
from deepcode_sdk.testing import KEY, call


@pytest.fixture(params=[True, False], ids=["sandboxed", "bare"])
def bash(request, deepcode):
    deepcode.settings(sandbox={"enabled": request.param}, shell={"maxLogBytes": 1_000_000})
    return lambda command, **more: deepcode.call("Bash", command=command, **more)


def log_of(result):
    return Path(re.search(r"/\S+\.log", result.text)[0])


def test_output_keeps_its_order_and_a_failure_gives_its_code(bash):
    result = bash("echo one; echo two >&2; echo three; exit 3")
    assert result.text == "one\ntwo\nthree\n[Exit code 3]"
    assert result.is_error and result.data["exitCode"] == 3
    assert bash("true").text == "(no output)"
    assert bash("kill -KILL $$").data["exitCode"] == 137
    assert "syntax error" in bash("if then").text


def test_a_search_without_a_match_is_no_error(bash):
    assert not bash("echo a | grep b").is_error
    assert bash("grep b missing").is_error
    assert bash("false && grep b c").is_error


@pytest.mark.parametrize("rest", ["", "; exit 1", "; trap 'echo bye' EXIT", "; set -ex; false"])
def test_the_directory_carries_over(bash, deepcode, rest):
    deepcode.path("新 folder").mkdir()
    assert "__leave" not in bash(f"cd '新 folder'{rest}").text
    assert bash("pwd").text == str(deepcode.path("新 folder"))


def test_a_command_does_not_run_elsewhere_when_its_directory_is_gone(bash, deepcode):
    bash("mkdir gone && cd gone")
    bash("rmdir ../gone")
    assert "no longer exists" in bash("touch here").text
    assert not deepcode.path("here").exists()
    assert bash("pwd").text == str(deepcode.project)


def test_a_command_may_be_longer_than_an_argument(bash):
    assert bash(f"wc -c <<'END'\n{'x' * 200_000}\nEND").text.strip() == "200001"


def test_there_is_no_input_and_no_terminal(bash):
    assert bash("cat; echo after").text == "after"
    assert "no terminal" in bash("read line </dev/tty").text
    commit = "git init -q && git -c user.name=a -c user.email=a@b commit --allow-empty"
    assert "no terminal, editor" in bash(commit).text


def test_a_child_that_holds_the_pipe_lingers_and_its_output_is_logged(bash):
    result = bash("(until [ -e go ]; do sleep 0.02; done; echo later; touch done) & echo up")
    assert result.text.startswith("up\n") and "still running" in result.text
    wait = f"touch go; until grep -q later {log_of(result)}; do sleep 0.02; done"
    assert not bash(wait, timeout=30_000).is_error


def test_a_timeout_ends_children_that_ignore_term(bash):
    for timeout in 300, 10_000:  # a loaded machine may need longer to start a shell
        result = bash("trap '' TERM; sleep 60 & echo $! >pid; echo started; wait", timeout=timeout)
        if "started" in result.text:
            break
    assert result.is_error and f"started\n[Timed out after {timeout / 1000:g} s" in result.text
    gone = "while ps -o stat= -p $(cat pid) | grep -qv Z; do sleep 0.02; done"
    assert not bash(gone, timeout=20_000).is_error


def test_long_output_keeps_both_ends_and_a_capped_log(bash):
    result = bash("echo FIRST; seq 1 1000000; echo LAST")
    assert result.text.startswith("FIRST\n1\n") and "1000000\nLAST" in result.text
    assert len(result.text) < 31_000 and "bytes cut" in result.text
    log = log_of(result).read_bytes()
    assert log.startswith(b"FIRST\n") and b"log is full" in log and len(log) < 1_000_100


def test_old_logs_are_cleared_away(deepcode):
    old = log_of(deepcode.call("Bash", command="seq 20000"))
    os.utime(old, (0, 0))
    assert log_of(deepcode.call("Bash", command="seq 20000")).exists() and not old.exists()


def test_output_is_decoded_line_by_line_and_cleaned(bash, deepcode):
    split = r"printf '\344\270'; sleep 0.25; printf '\226\n'"
    result = bash(rf"{split}; printf '\304\343\272\303\n\377\n\033[31m1%%\r100%%\033[0m\r\n'")
    assert result.text == "世\n你好\n\ufffd\n100%"
    live = "".join(event.text for event in deepcode.events if isinstance(event, CallOutput))
    assert live.startswith("世\n你好\n")


def test_the_key_is_masked_in_live_output_and_in_the_log(bash, deepcode):
    deepcode.write("halves", f"{KEY[:9]}\n{KEY[9:]}\n")
    result = bash("seq 9000; tr -d '\\n' <halves")
    live = "".join(event.text for event in deepcode.events if isinstance(event, CallOutput))
    for text in result.text, live, log_of(result).read_text():
        assert KEY not in text and "hidden by DeepCode" in text


def test_the_key_is_gone_under_any_name(bash, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    text = bash("env").text
    assert "PATH=" in text and KEY not in text


def test_declared_effects_join_the_command(deepcode):
    ctx = deepcode.open()
    effects = ctx.tools["Bash"].effects(ctx, {"command": "ls", "effects": ["network"]})
    assert effects == [Effect("execute", "ls"), Effect("unknown", "network")]


async def test_cancelling_keeps_the_output_and_the_session(deepcode):
    deepcode.replies = [call("Bash", command="echo partial; sleep 60")]
    async with deepcode.session("--permission-mode", "bypassPermissions") as session:
        session.subscribe(lambda _, event: isinstance(event, CallOutput) and session.send(Cancel()))
        assert (await asyncio.wait_for(session.run("Go."), 30)).outcome == "cancelled"
        told = next(message.text for message in session.ctx.log.messages if message.role == "tool")
        assert "partial" in told and "Interrupted" in told
        assert (await session.ctx.call("Bash", {"command": "echo again"})).text == "again"
