"""Reads settings files: TOML, and JSON as people type it."""

import codecs
import json
import re
from pathlib import Path
from typing import Any

from deepcode_kernel.errors import DeepCodeError

MAX_BYTES = 10_000_000
_STRING = r'"(?:[^"\\\n]|\\.)*"'
# Besides comments: the no-break and full-width spaces that come with pasted or Chinese text.
_FILLER = re.compile(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/|[\u00a0\u3000\ufeff\u200b])", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")


def read_text(path: Path) -> str | None:
    """The text of a file that a person saved, or `None` if there is no such file."""
    try:
        if path.is_char_device() or path.is_dir():
            return None
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise DeepCodeError(f"{path}: cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise DeepCodeError(f"{path}: is larger than {MAX_BYTES // 1_000_000} MB.")
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        before = data[: error.start].decode("utf-8", "replace")
        where = _position(before, len(before))
        raise DeepCodeError(f"{path}:{where}: is not UTF-8. Save it as UTF-8.") from None


def blank_comments(text: str) -> str:
    """JSON with its comments turned to spaces, so that every position stays where it was."""
    return _FILLER.sub(_blank, text)


def parse(text: str, name: str) -> dict[str, Any]:
    """The object in a file called `name`. An error gives the line and the column."""
    if name.endswith(".toml"):
        return _parse_toml(text, name)
    strict = _LAST_COMMA.sub(_blank, blank_comments(text))
    try:
        data = json.loads(strict, object_pairs_hook=_join_repeats) if strict.strip() else {}
    except json.JSONDecodeError as error:
        hint = _found(strict[error.pos : error.pos + 1])
        message = error.msg.removesuffix(" at").removesuffix(" starting")
        raise DeepCodeError(f"{name}:{error.lineno}:{error.colno}: {message}{hint}.") from None
    except (RecursionError, ValueError) as error:
        raise DeepCodeError(f"{name}:1:1: cannot be read: {error}.") from None
    if not isinstance(data, dict):
        raise DeepCodeError(f"{name}:1:1: must hold one object, {{…}}.")
    return data


def locate(text: str, key: str) -> str:
    """`line:column` of a dotted key."""
    start = 0
    text = blank_comments(text)
    for part in [key] if f'"{key}"' in text else key.split("."):
        if found := re.compile(rf"""["']?\b{re.escape(part)}["']?\s*[:=.\]]""").search(text, start):
            start = found.start()
    return _position(text, start)


def merge(old: Any, new: Any, accumulate: bool) -> Any:
    """`new` over `old`: objects merge, and lists are joined if they `accumulate`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merge(old.get(key), item, accumulate) for key, item in new.items()}
    if accumulate and isinstance(old, list) and isinstance(new, list):
        return old + [item for item in new if item not in old]
    return new


def _join_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A block pasted in twice must not cost the deny rules of the first."""
    data: dict[str, Any] = {}
    for key, value in pairs:
        data[key] = merge(data.get(key), value, accumulate=True)
    return data


def _parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        message, _, place = str(error).partition(" (at ")
        where = ":".join(re.findall(r"\d+", place)) or _position(text, len(text))
        line, column = map(int, where.split(":"))
        hint = _found(text.split("\n")[line - 1][column - 1 : column])
        raise DeepCodeError(f"{name}:{where}: {message}{hint}.") from None


def _found(letter: str) -> str:
    hint = f", found {letter!r}" if letter.strip(" \t\r\n") else ""
    return hint if letter.isascii() else f"{hint} (write ASCII punctuation and spaces here)"


def _blank(match: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", match[0]) if match[1] else match[0]


def _position(text: str, offset: int) -> str:
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"{line}:{column}"
