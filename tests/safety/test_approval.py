"""The question that a call brings up, and what each answer does."""

import asyncio
import errno
import json
import os
import subprocess
import sys

import pytest

from deepcode_sdk.permissions import MODE
from deepcode_sdk.protocol import Asked
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.testing import Say, call

LOCAL = ".deepcode/settings.local.json"


@pytest.fixture(autouse=True)
def no_sandbox(deepcode):
    deepcode.settings(sandbox={"enabled": False})


def bash(command):
    return call("Bash", command=command)


def saved(deepcode):
    return json.loads(deepcode.path(LOCAL).read_text())["permissions"]["allow"]


def test_the_question_shows_the_command_its_effects_and_the_part_in_doubt(deepcode):
    deepcode.answers = ["yes", "yes"]
    asked = deepcode.run(*[bash("ls && rm -rf build")] * 2).of(Asked)
    question = asked[0].question
    assert len(asked) == 2 and question.display.text == "ls && rm -rf build"
    assert "`rm -rf build`" in question.text and "delete-in-cwd, destructive" in question.text
    assert [c.id for c in question.choices] == ["yes", "session", "always", "edit", "no"]


def test_a_change_is_shown_as_a_diff_and_can_be_edited(deepcode):
    deepcode.answers = [(["edit"], "mine\n")]
    run = deepcode.run(call("Write", file_path="a", content="theirs\n"))
    question = run.of(Asked)[0].question
    assert "+theirs" in question.display.text and question.draft == "theirs\n"
    assert deepcode.path("a").read_text() == "mine\n" and "mine" in run.told[0]


def test_an_edited_command_still_meets_the_deny_rules(deepcode):
    deepcode.answers = [(["edit"], "\n"), (["edit"], "touch b\n")]
    run = deepcode.run(bash("mkdir a"), flags=["--disallowedTools", "Bash(touch *)"])
    assert run.results[0].denied and not list(deepcode.project.iterdir())


def test_no_stops_the_turn_unless_it_comes_with_a_note(deepcode):
    deepcode.answers = [(["no"], "Call it c."), "no"]
    run = deepcode.run(bash("touch a"), bash("touch b"), bash("touch c"))
    assert "Call it c." in run.told[0] and len(run.exchanges) == 2
    assert not list(deepcode.project.iterdir())


async def test_a_session_approval_outlives_a_mode_change_and_reaches_children(deepcode):
    deepcode.answers = ["session"]
    async with deepcode.session() as session, session.ctx.spawn() as child:
        await child.ctx.call("Bash", {"command": "touch a"})
        session.ctx.configure(MODE, "dontAsk")
        await session.ctx.call("Bash", {"command": "touch b"})
        await child.ctx.call("Bash", {"command": "touch c"})
    assert sorted(path.name for path in deepcode.project.iterdir()) == ["a", "b", "c"]


def test_one_answer_settles_the_reads_that_wait_beside_it(deepcode):
    deepcode.answers = ["session"]
    reads = [("Read", {"file_path": str(deepcode.write(f"~/lib/{n}", "x"))}) for n in "abc"]
    run = deepcode.run(Say(calls=reads))
    assert len(run.of(Asked)) == 1 and not any(result.is_error for result in run.results)


def test_always_saves_a_short_rule_that_holds_next_time_without_a_trust_dialog(deepcode):
    heredoc = "touch a <<'EOF'\nkey:*\nit's here\nEOF"
    deepcode.answers = ["always"]
    assert len(deepcode.run(bash(heredoc), bash("touch b")).of(Asked)) == 1
    assert saved(deepcode) == ["Bash(touch *)"]
    assert "settings.local" in deepcode.path(".deepcode/.gitignore").read_text()
    run = deepcode.run(bash("touch c"))
    assert not run.of(Asked) and not run.notices and deepcode.path("c").exists()


def test_a_full_disk_loses_neither_the_settings_nor_the_call(deepcode, monkeypatch):
    before = '{"permissions": {"deny": ["Bash(rm *)"]}}'
    deepcode.write(LOCAL, before)
    replace = os.replace

    def full(source, target):
        if str(target).endswith(LOCAL):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    monkeypatch.setattr(os, "replace", full)
    deepcode.answers = ["always"]
    run = deepcode.run(bash("touch a"))
    assert deepcode.path(LOCAL).read_text() == before and deepcode.path("a").exists()
    assert any("No space left" in text for text in run.notices)


def test_eight_processes_each_save_a_rule(deepcode):
    script = """import sys
from deepcode_sdk import App
from deepcode_sdk.trust import add_to_setting
app = App()
add_to_setting(app.session(app.settings()).ctx, "permissions.allow", [sys.argv[1]])"""
    rules = [f"Bash(tool{number} *)" for number in range(8)]
    runs = [
        subprocess.Popen([sys.executable, "-c", script, r], cwd=deepcode.project) for r in rules
    ]
    assert [run.wait() for run in runs] == [0] * 8
    assert sorted(saved(deepcode)) == rules and deepcode.open().settings.trusted


def test_with_nobody_there_both_model_and_user_learn_the_flag(deepcode):
    run = deepcode.cli(
        "-p", "Go.", replies=[bash("npm test"), call("Write", file_path="a", content="")]
    )
    assert run.code == 3 and "--permission-mode acceptEdits" in run.stderr
    for text in run.stderr, run.told[0]:
        assert "--allowedTools 'Bash(npm test *)'" in text


@pytest.fixture
def strong_sandbox(deepcode):
    deepcode.settings()
    ctx = deepcode.open()
    deepcode.call("Bash", command="true")
    if asyncio.run(ctx.get(Sandbox).strength()) != "strong":
        pytest.skip("needs bubblewrap or Seatbelt")


def test_one_yes_ends_the_questions_about_sandboxed_commands(deepcode, strong_sandbox):
    deepcode.answers = ["sandbox", "no"]
    assert len(deepcode.run(bash("touch a"), bash("sh -e /dev/null")).of(Asked)) == 1
    run = deepcode.run(
        bash("mkdir b"), call("Bash", command="mkdir c", dangerouslyDisableSandbox=True)
    )
    assert [result.denied for result in run.results] == [False, True]
    question = run.of(Asked)[0].question
    assert "outside the sandbox" in question.text
    assert [choice.id for choice in question.choices] == ["yes", "exclude", "edit", "no"]


def test_a_command_can_be_left_outside_the_sandbox_for_good(deepcode, strong_sandbox):
    deepcode.answers = ["exclude"]
    escape = call("Bash", command="mkdir ~/a", dangerouslyDisableSandbox=True)
    run = deepcode.run(escape, bash("mkdir ~/b"), flags=["--allowedTools", "Bash(mkdir *)"])
    assert len(run.of(Asked)) == 1 and deepcode.path("~/b").is_dir()
