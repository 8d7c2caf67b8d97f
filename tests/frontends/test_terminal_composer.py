"""The real program in a pseudo-terminal: typing, pasting, completing and rebinding keys."""

import json

import pytest
from PIL import Image

from deepcode_sdk.testing import Say

from .terminal_driver import BACKSPACE, DOWN, ENTER, ESC, IDLE, LEFT, TAB, UP, ctrl, sit

__all__ = ["sit"]


def said(deepcode):
    """The user's last message, as the model got it."""
    return deepcode.api.log[-1].body["messages"][-1]["content"]


def test_the_real_cursor_stays_at_the_caret_while_the_agent_works(sit):
    user = sit("think", replies=[Say("word " * 9_000, pace=0.02)])
    user.see("Writing")
    user.press("改一下ab", LEFT, LEFT)
    user.until(lambda: user.caret == ("❯ 改一下ab", 8))
    for _ in range(10):
        user.read(1)
        assert user.caret == ("❯ 改一下ab", 8)
    assert not user.screen.cursor.hidden


def test_wide_characters_wrap_by_cell_and_are_erased_by_grapheme(deepcode, sit):
    user = sit(columns=31, ready="default")
    user.press("汉" * 40)
    user.until(lambda: user.caret == ("  " + "汉" * 12, 26))
    assert "❯ " + "汉" * 14 in user.rows
    user.press("👩‍🔬", "→", "e\u0301", *[BACKSPACE] * 4)
    user.until(lambda: user.caret == ("  " + "汉" * 11, 24))
    user.press(UP)
    user.until(lambda: user.caret == ("  " + "汉" * 14, 24))
    user.press(DOWN)
    user.until(lambda: user.caret == ("  " + "汉" * 11, 24))
    user.set_size(50, 30)
    user.until(lambda: user.caret == ("  " + "汉" * 16, 34))
    user.until(lambda: user.text.count("汉") == 39)
    user.press(ENTER)
    user.answered()
    assert said(deepcode) == "汉" * 39


def test_each_way_to_a_new_line_works(deepcode, sit):
    user = sit()
    user.press("a", ctrl("j"), "b\\", ENTER, "c", "\x1b\r", "d", "\x1b[13;2u", "e")
    user.press("\x1b[27;2;13~", "f", "\x1b[99;9z", UP, "!", ENTER)
    user.answered()
    assert said(deepcode) == "a\nb\nc\nd\ne!\nf"


@pytest.mark.parametrize("marked", [True, False])
def test_a_paste_is_one_edit_and_never_submits(deepcode, sit, marked):
    user = sit()
    paste = user.paste if marked else user.press
    paste("one\r\ntwo\r\n/clear")
    user.drafted("/clear")
    assert "❯ one" in user.rows
    user.press(ctrl("c"))
    user.see(IDLE)
    paste("".join(f"row {n:05} of a long log\r" for n in range(22_000)))
    user.see("[Paste #1, ")
    if marked:
        user.drafted("[Paste #1, 22,000 lines]")
        user.press(TAB)
        user.see("row 21999 of a long log")
    user.press("typed after it")
    user.see("typed after it")
    assert not deepcode.api.log


def test_a_chip_is_sent_as_its_text_and_erased_as_one(deepcode, sit):
    user, text = sit(), "\n".join(f"\tline {n} 中" for n in range(40))
    user.paste("x" * 2_000)
    user.drafted("[Paste #1, 2,000 characters]")
    user.press(BACKSPACE, "read ")
    user.paste(text)
    user.drafted("read [Paste #2, 40 lines]")
    user.press(ENTER)
    user.answered()
    assert said(deepcode) == f"read {text}"
    assert "line 39" not in user.text


