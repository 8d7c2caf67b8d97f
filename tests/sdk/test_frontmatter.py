"""Frontmatter is read as YAML, and else as it was plainly meant."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_sdk import DeepCodeError
from deepcode_sdk.frontmatter import parse, read

EXAMPLES = (
    'Finds bugs. Examples:\n<example>\nContext: a PR\nuser: "Look"\nassistant: "Yes"\n</example>'
)
seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)


@pytest.mark.parametrize(
    ("head", "fields"),
    [
        ("description: Tidy up: imports first", {"description": "Tidy up: imports first"}),
        ("argument-hint: [src] [dst]", {"argument-hint": "[src] [dst]"}),
        ("argument-hint: [src]", {"argument-hint": "[src]"}),
        ("description: Fixes #12 at once", {"description": "Fixes #12 at once"}),
        ("description: Fixes # a comment", {"description": "Fixes"}),
        ("description: one\ntwo\nmodel: opus", {"description": "one\ntwo", "model": "opus"}),
        ("description: >\none\ntwo", {"description": "one\ntwo"}),
        (f"description: {EXAMPLES}\ncolor: red", {"description": EXAMPLES, "color": "red"}),
        ("description: a: b\nauthor: me", {"description": "a: b", "author": "me"}),
        ('description: "Say "hi" twice"', {"description": 'Say "hi" twice'}),
        ("description: `x` and @y", {"description": "`x` and @y"}),
        (
            "name：整理\ndescription：先排序：再删除",
            {"name": "整理", "description": "先排序：再删除"},
        ),
        ("name:tidy\nmodel:opus", {"name": "tidy", "model": "opus"}),
        ("paths: **/*.{ts,js}", {"paths": "**/*.{ts,js}"}),
        ("paths:\n\t- **/*.ts\n\t- 'a b'", {"paths": ["**/*.ts", "a b"]}),
        ("paths: [*.ts, *.{c,h}]", {"paths": ["*.ts", "*.{c,h}"]}),
        ("effort: off\nday: 2024-01-02", {"effort": "off", "day": "2024-01-02"}),
        ("version: 1.10\nmaxTurns: 3", {"version": "1.10", "maxTurns": 3}),
        (
            "description: a: b\nhooks:\n  Stop:\n    - once: true",
            {"description": "a: b", "hooks": {"Stop": [{"once": True}]}},
        ),
    ],
)
def test_what_people_write(head, fields):
    document = parse(f"---\n{head}\n---\nBody.\n")
    assert (document.fields, document.body) == (fields, "Body.")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff---\r\nname: a\r\n---\r\nBody.\r\n",
        "\n\n--- \nname: a\n---\t\n\nBody.",
        "---\rname: a\r...\rBody.",
        "---\nname: a\n\nBody.",
    ],
)
def test_the_fences(text):
    assert parse(text)[:2] == ({"name": "a"}, "Body.")


@pytest.mark.parametrize(
    "text", ["Just text.", "---\nA rule.\n---\nMore.", "---\n# Title\n---\nMore."]
)
def test_text_without_fields_is_all_body(text):
    assert parse(text)[:2] == ({}, text)


def test_values_are_found_however_they_are_spelt():
    head = "allowed_tools: Read，Bash (git add, x) Grep\nUser-Invocable: no\npaths: a b/*.{c,h}, d"
    document = parse(f"---\n{head}\n---")
    assert document.words("allowed-tools") == ["Read", "Bash (git add, x)", "Grep"]
    assert document.words("paths", spaces=False) == ["a b/*.{c,h}", "d"]
    assert (document.flag("user-invocable", True), document.flag("other", True)) == (False, True)


def test_aliases_and_depth_are_bounded():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    for head in "\n".join(["a0: &a0 x", *lines]), "x: " + "[" * 600, "x: &a [*a]":
        assert parse(f"---\nname: a\n{head}\n---").text("name") == "a"


def test_a_file_that_cannot_be_read_says_why(tmp_path):
    (path := tmp_path / "a.md").write_bytes("---\nname: 整理\n---".encode("gbk"))
    with pytest.raises(DeepCodeError, match="Save it as UTF-8"):
        read(path)
    path.write_text(f"---\nname: {'x' * 100_001}\n---")
    with pytest.raises(DeepCodeError, match=r"a\.md: its frontmatter is over"):
        read(path)


@seeded
@given(
    st.lists(st.sampled_from([*"\n\t :：-#[]{}'\"*&!|>%@\0\x85a1", "name", "paths", "---", "\\U"]))
)
def test_any_text_gives_json_data(pieces):
    fields = parse("---\n" + "".join(pieces) + "\n---\nBody.").fields
    assert json.loads(json.dumps(fields)) == fields


@seeded
@given(
    st.text(), st.lists(st.text("ab:#, *[中", min_size=1) | st.integers(-99, 99) | st.booleans())
)
def test_what_a_yaml_writer_wrote_comes_back(description, items):
    fields = {"description": description, "items": items}
    assert parse(f"---\n{yaml.safe_dump(fields)}---\n").fields == fields
