"""The real program in a pseudo-terminal: a turn as it is shown, steered, stopped and left."""

import base64
import json
import os
import shutil
import signal
import subprocess
import sys
import termios
import threading

import pytest

from deepcode_sdk.testing import Say, call

from .terminal_driver import ENTER, ESC, IDLE, SHIFT_TAB, UP, ctrl, sit

__all__ = ["sit"]

BYPASS = ("--permission-mode", "bypassPermissions")
HOSTILE = "see [/srv/app] and [/] \x1b]0;owned\x07\x1b[2J"


def test_a_first_prompt_is_answered_and_the_status_line_counts_it(sit):
    reply = Say("# Plan\n\nUse **bold** and `code`.\n\n| a | b |\n|---|--:|\n| 中文 | 1 |")
    user = sit("hello there", replies=[reply], background="dark")
    user.answered("中文")
    assert "DeepCode" in user.rows[2]
    assert "❯ hello there" in user.rows
    assert "  Use bold and code." in user.rows
    assert user.cell("bold").bold
    user.see("default ∙ deepseek-flash ∙ high ∙ context 0.")
    user.see("% ∙ cache 0% ∙ $0.0")
    assert b"\x1b[?1049h" not in user.raw  # no alternate screen
    assert b"\x1b[?100" not in user.raw  # no mouse


def test_a_command_shows_its_live_output_and_is_folded_until_ctrl_o(deepcode, sit):
    command = "seq 101 120; until [ -e go ]; do sleep .05; done"
    thought = Say(
        "Counted.", reasoning="First I count.\n" + "And so on. " * 30 + "\nThe end of it."
    )
    user = sit(*BYPASS, "count", replies=[call("Bash", command=command), thought])
    user.see("╎ 120")
    assert f"▸ Bash {command}" in user.rows
    deepcode.write("go", "")
    user.answered("Counted.")
    assert f"✓ Bash {command}" in user.text
    assert "16 more above" in user.text
    assert "╎ 116" not in user.text
    assert "The end of it." not in user.text
    user.press(ctrl("o"))
    user.see("╎ 101")
    user.see("The end of it.")


def test_one_esc_stops_the_model_and_the_session_goes_on(deepcode, sit):
    endless = Say("".join(f"line {n}\n" for n in range(3_000)), pace=0.02)
    user = sit("talk", replies=[endless])
    user.see("line 3")
    user.press(ESC)
    user.see("Stopped.")
    user.say("go on")
    user.answered()
    assert "line 2999" not in user.text
    assert "line 3" in deepcode.api.log[-1].prompt


def test_one_esc_stops_a_tool_and_the_queued_message_runs(deepcode, sit):
    user = sit(*BYPASS, "wait", replies=[call("Bash", command="echo begun; sleep 600")])
    user.see("╎ begun")
    user.say("do this instead")
    user.see("↳ do this instead")
    user.press(ESC)
    user.answered()
    assert "✗ Bash echo begun" in user.text
    assert "do this instead" in deepcode.api.log[-1].news


def test_a_queued_message_can_be_edited_and_steers_the_next_step(deepcode, sit):
    gate = threading.Event()
    user = sit("look", replies=[Say(calls=[("Glob", {"pattern": "*"})], before=gate.wait)])
    user.until(lambda: deepcode.api.log)
    user.say("use tabs")
    user.see("1 queued")
    user.press(UP)
    user.drafted("use tabs")
    user.lose("1 queued")
    user.say(", please")
    user.see("↳ use tabs, please")
    gate.set()
    user.answered()
    assert deepcode.api.log[1].news.count("use tabs") == 1
    assert user.text.count("use tabs") == 1
    assert "❯ use tabs, please" in user.text


def test_a_retry_gives_its_reason_and_counts_down(sit):
    user = sit("hi", replies=[Say("Rate limit reached", status=429, headers={"Retry-After": "40"})])
    user.see("429")
    user.until(lambda: any("Try 2 of" in row and " in 3" in row for row in user.rows))


def test_outside_text_is_shown_as_text(deepcode, sit):
    deepcode.write("x.txt", HOSTILE)
    replies = [
        Say(HOSTILE, [("Bash", {"command": "cat x.txt"})], HOSTILE),
        call("Write", file_path="y.txt", content=HOSTILE),
        call("Read", file_path=HOSTILE),
        Say(HOSTILE, status=400),
    ]
    user = sit(*BYPASS, HOSTILE, replies=replies, columns=160)
    user.answered("400")
    assert user.text.count("see [/srv/app] and [/] ␛]0;owned␇␛[2J") >= 6
    assert user.screen.title == ""
    assert b"\x1b[2J" not in user.raw


def test_modes_cycle_and_bypass_asks_first(sit):
    user = sit()
    user.press(SHIFT_TAB)
    user.see("acceptEdits ∙")
    user.press(ctrl("y"))
    user.asked("Bypass approvals?")
    user.press(ENTER)
    user.see("acceptEdits ∙")
    user.press(ctrl("y"))
    user.asked("without asking")
    user.press("2")
    user.see("bypassPermissions ∙")
    user.press(ctrl("y"))
    user.see("acceptEdits ∙")


