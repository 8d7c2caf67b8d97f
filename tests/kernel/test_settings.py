import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_kernel.documents import parse
from deepcode_sdk import App, DeepCodeError, Option, Setting

data = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('a"\\/*,]}，\n', max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("k/"), inner, max_size=3),
    max_leaves=8,
)
FILLERS = ["", " ", "\r\n", "/* , ] */", "// it's \"x\n", "\u3000"]


@pytest.fixture
def read(deepcode):
    def deepcode_settings():
        return [
            Setting("colour", str, "none", "", ("COLOUR",), claude=True),
            Setting("own.size", int, 0, ""),
            Setting("own.stops", list, [], "", accumulate=True, claude=True, untrusted=True),
        ]

    def deepcode_cli():
        return [Option(("--colour",), "", setting="colour")]

    deepcode.add(deepcode_settings, deepcode_cli)

    def read(*flags, trusted=True):
        settings = App(deepcode.plugins).parse(["--workspace", str(deepcode.project), *flags])
        return settings.reread(trusted)

    return read


def test_each_layer_overrides_the_one_before_and_lists_accumulate(deepcode, read, monkeypatch):
    names = [
        f"{folder}{name}".replace("settings", stem)
        for folder, stem in (("~/", "settings"), ("", "settings"), ("", "settings.local"))
        for name in (".claude/settings.json", ".deepcode/settings.json", ".deepcode/settings.toml")
    ]
    for name in names:
        text = json.dumps({"colour": name, "own": {"stops": [name]}})
        toml = f'colour = "{name}"\n[own]\nstops = ["{name}"]'
        deepcode.write(name, toml if name.endswith("toml") else text)
        assert read()["colour"] == name
    assert read()["own.stops"] == names
    given = ("--settings", '{"colour": "given"}')
    assert read(*given)["colour"] == "given"
    monkeypatch.setenv("COLOUR", "variable")
    assert read(*given)["colour"] == "variable"
    assert read(*given, "--colour", "flag")["colour"] == "flag"


def test_an_untrusted_project_can_only_tighten(deepcode, read):
    deepcode.write(".deepcode/settings.json", '{"colour": "red", "own": {"stops": ["x"]}}')
    settings = read(trusted=False)
    assert (settings["colour"], settings["own.stops"]) == ("none", ["x"])
    assert [key for key, _ in settings.withheld()] == ["colour"]


def test_claude_codes_files_give_only_shared_settings_and_can_be_turned_off(deepcode, read):
    deepcode.write("~/.claude/settings.json", '{"colour": "red", "own": {"size": 3}, "model": "x"}')
    assert (read()["colour"], read()["own.size"]) == ("red", 0) and read()["model"] != "x"
    deepcode.settings(compat={"claude": False})
    assert read()["colour"] == "none"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_as_people_save_them(deepcode, read, codec):
    text = '// mine\r\n{"colour": "红", /* cheap */ "own.size": 2,}'
    deepcode.write("~/.deepcode/settings.json", text.encode(codec))
    assert (read()["colour"], read()["own.size"]) == ("红", 2)


@pytest.mark.parametrize(
    ("name", "text", "where", "cause"),
    [
        ("settings.json", '{\n  "colour": "a"，\n}', "2:16", "ASCII punctuation"),
        ("settings.json", '{\n "own": {"size": "big"}}', "2:10", "own.size must be a whole number"),
        ("settings.json", '{"own.size": -1}', "1:2", "own.size must be at least 0"),
        ("settings.toml", "guardTimeoutSeconds = nan", "1:1", "must be at least 0"),
        ("settings.json", '{"own": []}', "1:2", "own must be an object"),
        ("settings.json", "[]", "1:1", "one object"),
        ("settings.json", '{"colour": "红"}'.encode("gbk"), "1:13", "not UTF-8"),
        ("settings.toml", "colour =\u00a01", "1:9", "found '\\xa0'"),
        ("settings.json", '{"own.size": "3"}', "1:2", "without quotes"),
        ("settings.toml", "\ncolour = red", "2:10", "Invalid value"),
    ],
)
def test_a_broken_file_is_named_with_line_and_column(deepcode, read, name, text, where, cause):
    path = deepcode.write(f"~/.deepcode/{name}", text)
    with pytest.raises(DeepCodeError) as caught:
        read()
    assert str(caught.value).startswith(f"{path}:{where}: ") and cause in str(caught.value)


def test_a_block_pasted_twice_loses_no_rule():
    assert parse('{"p": {"deny": ["a"]}, "p": {"deny": ["b"]}}', "x") == {"p": {"deny": ["a", "b"]}}


@given(data, st.randoms(use_true_random=False))
def test_comments_and_trailing_commas_never_change_the_data(value, random):
    def spell(item):
        def gap():
            return random.choice(FILLERS)

        if not isinstance(item, dict | list):
            return gap() + json.dumps(item, ensure_ascii=False) + gap()
        is_list = isinstance(item, list)
        parts = [spell(key) if is_list else f"{spell(key)}:{spell(item[key])}" for key in item]
        body = ",".join(parts) + (random.choice(["", ","]) if parts else "") + gap()
        return f"[{body}]" if is_list else f"{{{body}}}"

    assert parse(spell({"key": value}), "x") == {"key": value}


@given(st.text('{}[]",:/*\\a1 \n=', max_size=20), st.sampled_from(["x.json", "x.toml"]))
def test_any_text_parses_or_gives_a_position(text, name):
    try:
        assert isinstance(parse(text, name), dict)
    except DeepCodeError as error:
        _, line, column, _ = str(error).split(":", 3)
        assert int(line) >= 1 and int(column) >= 1
