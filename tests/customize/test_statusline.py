"""The user's status line command."""

import json

import pytest

from deepcode_sdk import StatusLine
from deepcode_sdk.components import Bundle
from deepcode_sdk.protocol import Notice
from deepcode_sdk.testing import call
from deepcode_sdk.trust import inventory


async def drawn(session):
    return await session.ctx.registry.all(StatusLine)["command"].render(session.ctx)


async def test_the_command_reads_the_session(deepcode):
    deepcode.write("~/.claude/settings.json", '{"statusLine": {"type":"command","command":"cat"}}')
    deepcode.settings(statusLineDebounceMs=0)
    edit = call("Edit", file_path="a", old_string="1", new_string="3")
    deepcode.replies[:] = [call("Write", file_path="a", content="1\n2\n"), edit]
    async with deepcode.session("--permission-mode", "acceptEdits") as session:
        assert json.loads(await drawn(session))["context_window"]["current_usage"] is None
        await session.run("Go.")
        facts = json.loads(await drawn(session))
    cost, window = facts["cost"], facts["context_window"]
    assert (facts["model"]["display_name"], facts["mode"]) == ("deepseek-flash", "acceptEdits")
    assert facts["workspace"]["project_dir"] == str(deepcode.project)
    assert (cost["total_lines_added"], cost["total_lines_removed"]) == (3, 1)
    assert cost["total_cost_usd"] > 0
    assert window["total_input_tokens"] == sum(each.prompt_tokens for each in deepcode.api.log)
    assert window["current_usage"]["cache_read_input_tokens"] == deepcode.api.log[-1].hit_tokens


async def test_colours_padding_and_the_debounce(deepcode, monkeypatch):
    monkeypatch.setenv("DEEPCODE_STATUS_LINE_DEBOUNCE_MS", "600000")
    command = r"echo >> ~/runs; printf '\033[32mmain\033[0m\ntwo\n'"
    deepcode.settings(statusLine={"command": command, "padding": 1})
    async with deepcode.session() as session:
        assert await drawn(session) == await drawn(session) == " \x1b[32mmain\x1b[0m\n two"
    assert deepcode.path("~/runs").read_text() == "\n"


@pytest.mark.parametrize(
    ("values", "warning"),
    [
        ({}, None),
        ({"statusLine": "echo hi", "disableAllHooks": True}, None),
        ({"statusLine": "nowhere"}, "not found"),
        ({"statusLine": {"command": ["a"]}}, "must be written as"),
    ],
)
async def test_no_line(deepcode, values, warning):
    deepcode.settings(**values)
    async with deepcode.session() as session:
        assert await drawn(session) == ""
    notices = [event.text for event in deepcode.events if isinstance(event, Notice)]
    assert [warning in text for text in notices] == [True] * bool(warning)


async def test_a_bundle_adds_its_line(deepcode):
    script = deepcode.write("~/my kit/scripts/db.sh", "#!/bin/sh\necho db up")
    script.chmod(0o755)
    parts = {"statusLines": [{"name": "db", "command": "scripts/db.sh"}]}

    def deepcode_contributions():
        return [Bundle("kit", script.parents[1], deepcode.home, parts)]

    deepcode.add(deepcode_contributions)
    deepcode.settings(statusLine="echo mine")
    async with deepcode.session() as session:
        assert await drawn(session) == "mine\ndb up"


async def test_a_projects_command_and_its_script_wait_for_trust(deepcode):
    deepcode.write(".claude/settings.json", '{"statusLine": {"command": "sh line.sh"}}')
    deepcode.write("line.sh", "echo hi")
    async with deepcode.session() as session:
        assert await drawn(session) == ""
        assert "line.sh" in [i.source for i in inventory(session.ctx.app, session.ctx.settings)]
    async with deepcode.session("--trust") as session:
        assert await drawn(session) == "hi"
