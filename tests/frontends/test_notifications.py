import asyncio
import json
import os

import pytest

from deepcode_builtin.notifications.notifier import desktop_command
from deepcode_builtin.terminal.alerts import alert
from deepcode_sdk.protocol import Alert, Submit
from deepcode_sdk.testing import Say, call

PUSH = call("PushNotification", message="Built.")


@pytest.fixture
def desktop(deepcode, monkeypatch):
    """Stand-ins for the desktop's programs, which record their last argument."""
    for name in "notify-send", "osascript":
        script = (
            '#!/bin/sh\nfor a; do :; done; [ ! -e ~/broken ] && printf "%s\\n" "$a" >> ~/shown\n'
        )
        deepcode.write(f"~/bin/{name}", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(deepcode.path("~/bin")), prepend=os.pathsep)
    return deepcode.write("~/shown", "").read_text


@pytest.mark.parametrize(
    ("channel", "interactive", "on_desktop", "in_terminal"),
    [
        ("auto", True, False, True),
        ("auto", False, True, False),
        ("system", True, True, False),
        ("terminal_bell", True, False, True),
        ("none", True, False, False),
    ],
)
def test_channels(deepcode, desktop, channel, interactive, on_desktop, in_terminal):
    deepcode.write("~/.claude/settings.json", json.dumps({"preferredNotifChannel": channel}))
    deepcode.answers = [] if interactive else None
    run = deepcode.run(PUSH)
    assert (desktop() == "Built.\n", bool(run.of(Alert))) == (on_desktop, in_terminal)
    assert (run.results[0].text == "Sent.") == (on_desktop or in_terminal)


def test_a_desktop_that_fails_leaves_it_to_the_terminal(deepcode, desktop):
    deepcode.settings(preferredNotifChannel="system")
    deepcode.write("~/broken", "")
    deepcode.answers = []
    assert deepcode.run(PUSH).of(Alert) == [Alert("DeepCode", "Built.")]


@pytest.mark.parametrize(
    ("command", "shown"),
    [("""echo '{"hookSpecificOutput": {"message": "Other."}}'""", "Other.\n"), ("exit 2", "")],
)
def test_a_hook_can_rewrite_or_stop_it(deepcode, desktop, command, shown):
    group = {"matcher": "push_notification", "hooks": [{"type": "command", "command": command}]}
    deepcode.settings(hooks={"Notification": [group]})
    deepcode.run(PUSH)
    assert desktop() == shown


@pytest.mark.parametrize(("seconds", "texts"), [(0, ["Over."]), (600, [])])
def test_the_end_of_a_turn_is_told_only_if_it_was_long(deepcode, seconds, texts):
    deepcode.settings(notifyAfterSeconds=seconds)
    deepcode.answers = []
    deepcode.run(Say("Over."))
    assert [event.text for event in deepcode.events if isinstance(event, Alert)] == texts


async def test_an_open_question_is_told(deepcode):
    deepcode.settings(notifyAfterSeconds=0)
    deepcode.answers, told = [], asyncio.Queue()
    deepcode.replies[:] = [call("Write", file_path="a", content="")]
    async with deepcode.session() as session:
        session.ctx.listen(lambda event: isinstance(event, Alert) and told.put_nowait(event.text))
        session.send(Submit("Go."))
        text = await asyncio.wait_for(told.get(), 60)
    assert text == "DeepCode needs your permission to use Write"


def test_a_flood_is_cut_short_and_codes_are_made_harmless(deepcode):
    deepcode.answers = []
    calls = [("PushNotification", {"message": f"{n}\x1b]0;x\a\n" + "y" * 300}) for n in range(12)]
    alerts = deepcode.run(Say(calls=calls)).of(Alert)
    assert len(alerts) == 10
    assert all(each.text.isprintable() and len(each.text) == 200 for each in alerts)


def test_text_stays_text():
    sent = Alert("-t", '" & <b>x</b> \\n')
    assert desktop_command(sent, "darwin")[-3:] == ["--", "-t", sent.text]
    assert desktop_command(sent, "linux")[-3:] == ["--", "-t", '" &amp; &lt;b&gt;x&lt;/b&gt; \\\\n']


def test_the_terminal_rings_and_shows_a_banner_where_it_can(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TERM_PROGRAM", "Apple_Terminal")
    assert alert("Hi", "auto") == "\a"
    monkeypatch.setenv("TERM_PROGRAM", "iTerm.app")
    assert alert("Hi", "auto") == "\x1b]9;DeepCode: Hi\x1b\\\a"
    assert alert("Hi", "terminal_bell") == "\a"
