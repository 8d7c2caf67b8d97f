"""Changes parts of a JSON text in the text's own style, and leaves its other characters alone."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from deepcode_sdk.files import Change

_SPACE = re.compile(r"[ \t\r\n]*")
_DECODER = json.JSONDecoder()


class Item(NamedTuple):
    """An element of an array, or a member of an object: then its value begins after its start."""

    key: str
    start: int
    value: int
    end: int


class Layout:
    """The text must be valid JSON, with an object at the top."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.top = self.items(self._skip(0))
        first = self.top[0]
        gap = self._gap(first.start)
        self._indent = gap.rpartition("\n")[2] if "\n" in gap else None
        self._colon = text[text.rindex('"', 0, first.value) + 1 : first.value]
        self._comma = ", " if self._indent is None and self._colon.endswith(" ") else ","
        self._escapes = text.isascii() and bool(re.search(r"(?<!\\)\\u(?!00[0-7])", text))

    def items(self, opening: int) -> list[Item]:
        """What is in the array or object that opens here."""
        text, found, place = self._text, [], self._skip(opening + 1)
        while text[place] not in "]}":
            key, start = "", place
            if text[opening] == "{":
                key, place = _DECODER.raw_decode(text, place)
                place = self._skip(self._skip(place) + 1)
            end = _DECODER.raw_decode(text, place)[1]
            found.append(Item(key, start, place, end))
            place = self._skip(end)
            place = self._skip(place + 1) if text[place] == "," else place
        return found

    def insert(self, array: Item, index: int, value: object) -> Change:
        if not (items := self.items(array.value)):
            return Change(array.value, array.end, self._written([value], array))
        beside = items[max(index - 1, 0)]
        text, between = self._written(value, beside), self._between(beside)
        if index == 0:
            return Change(beside.start, beside.start, text + between)
        return Change(beside.end, beside.end, between + text)

    def delete(self, array: Item, index: int) -> Change:
        items = self.items(array.value)
        if len(items) == 1:
            return Change(array.value, array.end, "[]")
        if index == 0:
            return Change(items[0].start, items[1].start, "")
        return Change(items[index - 1].end, items[index].end, "")

    def replace(self, item: Item, old: Mapping[str, Any], new: Mapping[str, Any]) -> Change:
        """Turn the object `old` into `new`. The members that they share keep their spelling."""
        members = self.items(item.value)
        kept = {member.key: self._text[member.start : member.end] for member in members}
        parts = [
            kept[key]
            if key in old and (old[key] is value or old[key] == value)
            else json.dumps(key) + self._colon + self._written(value, members[0])
            for key, value in new.items()
        ]
        return Change(members[0].start, members[-1].end, self._between(members[-1]).join(parts))

    def _written(self, value: object, beside: Item) -> str:
        gap = self._gap(beside.start)
        indent = self._indent if "\n" in gap else None
        separators = self._comma, self._colon
        text = json.dumps(value, indent=indent, separators=separators, ensure_ascii=self._escapes)
        return text.replace("\n", "\n" + gap.rpartition("\n")[2])

    def _between(self, beside: Item) -> str:
        gap = self._gap(beside.start)
        return f",{gap}" if gap else self._comma

    def _gap(self, place: int) -> str:
        """The white space before a place."""
        return self._text[len(self._text[:place].rstrip()) : place]

    def _skip(self, place: int) -> int:
        space = _SPACE.match(self._text, place)
        return space.end() if space else place
