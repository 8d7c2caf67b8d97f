"""Turns Markdown into a tree of `[tag, attributes, *children]`, from which the page builds nodes.

No HTML is ever made or parsed, so a model's text cannot become markup.
"""

import re
from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from deepcode_builtin.desktop.highlight import highlight

# A longer text is shown as it was written.
MAX_CHARACTERS = 500_000
MAX_DEPTH = 60

Node = list[Any]

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_BARE_ADDRESS = re.compile(r"(https?://[!#-&*-;=?-Z_a-z~]*[#/-9=A-Z_a-z-])")
_TASK = re.compile(r"\[([ xX])\] ")
# CommonMark leaves these stars alone in `**注意：**这里`, where a Chinese reader expects bold.
_MISSED_BOLD = re.compile(r"\*\*([^*\s][^*]{0,200}[^\x00-\x7f])\*\*(?=\w)")


def document(text: str) -> dict[str, Any]:
    """`blocks` are the top-level nodes. While the text grows, the first `settled` of them stay as
    they are, and the rest begin at the line `line`."""
    if len(text) > MAX_CHARACTERS:
        return {"blocks": [["p", {"class": "plain"}, text]], "settled": 0, "line": 0}
    tokens = _PARSER.parse(text)
    starts = [token.map[0] for token in tokens if token.level == 0 and token.map]
    # A half-written last line may yet join the block before it, as `2` does when `.` follows.
    settled = max(len(starts) - 2, 0)
    return {"blocks": _nodes(tokens), "settled": settled, "line": starts[settled] if settled else 0}


def _nodes(tokens: Sequence[Token]) -> list[Any]:
    stack: list[Node] = [["", {}]]
    for token in tokens:
        if token.hidden:
            continue
        if token.nesting > 0:
            stack.append(_opening(token))
        elif token.nesting < 0:
            node = stack.pop()
            stack[-1] += node[2:] if len(stack) > MAX_DEPTH else [node]
        else:
            stack[-1] += _leaves(token, stack)
    return stack[0][2:]


def _opening(token: Token) -> Node:
    if token.tag == "a":
        return _link(str(token.attrs["href"]))
    if style := token.attrs.get("style"):
        return [token.tag, {"class": str(style).removeprefix("text-align:")}]
    return [token.tag, {"start": token.attrs["start"]} if "start" in token.attrs else {}]


def _link(address: str) -> Node:
    if _WEB.match(address):
        return ["a", {"href": address}]
    return ["file", {"path": _PARSER.normalizeLinkText(address)}]


def _leaves(token: Token, stack: list[Node]) -> list[Any]:
    match token.type:
        case "inline":
            children = token.children or []
            first = any(node[0] == "li" and len(node) == 2 for node in stack[-2:])
            if first and children and (task := _TASK.match(token.content)):
                children[0].content = children[0].content.removeprefix(task[0])
                return [["task", {"done": task[1] != " "}], *_nodes(children)]
            return _nodes(children)
        case "fence" | "code_block":
            language = next(iter(token.info.split()), "")
            lines = highlight(token.content.removesuffix("\n"), language)
            return [["fence", {"language": language, "lines": lines}]]
        case "code_inline":
            return [["code", {}, token.content]]
        case "image":
            tag, attributes = _link(str(token.attrs["src"]))
            return [[tag, {**attributes, "class": "picture"}, token.content or token.attrs["src"]]]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "hr":
            return [["hr", {}]]
    if any(node[0] in ("a", "file") for node in stack[-3:]):
        return [token.content]
    parts = _MISSED_BOLD.split(token.content)
    return [
        leaf
        for number, part in enumerate(parts)
        for leaf in ([["strong", {}, part]] if number % 2 else _linked(part))
    ]


def _linked(text: str) -> list[Any]:
    parts = enumerate(_BARE_ADDRESS.split(text))
    return [["a", {"href": part}, part] if n % 2 else part for n, part in parts if part]
