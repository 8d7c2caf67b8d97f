"""The real program in a pseudo-terminal: approvals, other questions, and what plugins add."""

import threading

import pytest

from deepcode_sdk.testing import KEY, Say, call

from .terminal_driver import BACKSPACE, DOWN, ENTER, ESC, TAB, UP, ctrl, sit

__all__ = ["sit"]

PLUGIN = """
from deepcode_sdk import Choice, Question, SlashCommand, StatusLine, hookimpl
from deepcode_sdk.composer import Candidate, Key, Trigger
from deepcode_sdk.protocol import Draft, Switch

FRUIT = Choice("a", "Apple", "crisp"), Choice("b", "Banana"), Choice("o", "Other", takes_text=True)
ROWS = (Choice(str(n), f"Row {n}", preview=f"about {n}") for n in range(5_000))
QUESTIONS = {
    "one": Question("Which fruit?", FRUIT),
    "many": Question("Which fruits?", FRUIT, multiple=True),
    "long": Question("Which row?", tuple(ROWS)),
    "text": Question("Your name?", draft="Li"),
    "secret": Question("Your word?", secret=True),
}

async def ask(ctx, kind):
    answer = await ctx.ask(QUESTIONS[kind])
    return f"got {answer and (answer.choices, answer.text[::-1])}"

async def elsewhere(ctx, arguments):
    ctx.emit(Switch({"resume": "missing"}, {}))

async def back(ctx, arguments):
    last = [m for m in ctx.log.messages if m.role == "user" and not m.source][-1]
    ctx.log.rebase("rewind", history=ctx.log.messages[: ctx.log.messages.index(last)])
    ctx.emit(Draft(last.text))

async def tickets(ctx, word):
    return [Candidate(f"%{n}", "a ticket") for n in (12, 13, 20) if str(n).startswith(word)]

async def shout(ctx, composer):
    print("a stray print")
    composer.replace(composer.text.upper())

async def branch(ctx):
    return "\\x1b[31mmain\\x1b[0m\\x1b[2J"

async def broken(ctx):
    raise RuntimeError("no status")

@hookimpl
def deepcode_commands():
    return [SlashCommand(run.__name__, "A probe", run) for run in (ask, elsewhere, back)]

@hookimpl
def deepcode_contributions():
    return [Trigger("%", "tickets", tickets), Key("probe:shout", "shout", ("alt+s",), shout)]

@hookimpl
def deepcode_statuslines():
    return [StatusLine("branch", branch), StatusLine("broken", broken)]
"""


@pytest.fixture
def plugin(deepcode, monkeypatch):
    folder = deepcode.write("~/site/probe.py", PLUGIN).parent
    deepcode.write("~/site/probe-1.dist-info/METADATA", "Name: probe\nVersion: 1\n")
    deepcode.write("~/site/probe-1.dist-info/entry_points.txt", "[deepcode]\nprobe = probe\n")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


@pytest.fixture
def edit(deepcode):
    """A model that reads a file and changes it."""
    deepcode.write("app.py", "a = 1\nb = 2\nc = 3\n")
    change = call("Edit", file_path="app.py", old_string="b = 2", new_string="b = 20")
    return [call("Read", file_path="app.py"), change]


@pytest.mark.parametrize("background", ["dark", "light"])
def test_an_edit_shows_its_diff_and_is_approved(deepcode, sit, edit, background):
    user = sit("change b", replies=edit, background=background)
    user.asked("2 + b = 20")
    assert "  2 - b = 2" in user.rows
    assert (user.cell("b = 20").bg < "8") == (background == "dark")
    assert "b = 20" not in deepcode.path("app.py").read_text()
    user.press(ENTER)
    user.answered()
    assert deepcode.path("app.py").read_text() == "a = 1\nb = 20\nc = 3\n"
    assert "✓ Edit app.py ∙ +1 -1" in user.rows
    assert user.text.count("2 + b = 20") == 1


def test_a_refusal_carries_a_note_to_the_model(deepcode, sit, edit):
    user = sit("change b", replies=edit)
    user.asked("2 + b = 20")
    user.press(UP, "use 1 constant", ENTER)
    user.answered()
    assert "b = 20" not in deepcode.path("app.py").read_text()
    assert "use 1 constant" in deepcode.api.log[-1].news
    assert "✗ Edit app.py ∙ not allowed" in user.rows


def test_esc_refuses_and_stops_the_turn(deepcode, sit):
    user = sit("clean", replies=[call("Bash", command="rm -r ../elsewhere")])
    user.asked("rm -r ../elsewhere")
    user.press(ESC)
    user.answered("Stopped.")
    assert len(deepcode.api.log) == 1


def test_a_change_can_be_edited_first(deepcode, sit, edit, monkeypatch):
    editor = deepcode.write("~/edit", 'sed s/20/99/ "$1" >"$1.new" && mv "$1.new" "$1"')
    monkeypatch.setenv("EDITOR", f"sh {editor}")
    user = sit("change b", replies=edit)
    user.asked("2 + b = 20")
    user.press(UP, UP, ENTER)
    user.answered()
    assert deepcode.path("app.py").read_text() == "a = 1\nb = 99\nc = 3\n"


