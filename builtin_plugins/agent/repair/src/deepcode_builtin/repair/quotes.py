"""Follows Markdown far enough to tell whether a place in it is inside a quotation."""

import re

_OPENING = r"[\s>]*+(?:[-*+] |\d+[.)] )?\s*+(`{3,}+(?!.*`)|~{3,})"
_SET_OFF = r" {0,3}>| {4}|\t"
_TICKS = r"`+"


class Quotes:
    """A quotation is a code fence, a code span, a block quote or an indented line."""

    def __init__(self) -> None:
        self._fence = self._span = self._line = ""

    def inside_after(self, text: str) -> bool:
        """Read on through `text`, and say whether it ends inside a quotation."""
        *lines, self._line = (self._line + text).split("\n")
        for line in lines:
            self._read(line)
        line = self._line
        return bool(
            self._fence
            or re.match(_SET_OFF, line)
            or re.match(_OPENING, line)
            or self._span_after(line)
        )

    def _read(self, line: str) -> None:
        if self._fence:
            bare = line.strip().lstrip("> ")
            if bare.startswith(self._fence) and not bare.strip(self._fence):
                self._fence = ""
        elif not self._span.startswith("```") and (opening := re.match(_OPENING, line)):
            self._fence, self._span = opening[1], ""
        else:
            self._span = self._span_after(line) if line.strip() else ""

    def _span_after(self, line: str) -> str:
        span = self._span
        for ticks in re.findall(_TICKS, line):
            span = "" if ticks == span else span or ticks
        return span