def test_clear_starts_afresh_and_continue_replays(deepcode, sit):
    gate = threading.Event()
    code = Say("Run:\n\n```sh\nmake 测试\n```")
    user = sit(
        "first words", replies=[Say("Yes.", before=gate.wait), call("Glob", pattern="*.md"), code]
    )
    user.until(lambda: deepcode.api.log)
    user.say("/clear")
    user.say("second words")
    user.see("2 queued")
    gate.set()
    user.answered("make 测试")
    assert "❯ first words" in user.screen.scrollback
    assert "first words" not in deepcode.api.log[-1].prompt
    user.say("/exit")
    assert user.exit_code() == 0
    assert "deepcode --resume " in user.text

    user = sit("--continue")
    user.see("make 测试")
    assert "❯ second words" in user.rows
    assert "✓ Glob *.md" in user.text
    user.say("/copy code")
    user.see("to the clipboard")
    assert b"\x1b]52;c;" + base64.b64encode("make 测试".encode()) in user.raw


@pytest.mark.parametrize("how", ["ctrl+c", "ctrl+d", "SIGTERM", "refusal"])
def test_the_terminal_is_restored_after_any_exit(sit, how):
    if how == "refusal":
        user, code = sit("--continue", ready="no session to continue"), 1
    elif how == "SIGTERM":
        user, code = sit(*BYPASS, "go", replies=[call("Bash", command="echo up; sleep 600")]), 143
        user.see("╎ up")
        user.process.send_signal(signal.SIGTERM)
    else:
        user, code = sit(), 0
        user.press(ctrl(how[-1]) * 2)
    assert user.exit_code() == code
    assert termios.tcgetattr(user.slave) == user.modes
    for on, off in (b"?2004h", b"?2004l"), (b"?25l", b"?25h"), (b"?7l", b"?7h"):
        assert user.raw.rfind(on) <= user.raw.rfind(off)
    assert IDLE not in user.text
    assert "Traceback" not in user.text


def test_it_ends_when_its_terminal_closes(sit):
    user = sit(*BYPASS, "go", replies=[call("Bash", command="echo up; sleep 600")])
    user.see("╎ up")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), user.master)
    assert user.process.wait(60) in (0, 129)


def test_the_screen_speaks_chinese_and_needs_no_colour(sit, monkeypatch):
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    monkeypatch.setenv("NO_COLOR", "1")
    user = sit("你好", replies=[Say("**注意：**请运行 `make`。")], background="dark")
    user.answered("注意：请运行 `make`。")
    user.see("提个问题")
    user.press("?")
    user.see("搜索历史")
    assert b"[38;" not in user.raw
    assert b"[48;" not in user.raw


def test_a_headless_run_imports_nothing_of_the_terminal(deepcode, monkeypatch):
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    imported = deepcode.cli("-p", "hi").stderr
    assert "import 'deepcode_builtin.terminal'" in imported
    assert "import 'deepcode_builtin.terminal." not in imported


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux, which reflows its lines")
def test_resizing_while_a_reply_streams_prints_each_line_once(deepcode, tmp_path):
    go_on, widths = threading.Semaphore(0), (55, 90, 110, 55)

    def stream():
        """It waits for each resize in the middle of a line, which is then a live row."""
        for n in range(400):
            pieces = [f"marker-{n}-of a reply that is wider than the narrowest window is", "\n"]
            for piece in pieces:
                yield f"data: {json.dumps({'choices': [{'delta': {'content': piece}}]})}\n\n"
                if n % 100 == 50 and piece != "\n":
                    go_on.acquire(timeout=60)
        yield 'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}\n\ndata: [DONE]\n\n'

    deepcode.replies[:] = [Say(raw=stream())]
    server = ["tmux", "-u", "-f", os.devnull, "-S", "socket"]

    def tmux(*words):
        done = subprocess.run([*server, *words], cwd=tmp_path, capture_output=True, check=True)
        return done.stdout.decode()

    def shown(wanted):
        for _ in range(1_200):
            if wanted(screen := tmux("capture-pane", "-p", "-J", "-S", "-")):
                return screen
            threading.Event().wait(0.05)
        pytest.fail(screen)

    command = (sys.executable, "-m", "deepcode", "talk")
    tmux("new-session", "-d", "-x", "110", "-y", "24", "-c", str(deepcode.project), *command)
    try:
        for line, columns in zip(range(50, 400, 100), widths, strict=True):
            shown(lambda screen, line=line: f"marker-{line}-" in screen)
            tmux("resize-window", "-x", str(columns))
            shown(lambda screen, columns=columns: f"\n{'─' * columns}\n" in screen)
            go_on.release()
        screen = shown(lambda screen: "marker-399-" in screen and IDLE in screen)
    finally:
        tmux("kill-server")
    assert [screen.count(f"marker-{n}-") for n in range(400)] == [1] * 400
    assert screen.count("❯ ") == 2


def test_two_escapes_with_typing_between_them_keep_the_draft(sit):
    user = sit()
    user.press(ESC, "keep", ESC, " this")
    user.drafted("keep this")


def test_what_is_said_on_resuming_comes_below_the_replay(deepcode, sit):
    deepcode.run(call("Write", file_path="a", content=""), Say("Last words."))
    user = sit("--continue")
    user.see("Resumed: ")
    user.see("✗ Write a ∙ not allowed")
    assert user.text.index("Last words.") < user.text.index("Resumed: ")
    assert "Permission denied" not in user.text
    user.say("/branch")
    user.see("The original is kept")
    user.see("You are in a copy")
    assert user.text.rindex("Last words.") < user.text.index("The original is kept")
