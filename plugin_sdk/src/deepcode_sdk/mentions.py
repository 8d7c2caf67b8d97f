"""Finds the mentions in a text, and writes a path as one."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

__all__ = ["Mention", "mentions", "spelled"]

MAX_NAME_CHARS = 1_024
MAX_ENDINGS = 64
_CODE = r"^[ \t]*```.*?(?:^[ \t]*```|\Z)|`[^`\n]*`"
# Only ASCII before the sign makes an e-mail address: Chinese is written without spaces.
_SIGN = r"(?<![A-Za-z0-9_.%+\-/\\@])@"
_NAME = rf'"(?P<quoted>[^"\n]{{1,{MAX_NAME_CHARS}}})"|(?P<bare>(?:\\ |\S){{1,{MAX_NAME_CHARS}}})'
_LINES = re.compile(r"(?:#L?|:)([0-9]{1,9})(?:-L?([0-9]{1,9}))?")
_DECORATOR = (
    r"^[ \t]*+@[A-Za-z0-9_.]++(?=\(|\r?\n(?:[ \t]*+@[^\n]*+\n){0,20}"
    r"[ \t]*+(?:async |export |public )?(?:def|class) \w++ ?[(:{<])"
)
_MENTION = re.compile(rf"{_CODE}|{_DECORATOR}|{_SIGN}(?=(?:{_NAME}))", re.DOTALL | re.MULTILINE)
# Where a name may stop short of the next space: at punctuation, or at a wide character.
_ENDING = re.compile(r"""(?=[,;:!?)\]}>'"*#]|\.(?![\w./])|\.\.\.|[^\x00-\x7f])|\Z""")


class Mention(NamedTuple):
    """A path as it was written. `first` and `last` are lines, or 0 for the whole file."""

    name: str
    first: int = 0
    last: int = 0
    exists: bool = True


def mentions(text: str, exists: Callable[[str], bool]) -> Iterator[Mention]:
    """Each `@path` outside code. Of the ways to end one, the longest that `exists` counts."""
    end = 0
    for match in _MENTION.finditer(text):
        word = match["quoted"] or match["bare"]
        if not word or match.start() < end:
            continue
        start = match.start("quoted" if match["quoted"] else "bare")
        stops = [found.start() for found in _ENDING.finditer(word) if found.start()]
        for stop in reversed(stops[:MAX_ENDINGS]):
            if match["quoted"] and word[stop:] and not _LINES.fullmatch(word, stop):
                continue
            name = word[:stop].replace("\\ ", " ")
            if name.strip("/~") and exists(name):
                end = start + stop
                yield Mention(name, *_lines(text, end + (text[end : end + 1] == '"')))
                break
        else:
            yield Mention(word[: stops[0]] if match["bare"] else word, exists=False)


def spelled(path: str) -> str:
    """A folder stays open for more typing, so its spaces are escaped and not quoted."""
    if (path.endswith("/") and "(" not in path) or '"' in path:
        return "@" + path.replace(" ", "\\ ")
    return f'@"{path}"' if re.search(r"[\s`(]", path) else f"@{path}"


def _lines(text: str, position: int) -> tuple[int, int]:
    if not (found := _LINES.match(text, position)):
        return 0, 0
    first, last = sorted(max(1, int(number or found[1])) for number in found.groups())
    return first, last
