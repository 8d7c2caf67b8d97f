from pathlib import Path

import pytest

from deepcode_sdk import Display, i18n
from deepcode_sdk.text import gist, plain_text, printable, short_path


def test_control_codes_become_symbols():
    assert printable("a\x1b[2J\tb\r\nc\rd\x9b\u202e中") == "a␛[2J\tb\nc␍d��中"


@pytest.mark.parametrize(
    ("path", "short"),
    [
        ("/home/me/app/a.py", "a.py"),
        ("/home/me/app", "."),
        ("/home/me/app2/a.py", "~/app2/a.py"),
        ("/home/me", "~"),
        ("/home/mei/a.py", "/home/mei/a.py"),
        ("--model", "--model"),
    ],
)
def test_a_short_path_drops_only_whole_folders(monkeypatch, path, short):
    monkeypatch.setenv("HOME", "/home/me")
    assert short_path(path, Path("/home/me/app")) == short


def test_a_gist_says_when_there_is_more():
    assert gist(" a\n b ", 5) == "a b" and gist("one two three", 9) == "one two…"
    assert gist(f"start{' ' * 100}end", 10) == "start end"


def test_columns_line_up_with_chinese():
    table = Display("table", title="T", rows=(("名称", "n"), ("a", "1")))
    assert plain_text(table) == "T\n名称  n\na     1"


@pytest.mark.parametrize(
    ("setting", "locale", "expected"),
    [
        ("", "zh_CN.UTF-8", "zh_CN"),
        ("", "C.UTF-8", "en"),
        ("", "de_DE.UTF-8", "de_DE"),
        ("Chinese", "en_US.UTF-8", "zh_CN"),
        ("简体中文", "", "zh_CN"),
        ("english", "zh_CN.UTF-8", "en"),
    ],
)
def test_the_setting_beats_the_locale(deepcode, monkeypatch, setting, locale, expected):
    monkeypatch.setenv("LANG", locale)
    deepcode.settings(language=setting)
    deepcode.open()
    assert i18n.language() == expected


def test_a_plugins_catalogue_is_used_and_the_model_is_told(deepcode):
    deepcode.settings(language="中文")
    assert deepcode.run(prompt="/todos").events[-2].display.text == "没有待办事项。"
    assert "Answer in this language: 中文" in deepcode.run().exchanges[0].prompt
