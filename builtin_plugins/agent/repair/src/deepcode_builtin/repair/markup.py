"""Finds DSML, the markup of DeepSeek's tool calls, where it has leaked into text, and reads it."""

import json
import re
from typing import NamedTuple

from deepcode_builtin.repair.loose_json import parse
from deepcode_builtin.repair.quotes import Quotes

# Patterns are compiled on first use: most replies have no "<" at all.
_BAR = "[｜|‖]"
_MARK = rf"<[ /]{{0,3}}(?:{_BAR} ?){{1,4}}DSML"
_HALF_MARK = r"<[ /｜|‖]{0,11}(?:D|DS|DSM)?\Z"
# A server that drops special tokens leaves DSML's tags bare, and older models have other markup.
_BARE = ("< calls>\n< invoke ", "<tool_calls>\n<invoke ", "<function_calls>\n<invoke ")
_OLDER = "<｜tool▁calls▁begin｜>"
_OPENINGS = (*_BARE, _OLDER)
_LONGEST_START = max(map(len, _OPENINGS))
_START = "|".join([_MARK, *_OPENINGS])
_TAG = rf"({_MARK}(?: ?{_BAR}){{0,4}}[ /]*+(\w*+)([^<>]*+)>)"
_ATTRIBUTE = r"""(\w+)\s*=\s*["'“]?([^"'“”\s]*)"""
_BLOCKS = ("calls", "toolcalls", "functioncalls", "toolcall", "")


class Sieve:
    """Passes streaming text on until markup that is not quoted begins, and holds all the rest."""

    def __init__(self) -> None:
        self._quotes = Quotes()
        self._unread: list[str] = []  # read for quotations only once a marker makes that matter
        self._half = ""
        self._held: list[str] = []

    @property
    def held(self) -> str:
        return "".join(self._held)

    def feed(self, piece: str) -> str:
        """What may be shown now."""
        if self._held:
            self._held.append(piece)
            return ""
        if not self._half and "<" not in piece:
            self._unread.append(piece)
            return piece
        text, read, self._half = self._half + piece, 0, ""
        for marker in re.finditer(_START, text):
            passed = "".join([*self._unread, text[read : marker.start()]])
            self._unread, read = [], marker.start()
            if not self._quotes.inside_after(passed):
                self._held.append(text[read:])
                return text[:read]
        half = _half_start(text)
        text, self._half = text[:half], text[half:]
        self._unread.append(text[read:])
        return text

    def finish(self) -> "Leak":
        """What the rest turns out to be."""
        return _read(self.held) if self._held else Leak(self._half)


class Leak(NamedTuple):
    """`text` is free of markup. `calls` are names with their arguments as JSON text, and `source`
    is their markup. A `broken` leak is an attempt at a call that cannot be read for certain."""

    text: str
    calls: tuple[tuple[str, str], ...] = ()
    broken: bool = False
    source: str = ""


def _half_start(text: str) -> int:
    """Where an ending begins that more text could make the start of markup."""
    for tag in re.finditer("<", text[-_LONGEST_START:]):
        rest = tag.string[tag.start() :]
        if re.match(_HALF_MARK, rest) or any(o != rest and o.startswith(rest) for o in _OPENINGS):
            return len(text) - len(rest)
    return len(text)


def separate(text: str) -> Leak:
    """Take a whole text apart, exactly as a `Sieve` does when the text streams."""
    if not any(sign in text for sign in ("DSML", *_OPENINGS)):
        return Leak(text)
    sieve = Sieve()
    shown, rest = sieve.feed(text), sieve.finish()
    return rest._replace(text=shown + rest.text, source=sieve.held.strip())


class _Tag(NamedTuple):
    spelling: str
    kind: str
    closes: bool
    attributes: dict[str, str]
    after: str


def _read(markup: str) -> Leak:
    head, *parts = re.split(_TAG, _as_dsml(markup))
    tags = [_tag(*parts[start : start + 4]) for start in range(0, len(parts), 4)]
    if not head and not any(re.search(_MARK, tag.after) for tag in tags):
        if all(tag.closes for tag in tags):
            return Leak("".join(tag.after for tag in tags).rstrip())
        if all(_is_mention(tag) for tag in tags if not tag.closes):
            return Leak(markup)
    calls = None if head else _calls(tags)
    return Leak("", tuple(calls or ()), broken=not calls)


def _as_dsml(markup: str) -> str:
    if markup.startswith(_OLDER):
        call = r"<｜tool▁call▁begin｜>(?:function<｜tool▁sep｜>([\w-]+)|([\w-]+)<｜tool▁sep｜>)"
        markup = re.sub(call, r'<｜DSML｜invoke name="\1\2">', markup)
        markup = markup.replace("<｜tool▁call▁end｜>", "</｜DSML｜invoke>")
        return markup.replace(_OLDER, "<｜DSML｜calls>").replace("<｜tool▁calls▁end｜>", "")
    if markup.startswith(_BARE):
        tag = r"<(/?)(?= ?(?:(?:tool_|function_)?calls|invoke|parameter)(?:>| name=))"
        return re.sub(tag, r"<\1｜DSML｜", markup)
    return markup


def _tag(spelling: str, word: str, rest: str, after: str) -> _Tag:
    kind = word.lower().replace("_", "")
    closes = "/" in spelling[: spelling.index(word + rest + ">")] or kind.startswith("end")
    attributes = dict(re.findall(_ATTRIBUTE, rest[:1000]))
    kind = kind.removeprefix("end")
    if kind in _BLOCKS:
        kind = "invoke" if "name" in attributes else "calls"
    return _Tag(spelling, kind, closes, attributes, after)


def _is_mention(tag: _Tag) -> bool:
    """Whether a sentence goes on after a bare tag, and so speaks about it."""
    return not tag.attributes and bool(re.match(r"[^\S\n]*[^\s{\[]", tag.after))


def _calls(tags: list[_Tag]) -> list[tuple[str, str]] | None:
    """The calls, unless one is unfinished or there is prose among them. A reply ends with its
    calls, so prose after them makes them an example, or a call with an invented result."""
    calls: list[tuple[str, str]] = []
    name, members, body = "", dict[str, str](), ""
    remaining = iter(tags)
    for tag in remaining:
        loose = tag.after.strip()
        if tag.closes:
            if name and tag.kind != "parameter":
                calls.append((name, body or "{" + ", ".join(members.values()) + "}"))
                name = ""
        elif tag.kind == "invoke" and not name and tag.attributes.get("name"):
            name, members, body, loose = tag.attributes["name"], {}, loose, ""
        elif tag.kind == "parameter" and name and not body:
            key, value = tag.attributes.get("name"), tag.after
            closer = next(remaining, None)
            if not (key and closer and closer.closes) or key in members:
                return None
            members[key] = f"{json.dumps(key)}: {_value(value, tag.attributes.get('string'))}"
            loose = closer.after.strip()
            if closer.kind == "invoke":
                return None  # the value has no end of its own, so its last line break is a guess
        elif tag.kind != "calls" or name:
            return None
        if loose:
            return None
    return None if name else calls


def _value(text: str, is_string: str | None) -> str:
    """JSON for a value. One that only claims to be JSON stays text, for its schema to judge."""
    try:
        value = parse(text) if is_string == "false" else text
    except ValueError:
        value = text
    return json.dumps(value, ensure_ascii=False)
