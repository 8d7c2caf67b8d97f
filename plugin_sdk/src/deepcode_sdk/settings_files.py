"""Changes one value in a settings file, and keeps the rest of it, comments included."""

import codecs
import copy
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_kernel import documents
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.settings import Layer, Settings
from deepcode_sdk.storage import locked, write_atomically

__all__ = ["change_setting", "settings_file"]

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s{}\[\],:]+')


def settings_file(settings: Settings, scope: str = "user") -> Path:
    """The file to write for the `user`, `project` or `local` scope. TOML wins if it exists."""
    folder = settings.home if scope == "user" else settings.project / ".deepcode"
    stem = "settings.local" if scope == "local" else "settings"
    toml = folder / f"{stem}.toml"
    return toml if toml.is_file() else folder / f"{stem}.json"


def change_setting(path: Path, key: str, change: Callable[[Any], Any]) -> None:
    """Set a dotted key to `change(its value in this file)`. `None` stands for no value.

    A file that cannot be read is never overwritten.
    """
    with locked(path):
        text = documents.read_text(path) or ""

        def value(text: str) -> Any:
            return Layer("", "", documents.parse(text, str(path))).find(key)

        old = value(text)
        new = copy.deepcopy(change(copy.deepcopy(old)))
        if new == old and type(new) is type(old):
            return
        edited = (_edit_toml if path.suffix == ".toml" else _edit_json)(text, key, new)
        if value(edited) != new:
            raise DeepCodeError(f"{path} sets {key} in more than one place. Edit it by hand.")
        start = path.read_bytes()[:3] if text else b""
        wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        codec = "utf-16" if wide else "utf-8-sig" if start == codecs.BOM_UTF8 else "utf-8"
        write_atomically(path, edited.encode(codec))


def _edit_toml(text: str, key: str, new: Any) -> str:
    import tomlkit

    table: Any = (document := tomlkit.parse(text))
    while key not in table and "." in key:
        head, _, key = key.partition(".")
        table = table.setdefault(head, tomlkit.table())
    old = table.get(key)
    if new is None:
        table.pop(key, None)
    elif isinstance(old, list) and isinstance(new, list) and new[: len(old)] == old:
        old.extend(new[len(old) :])
    else:
        table[key] = new
    return tomlkit.dumps(document)


class _Node(NamedTuple):
    """A JSON value at `start:end`. As a member of an object, it begins at `lead`, with its key."""

    key: str
    lead: int
    start: int
    end: int
    children: list["_Node"]


def _edit_json(text: str, key: str, new: Any) -> str:
    bare = documents.blank_comments(text)
    if not bare.strip():
        return _edit_json(f"{text.rstrip()}\n{{\n}}\n".lstrip(), key, new)
    node = _tree(list(_TOKEN.finditer(bare))[::-1])
    while True:
        members = {child.key: child for child in node.children}
        head, _, rest = key.partition(".")
        if key in members:
            return _replace(text, node, members[key], new)
        if not rest or head not in members:
            break
        if bare[members[head].start] != "{":
            return _replace(text, node, members[head], _nested(rest, new))
        node, key = members[head], rest
    return _insert(text, node, f"{json.dumps(head)}: ", _nested(rest, new))


def _nested(key: str, value: Any) -> Any:
    head, _, rest = key.partition(".")
    return {head: _nested(rest, value)} if key else value


def _tree(tokens: list[re.Match[str]]) -> _Node:
    """Parse text that is known to be valid, from its tokens in reverse."""
    first = last = lead = tokens.pop()
    key, children = "", []
    if tokens and tokens[-1][0] == ":":
        key, _, first = json.loads(first[0]), tokens.pop(), tokens.pop()
        last = first
    if first[0] in "{[":
        while tokens[-1][0] not in "}]":
            if tokens[-1][0] == ",":
                tokens.pop()
            else:
                children.append(_tree(tokens))
        last = tokens.pop()
    return _Node(key, lead.start(), first.start(), last.end(), children)


def _replace(text: str, parent: _Node, node: _Node, new: Any) -> str:
    if new is None:
        return _remove(text, parent, node)
    if isinstance(new, list) and text[node.start] == "[":
        # Item by item, so that comments inside the list stay.
        old = documents.parse(f'{{"list": {text[node.start : node.end]}}}', "list")["list"]
        if new[:-1] == old and new:
            return _insert(text, node, "", new[-1])
        for index, child in enumerate(node.children):
            if old[:index] + old[index + 1 :] == new:
                return _remove(text, node, child)
    return text[: node.start] + _spell(text, new, _indent(text, node.lead)) + text[node.end :]


def _insert(text: str, parent: _Node, label: str, value: Any) -> str:
    bare, close = documents.blank_comments(text), parent.end - 1
    end = len(text[:close].rstrip())
    last = parent.children[-1] if parent.children else None
    if "\n" in text[parent.start : close]:
        outer = _indent(text, close)
        indent = max(_indent(text, last.lead) if last else "", outer + "  ", key=len)
        addition = f"{_newline(text)}{indent}{label}{_spell(text, value, indent)}"
    else:
        addition = f"{' ' if last else ''}{label}{json.dumps(value, ensure_ascii=False)}"
    text = text[:end] + addition + text[end:]
    if last and "," not in bare[last.end : close]:
        text = f"{text[: last.end]},{text[last.end :]}"
    return text


def _remove(text: str, parent: _Node, node: _Node) -> str:
    bare = documents.blank_comments(text)
    start, end = node.lead, node.end
    if (comma := bare.find(",", end, parent.end)) >= 0:
        text = text[:comma] + text[comma + 1 :]
    elif len(parent.children) > 1:
        comma = bare.rindex(",", 0, start)
        text, start, end = text[:comma] + text[comma + 1 :], start - 1, end - 1
    before, after = text[:start], text[end:]
    if re.match(r"[ \t]*\r?\n", after):
        before = re.sub(r"\r?\n[ \t]*\Z", "", before)
    if after[0] in "]}" and before.rpartition("\n")[2].strip():
        return before.rstrip(" ") + after
    return before + after.lstrip(" ") if after.lstrip(" ")[0] not in "\r\n" else before + after


def _spell(text: str, value: Any, indent: str) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False).replace("\n", _newline(text) + indent)


def _indent(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