def test_a_diff_taller_than_the_screen_is_printed_whole_and_once(sit):
    content = "".join(f"row-{n}-\n" for n in range(100))
    user = sit("write", replies=[call("Write", file_path="big.txt", content=content)])
    user.asked("row-99-")
    user.press("1")
    user.answered()
    assert [user.text.count(f"row-{n}-") for n in range(100)] == [1] * 100


@pytest.mark.parametrize("typed_before", ["", "any 1"])
def test_a_question_never_takes_keys_meant_for_the_draft(deepcode, sit, typed_before):
    gate = threading.Event()
    write = Say(calls=[("Write", {"file_path": "new.txt", "content": "x"})], before=gate.wait)
    user = sit("write", replies=[write])
    user.press(typed_before)
    gate.set()
    user.see("1. Yes")
    user.press("any 1 day".removeprefix(typed_before) + ENTER)
    user.see("↳ any 1 day")
    user.press("and a draft")
    user.see("and a draft")
    user.asked("1. Yes")
    assert not deepcode.path("new.txt").exists()
    user.press("1")
    user.answered()
    assert deepcode.path("new.txt").exists()
    user.see("❯ any 1 day")
    user.see("and a draft")


def test_each_kind_of_question(sit, plugin):
    user = sit(lines=50)
    for kind, text, keys, answer in [
        ("one", "crisp", ["2"], "(('b',), '')"),
        ("one", "Which fruit?\n", ["3", "1 fig", ENTER], "(('o',), 'gif 1')"),
        ("many", "Which fruits?", [" ", DOWN, DOWN, "fig", ENTER], "(('a', 'o'), 'gif')"),
        ("long", "╎ about 0", ["x", ENTER, BACKSPACE, "row 432", DOWN, ENTER], "(('1432',), '')"),
        ("text", "Your name?", [" Lei", ENTER], "((), 'ieL iL')"),
        ("secret", "Your word?", ["hunter2", ENTER], "((), '2retnuh')"),
        ("one", "crisp", [ESC], "None"),
    ]:
        user.say(f"/ask {kind}")
        user.asked(text)
        user.press(*keys)
        user.see(f"got {answer}")
    assert "? Which fruits? ∙ Apple, Other, fig" in user.text
    assert b"hunter" not in user.raw


def test_plugins_add_triggers_keys_and_status(sit, plugin):
    user = sit(columns=160)
    user.see("∙ main␛[2J")
    assert user.cell("main").fg == "red"
    user.see("part broken failed")
    user.press("修复%1")
    user.see("%13  a ticket")
    assert "%20" not in user.text
    user.press(DOWN, TAB, "now", "\x1bs")
    user.drafted("修复%13 NOW")
    user.see("∙ a stray print")
    user.press(ctrl("c"), "?")
    user.see("alt+s")


def test_a_session_that_cannot_be_opened_leaves_the_user_where_they_were(deepcode, sit, plugin):
    user = sit("remember me")
    user.answered()
    user.say("/elsewhere")
    user.see("✗ ")
    user.say("still here?")
    user.until(lambda: len(deepcode.api.log) == 2)
    assert "remember me" in deepcode.api.log[-1].prompt


def test_a_rewind_shows_where_the_user_is(sit, plugin):
    user = sit("first", replies=[Say("One."), Say("Two.")])
    user.answered("One.")
    user.say("second")
    user.answered("Two.")
    user.say("/back")
    user.drafted("second")
    user.until(lambda: "One." in user.text.partition("Rewound")[2])
    assert "❯ first" in user.text.partition("Rewound")[2]
    assert user.text.count("Two.") == 1


def test_onboarding_takes_a_hidden_key_and_then_the_first_prompt(deepcode, sit, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    user = sit("hello", ready="Esc cancels")
    user.press("1")
    user.see("Paste your API key")
    user.paste(f"{KEY}\n")
    user.see("*" * len(KEY))
    user.press(ENTER)
    user.see("42.00")
    user.asked("deepseek-v4-pro")
    user.press(ENTER)
    user.answered()
    assert "❯ hello" in user.rows
    assert KEY.encode() not in user.raw
    user.say(f"is {KEY} mine?")
    user.say("and this")
    user.see("❯ and this")
    (history,) = deepcode.home.glob(".deepcode/projects/*/history.jsonl")
    assert KEY not in history.read_text()


def test_trust_is_asked_for_before_the_session_opens_and_ctrl_c_leaves(deepcode, sit):
    deepcode.write(".deepcode/settings.json", '{"permissions": {"allow": ["Bash(make *)"]}}')
    user = sit("hello", ready="Bash(make *)")
    user.press(ctrl("c"))
    assert user.exit_code() == 130
    assert not deepcode.api.log
