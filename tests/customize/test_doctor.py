"""`deepcode doctor`, `/doctor`, `/status`, `/bug` and `/privacy-settings`."""

import asyncio
import json

import pytest

from deepcode_builtin.doctor import report
from deepcode_sdk.doctor import Check, Finding
from deepcode_sdk.protocol import Shown
from deepcode_sdk.redaction import redacted
from deepcode_sdk.testing import KEY, Say
from deepcode_sdk.text import plain_text


def shown(deepcode, command):
    (event,) = deepcode.run(prompt=command).of(Shown)
    return plain_text(event.display)


def test_it_reports_as_json_and_leaves_nothing_behind(deepcode):
    process = deepcode.cli("doctor", "--json")
    data = json.loads(process.stdout)
    assert {"versions", "settings", "plugins", "programs", "terminal"} <= set(data["checks"])
    assert "42.00 CNY" in data["checks"]["account"]["findings"][0]["text"]
    assert process.code == (not data["ok"]) and KEY not in process.stdout
    assert not deepcode.path("~/.deepcode/projects").exists() and not process.exchanges


def test_it_explains_a_missing_key_and_missing_programs(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    monkeypatch.setenv("PATH", str(deepcode.home))
    process = deepcode.cli("doctor")
    assert process.code == 1
    assert "deepcode setup" in process.stdout and "git is not on the PATH" in process.stdout


def test_it_explains_every_broken_file(deepcode):
    deepcode.write("~/.deepcode/settings.json", '{"model": "pro"，}')
    deepcode.write("~/.deepcode/settings.toml", 'maxTurns = "many"')
    deepcode.write(".deepcode/settings.json", "[")
    process = deepcode.cli("doctor")
    assert process.code == 1 and "42.00" not in process.stdout
    for part in "settings.json:1:16", "settings.toml:1:1: maxTurns", "deepcode config edit":
        assert part in process.stdout
    assert "Errors: 3." in process.stdout


def test_unknown_keys_get_their_near_misses(deepcode):
    deepcode.settings(modle="x", permissions={"denny": []}, defaultMode="plan", env={"ANY": "1"})
    deepcode.write("~/.claude/settings.json", '{"model": "opus"}')
    text = shown(deepcode, "/doctor")
    for name in "model", "permissions.deny", "permissions.defaultMode":
        assert f"Did you mean {name}?" in text
    assert "ANY" not in text and "[ok] Read, apart from: model (~/.claude/settings.json)" in text


def test_a_check_that_hangs_or_fails_costs_only_its_own_line(deepcode, monkeypatch):
    async def hang(ctx):
        await asyncio.Event().wait()

    async def fail(ctx):
        raise KeyError("oops")

    async def leak(ctx):
        return [Finding("warning", f"uses {KEY}", "mend it")]

    def deepcode_contributions():
        return [Check(run.__name__, run.__name__, run) for run in (hang, fail, leak)]

    monkeypatch.setattr(report, "CHECK_SECONDS", 0.2)
    deepcode.add(deepcode_contributions)
    text = shown(deepcode, "/doctor")
    assert "hang\n  [x]  The check did not finish" in text and "KeyError('oops')" in text
    assert "mend it" in text and KEY not in text


def test_status_names_the_source_of_the_key(deepcode):
    text = shown(deepcode, "/status")
    assert "from DEEPSEEK_API_KEY" in text and "deepseek-flash" in text and KEY not in text
    assert not deepcode.api.log


def test_privacy_names_the_service_in_use(deepcode):
    provider = {"name": "mine", "baseURL": f"{deepcode.api.url}/relay", "models": ["m"]}
    deepcode.settings(providers=[provider], model="mine")
    text = shown(deepcode, "/privacy-settings")
    assert provider["baseURL"] in text and "`offline` (now `true`)" in text
    for subject in "checkpoints.enabled", "search index", "notes", "revocations", "Scheduled jobs":
        assert subject in text


async def test_a_bug_report_holds_no_secret_and_no_conversation(deepcode):
    deepcode.settings(env={"PLAIN": "hunter2"}, maxTurns=9)
    deepcode.replies[:] = [Say("private answer"), Say("Broken request", status=400)]
    async with deepcode.session() as session:
        for text in "private question", "Again.", f"/bug it broke with {KEY}":
            await session.run(text)
    (path,) = deepcode.path("~/.deepcode/bug-reports").iterdir()
    text = path.read_text()
    assert all(part in text for part in ("it broke", "Broken request", "maxTurns = 9"))
    assert not any(
        part in text for part in (KEY, "hunter2", "private", "42.00", str(deepcode.home))
    )
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("https://me:p@ss@host/v1?api_key=abc&x=1", "https://****@host/v1?api_key=****&x=1"),
        ("TOKEN='abc' run --password abc", "TOKEN='****' run --password ****"),
        (["--api-key", "abc", "--port", "1"], ["--api-key", "****", "--port", "1"]),
        ({"Authorization": "abc", "maxTokens": 5}, {"Authorization": "****", "maxTokens": 5}),
        ("the key works; task-management-list", "the key works; task-management-list"),
    ],
)
def test_redaction(value, expected):
    assert redacted(value) == expected
