"""The desktop app's Python parts, and what can be checked of its scripts without a browser."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin import desktop
from deepcode_builtin.desktop import highlight, markdown, uploads

STATIC = Path(desktop.__file__).with_name("static")
SCRIPTS = {path: path.read_text("utf-8") for path in STATIC.rglob("*.js")}
TAGS = {
    *("p", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "hr", "br"),
    *("table", "thead", "tbody", "tr", "th", "td", "strong", "em", "s", "code", "a"),
    *("fence", "task", "file"),
}
PIECES = [
    *("\n", "\n\n", " ", "    ", "# ", "- ", "1. ", "2", "> ", "```", "```py\n", "`", "**", "*"),
    *("| a | b |\n", "|-|:-:|\n", "---", "===", "[x] ", "[a](", "![a](", ")", "~~", "字：", "word"),
    *("https://example.org/", "javascript:go()", "data:text/html,", "<img src=x>", "<", ">", "\\"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


def blocks(text):
    return markdown.document(text)["blocks"]


def elements(nodes):
    for node in nodes:
        if not isinstance(node, str):
            yield node
            yield from elements(node[2:])


@given(texts)
def test_markdown_gives_only_harmless_elements(text):
    for tag, attributes, *_children in elements(blocks(text)):
        assert tag in TAGS
        assert set(attributes) <= {"class", "start", "href", "path", "language", "lines", "done"}
        assert attributes.get("href", "http").lower().startswith(("http", "mailto:"))


@given(texts, texts)
def test_settled_blocks_stay_as_they_are_while_a_text_grows(start, more):
    early, whole = markdown.document(start), start + more
    tail = "\n".join(whole.split("\n")[early["line"] :])
    assert early["blocks"][: early["settled"]] + blocks(tail) == blocks(whole)


@pytest.mark.parametrize(
    ("text", "children"),
    [
        ("**注意：**这里", [["strong", {}, "注意："], "这里"]),
        ("见https://a.cn/b。", ["见", ["a", {"href": "https://a.cn/b"}, "https://a.cn/b"], "。"]),
        ("[it](<源 码.py#L3>)", [["file", {"path": "源 码.py#L3"}, "it"]]),
        ("![a](http://a.cn/b)", [["a", {"href": "http://a.cn/b", "class": "picture"}, "a"]]),
        ("<b>x</b>\ny", ["<b>x</b>", ["br", {}], "y"]),
    ],
)
def test_a_paragraph(text, children):
    assert blocks(text) == [["p", {}, *children]]


def test_a_task_list_has_boxes():
    assert blocks("- [x] done") == [["ul", {}, ["li", {}, ["task", {"done": True}], "done"]]]


def test_deep_and_long_texts_are_shown():
    assert "deep" in json.dumps(blocks("*a " * 2_000 + "deep" + " a*" * 2_000))
    long = "# a\n" * markdown.MAX_CHARACTERS
    assert blocks(long) == [["p", {"class": "plain"}, long]]


@given(st.text(max_size=60), st.sampled_from(["py", "console", "./a.html", "md", "", "no/such"]))
def test_colours_never_change_the_code(text, language):
    lines = highlight.highlight(text, language)
    assert "\n".join("".join(piece for _colour, piece in line) for line in lines) == text


def test_a_path_chooses_the_colours():
    assert highlight.highlight("def f(): 1", "./src/a.py")[0][0] == ("keyword", "def")


@pytest.mark.parametrize("name", ["../../a.txt", "..", "", "a\0b", "名" * 300 + ".pdf"])
def test_an_attached_file_stays_in_its_folder(tmp_path, name):
    path = uploads.keep(tmp_path, name, b"content")
    assert path.resolve().parents[1] == tmp_path.resolve() / "attached"
    assert path.read_bytes() == b"content"


def test_the_chinese_table_matches_the_scripts():
    table = json.loads(SCRIPTS[STATIC / "locale/zh_CN.js"].partition("default")[2].strip(" ;\n"))
    code = "\n".join(text for path, text in SCRIPTS.items() if path.name != "i18n.js")
    assert not re.findall(r'\bt\([^"].*', code), "t needs a literal"
    assert set(table) == set(map(json.loads, re.findall(r'\bt\(("(?:[^"\\]|\\.)*")', code)))
    for text, chinese in table.items():
        assert set(re.findall(r"\{\w+\}", chinese)) == set(re.findall(r"\{\w+\}", text))


def test_no_script_parses_markup():
    parsing = re.compile(r"innerHTML|outerHTML|insertAdjacentHTML|DOMParser|document\.write|srcdoc")
    assert [path.name for path, text in SCRIPTS.items() if parsing.search(text)] == []