def test_pictures_come_by_drop_and_from_the_clipboard(deepcode, sit, monkeypatch):
    Image.new("RGB", (64, 64), "red").save(picture := deepcode.path("my shot.png"))
    deepcode.write("~/bin/wl-paste", f"#!/bin/sh\ncat '{picture}'\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(deepcode.path("~/bin")), prepend=":")
    user = sit(columns=200)
    user.paste(str(deepcode.write("broken.png", "no picture")))
    user.see("is not a PNG")
    user.paste(str(picture).replace(" ", "\\ ") + " ")
    user.drafted("[Image #1]")
    user.press(ctrl("v"))
    user.drafted("[Image #1] [Image #2]")
    user.say("compare")
    user.answered()
    assert deepcode.api.log[-1].news.count("[image]") == 2


def test_history_outlives_the_run_and_can_be_searched(sit):
    user = sit()
    for text in "fix the parser", "/help", "write the docs":
        user.say(text)
    user.answered()
    user = sit()
    user.press("half", UP)
    user.drafted("write the docs")
    user.press(UP, UP)
    user.drafted("fix the parser")
    user.press(DOWN, DOWN, DOWN)
    user.drafted("half")
    user.press(ESC * 2)
    user.see(IDLE)
    user.press(ctrl("r"), "PARS fix")
    user.see("❯ fix the parser")
    user.press(ENTER)
    user.drafted("fix the parser")


def test_the_palette_leads_with_everyday_commands_and_runs_one(sit, monkeypatch):
    monkeypatch.setenv("TERM_PROGRAM", "ghostty")
    user = sit()
    user.press("/")
    user.see("/clear")
    assert "/terminal-setup" not in user.text
    user.say("termi")
    user.see("keybind = shift+enter")
    user.say("/help")
    user.see("Leave DeepCode")


def test_a_file_is_completed_and_attached_and_a_command_is_run(deepcode, sit):
    deepcode.write("src/calc.py", "TOTAL = 41 + 1\n")
    user = sit()
    user.press("explain @clpy")
    user.see("❯ @src/calc.py")
    user.press(ENTER)
    user.drafted("explain @src/calc.py")
    user.press(ENTER)
    user.answered()
    assert "TOTAL = 41 + 1" in deepcode.api.log[-1].news
    user.say("!seq 101 110")
    user.see("  101\n")
    assert len(deepcode.api.log) == 1


def test_the_draft_goes_to_the_editor_and_back(deepcode, sit, monkeypatch):
    editor = deepcode.write("~/edit", '#!/bin/sh\ngrep -q fail "$1" && exit 3\necho " more" >>"$1"')
    monkeypatch.setenv("EDITOR", f"sh {editor}")
    user = sit(columns=200)
    user.press("draft", ctrl("g"))
    user.drafted("draft more")
    user.press(" fail", ctrl("x"), ctrl("e"))
    user.see("ended with code 3")
    user.drafted("draft more fail")


def test_vim_has_normal_insert_and_visual_modes(deepcode, sit):
    user = sit()
    user.say("/vim")
    user.see("INSERT ∙")
    user.press("one two three", ESC)
    user.see("NORMAL ∙")
    user.press("0", "d", "w")
    user.drafted("two three")
    user.press("v", "l", "l")
    user.see("VISUAL ∙")
    user.until(lambda: user.cell("two").reverse)
    user.press("c", "2", ESC, "A", "!", ESC, "x", ENTER)
    user.answered()
    assert said(deepcode) == "2 three"
    user.see("INSERT ∙")
    assert json.loads(deepcode.path("~/.deepcode/settings.json").read_text())["tui"]["vim"]


def test_keybindings_are_read_from_claude_code_and_then_our_own(deepcode, sit):
    theirs = {"ctrl+e": "command:help", "ctrl+b": "chat:fastMode", "cmd+k": "chat:submit"}
    deepcode.write("~/.claude/keybindings.json", json.dumps({"bindings": [{"bindings": theirs}]}))
    deepcode.write(
        "~/.deepcode/keybindings.json",
        """\ufeff{"bindings": [{"context": "Chat", "bindings": {  // as in a mail program
            "Enter": "chat:newline", "ctrl+k Ctrl+S": "chat:submit", "ctrl+r": null,
            "ctrl+q": "chat:nonsense", "hyper+x": "chat:submit",}},
            {"context": "Chta", "bindings": {"ctrl+e": null}}]}""",
    )
    user = sit(columns=200)
    user.see("there is no action chat:nonsense")
    user.see("a terminal has no key hyper+x")
    user.see("the context Chta was skipped")
    assert ".claude" not in user.text
    user.press(ctrl("r"), "a", ENTER, "b", ctrl("k"), ctrl("s"))
    user.answered()
    assert said(deepcode) == "a\nb"
    user.press(ctrl("e"))
    user.see("Leave DeepCode")


def test_the_keys_and_the_commands_are_listed_whole_at_80_columns(sit):
    user = sit()
    user.press("?")
    user.see("stop; twice: clear or")
    assert "…" not in user.text.partition(IDLE)[2]
    user.press("?")
    user.say("/help")
    user.see("/terminal-setup")
    assert "Start a new conversation; this one stays saved" in user.text
    assert "logout" in user.text.partition("/mcp")[2].partition("/")[0]
