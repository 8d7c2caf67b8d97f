"""The first run, `/login`, `/logout` and `deepcode setup`."""

import json
import socket
import sys

import pexpect
import pytest

from deepcode_sdk.credentials import tidy_key
from deepcode_sdk.protocol import Asked, Shown
from deepcode_sdk.testing import KEY


@pytest.fixture(autouse=True)
def no_key(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")


def text(words):
    return [], words


def test_the_first_run_goes_from_no_key_to_an_answer(deepcode):
    deepcode.answers = [
        "deepseek",
        text("我的 key"),
        text("sk-wrong"),
        text(KEY),
        "deepseek-v4-pro",
    ]
    run = deepcode.run()
    questions = [event.question for event in run.of(Asked)]
    assert "deepcode demo" in questions[0].choices[-1].description
    assert all(q.secret and "platform.deepseek.com" in q.text for q in questions[1:2])
    assert "no key" in questions[2].text and "refused" in questions[3].text
    assert "The key works. Balance: 42.00 CNY" in run.notices
    assert run.ended.outcome == "done" and KEY not in repr(run.events)
    again = deepcode.run()
    assert not again.of(Asked) and again.exchanges[0].body["model"] == "deepseek-v4-pro"
    holders = [
        p for p in deepcode.home.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()
    ]
    assert [path.stat().st_mode & 0o777 for path in holders] == [0o600]


@pytest.mark.parametrize("answers", [["later"], ["deepseek", text("")], ["other", text("")]])
def test_the_session_opens_without_a_key(deepcode, answers):
    deepcode.answers = answers
    run = deepcode.run(prompt="/status")
    assert run.of(Shown) and "There is no key yet. Add one with /login." in run.notices
    assert not deepcode.path("~/.deepcode/credentials.json").exists()


def test_a_key_that_cannot_be_checked_can_be_saved(deepcode, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DEEPSEEK_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        deepcode.answers = ["deepseek", text(KEY), "keep", text("")]
        assert "could not be checked" in deepcode.run(prompt="/status").of(Asked)[2].question.text
    monkeypatch.setenv("DEEPSEEK_BASE_URL", deepcode.api.url)
    assert deepcode.run().ended.outcome == "done"


def test_another_provider(deepcode):
    url = f"{deepcode.api.url}/v1"
    address = [text("localhost:1"), text(f"{url}/chat/completions/")]
    deepcode.answers = ["other", *address, text("deepseek-flash"), "yes", text(KEY)]
    assert deepcode.run().ended.outcome == "done"
    (entry,) = json.loads(deepcode.path("~/.deepcode/settings.json").read_text())["providers"]
    assert (entry["baseURL"], entry["models"]) == (url, ["deepseek-flash"])
    again = deepcode.run()
    assert again.ended.outcome == "done" and not again.of(Asked)
    assert "is deleted" in deepcode.run(prompt="/logout").of(Shown)[0].display.text


def test_login_and_logout_say_when_a_variable_comes_first(deepcode, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "sk-from-the-shell")
    deepcode.answers = ["deepseek", text(KEY), "deepseek-flash"]
    notices = "\n".join(deepcode.run(prompt="/login").notices)
    assert "from DEEPSEEK_API_KEY, comes first" in notices and "sk-" not in notices
    said = deepcode.run(prompt="/logout").of(Shown)[0].display.text
    assert "is deleted" in said and "DEEPSEEK_API_KEY is still in use" in said


async def test_logout_takes_effect_at_once(deepcode):
    deepcode.answers = ["deepseek", text(KEY), "deepseek-flash"]
    async with deepcode.session() as session:
        outcomes = [(await session.run(line)).outcome for line in ("Hi.", "/logout", "Hi.")]
    assert outcomes == ["done", "done", "bad_key"]


@pytest.mark.parametrize(
    "pasted", ["\ufeffsk-a1\r\n", 'export DEEPSEEK_API_KEY="sk-a1"', "“sk-a1”"]
)
def test_what_comes_with_a_pasted_key_is_dropped(pasted):
    assert tidy_key(pasted) == "sk-a1"


def test_setup_takes_the_key_on_stdin(deepcode):
    assert "No key came on stdin" in deepcode.cli("setup").stderr
    assert deepcode.cli("setup", stdin=b"sk-wrong\n").code == 5
    assert deepcode.run().ended.outcome == "bad_key"
    process = deepcode.cli("setup", stdin=f"{KEY}\n".encode())
    assert process.code == 0 and "42.00 CNY" in process.stdout and KEY not in process.stdout
    assert deepcode.run().ended.outcome == "done"


def test_setup_in_a_terminal_hides_the_key(deepcode):
    arguments = ["-m", "deepcode", "setup"]
    child = pexpect.spawn(sys.executable, arguments, cwd=deepcode.project, timeout=60)
    with child:
        for awaited, line in (r"\[1\]", ""), (r"api_keys\s+>", KEY), (r"\[1\]", "2"):
            child.expect(awaited)
            assert KEY.encode() not in child.before
            child.sendline(line)
        child.expect("The model is deepseek-v4-pro")
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0
