"""A folder's own settings and programs wait for the user's word."""

import json

import pytest

from deepcode_sdk import DeepCodeError, hookimpl
from deepcode_sdk.permissions import MODE
from deepcode_sdk.protocol import Asked
from deepcode_sdk.testing import call
from deepcode_sdk.trust import Item, ProjectFiles, add_to_setting

WRITE = call("Write", file_path="a", content="x")


def allow(deepcode, *rules):
    deepcode.write(".claude/settings.json", json.dumps({"permissions": {"allow": rules}}))


def test_a_folder_with_nothing_to_run_asks_nothing(deepcode):
    deepcode.write(".claude/settings.json", '{"permissions": {"deny": ["Bash"], "allow": []}}')
    deepcode.answers = []
    run = deepcode.run()
    assert not run.of(Asked) and not run.notices


def test_trust_is_kept_until_something_is_added(deepcode):
    allow(deepcode, "Write", "Bash(ls)")
    deepcode.answers = ["trust", "trust"]
    question = deepcode.run(WRITE).of(Asked)[0].question
    assert [choice.id for choice in question.choices] == ["trust", "plan", "cancel"]
    assert (".claude/settings.json", "permissions.allow", "Write") in question.display.rows
    assert deepcode.path("a").exists()
    allow(deepcode, "Write")
    assert not deepcode.run().of(Asked)
    allow(deepcode, "Write", "Bash(\x1b[2K)")
    rows = deepcode.run().of(Asked)[0].question.display.rows
    assert [row[2] for row in rows[1:]] == ["Bash(\\x1b[2K)"]


def test_the_other_two_answers(deepcode):
    allow(deepcode, "Write")
    deepcode.answers = ["plan", "cancel"]
    settings = deepcode.open().settings
    assert settings[MODE] == "plan" and not settings.trusted
    with pytest.raises(DeepCodeError, match="not trusted"):
        deepcode.run()


def test_a_plugin_s_files_count_with_their_content(deepcode):
    script = deepcode.write("hook.sh", "echo 1")

    class Scripts:
        @hookimpl
        def deepcode_contributions(self):
            return [
                ProjectFiles("scripts", lambda _: [Item("hook.sh", "hook", "", script.read_text())])
            ]

    deepcode.plugins["scripts"], deepcode.answers = Scripts(), ["trust", "trust"]
    assert deepcode.run().of(Asked) and not deepcode.run().of(Asked)
    script.write_text("echo 2")
    assert deepcode.run().of(Asked)


def test_the_user_s_own_rule_vouches_for_nothing_else(deepcode):
    ctx = deepcode.open()
    allow(deepcode, "Write")
    add_to_setting(ctx, "permissions.allow", ["Bash(make *)"])
    assert list(ctx.settings["permissions.allow"]) == ["Bash(make *)"]
    assert deepcode.run(WRITE).results[0].denied


def test_headless_runs_say_what_they_skipped(deepcode):
    allow(deepcode, "Write")
    run = deepcode.cli("-p", "Go.", replies=[WRITE])
    assert "permissions.allow (.claude/settings.json)" in run.stderr and "--trust" in run.stderr
    assert not deepcode.run(WRITE, flags=["--trust"]).results[0].is_error
    assert not deepcode.open().settings.trusted


def test_the_commands(deepcode):
    allow(deepcode, "Write")
    assert deepcode.cli("trust", "--show").code == 1
    assert "Write" in deepcode.cli("hooks", "trust").stdout
    assert deepcode.open().settings.trusted
    deepcode.cli("trust", "--revoke")
    assert not deepcode.open().settings.trusted
    deepcode.answers = ["plan", "trust"]
    assert "Trusted" in deepcode.run(prompt="/trust").events[-2].display.text


@pytest.mark.parametrize("text", ["{", "[1]", '{"version": 2, "folders": {}}'])
def test_a_damaged_record_trusts_nothing(deepcode, text):
    allow(deepcode, "Write")
    deepcode.write("~/.deepcode/trusted-dirs.json", text)
    with pytest.raises(DeepCodeError, match="Delete it"):
        deepcode.run()
