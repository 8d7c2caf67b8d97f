"""Reads a Markdown file's frontmatter: as YAML, and else as its author plainly meant it.

    document = read(path)
    document.text("description"), document.words("allowed-tools"), document.body

PyYAML is imported only when a file has frontmatter. Values are JSON data. As in YAML 1.2, `off`,
`no` and dates stay text.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_kernel.documents import read_text
from deepcode_kernel.errors import DeepCodeError

__all__ = ["Document", "parse", "read"]

MAX_HEAD_CHARS = 100_000
MAX_VALUES = 20_000  # a few aliases can stand for billions
_PROSE = ("name", "description", "argumenthint", "whentouse")
_KNOWN = (
    *_PROSE,
    *("agent", "allowedtools", "arguments", "background", "color", "compatibility", "context"),
    *("disabled", "disablemodelinvocation", "disallowedtools", "effort", "forceforplugin", "hooks"),
    *("initialprompt", "isolation", "keepcodinginstructions", "license", "maxturns", "mcpservers"),
    *("memory", "metadata", "model", "paths", "permissionmode", "shell", "skills", "tools"),
    *("userinvocable", "version"),
)
_LITERALS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTES = ('""', "''", "“”", "‘’")
_KEY = r"([A-Za-z][\w-]*) *[:：](\s*)(.*)"


class Document(NamedTuple):
    """A file's fields and body. `mended` says why the fields were not read as strict YAML.

    The methods find a key whatever its capitals, hyphens and underscores.
    """

    fields: Mapping[str, Any] = {}
    body: str = ""
    mended: str = ""

    def get(self, key: str) -> Any:
        """The value as it was written, or `None`."""
        wanted = _folded(key)
        for name in self.fields:
            if _folded(name) == wanted:
                return self.fields[name]
        return None

    def text(self, key: str) -> str:
        """The value as text, which is empty if there is none."""
        value = self.get(key)
        if isinstance(value, list):
            return " ".join(map(str, value))
        return "" if value is None else str(value).strip()

    def flag(self, key: str, default: bool = False) -> bool:
        """The value as true or false. `yes`, `on` and `1` count, and their opposites."""
        word = self.text(key).lower()
        return word in ("true", "yes", "on", "1") or (
            default and word not in ("false", "no", "off", "0")
        )

    def words(self, key: str, spaces: bool = True) -> list[str]:
        """A list, or text that commas and `spaces` divide, though not within brackets:
        `Read, Bash(git add *)` is two words, and `src/*.{ts,js}` one."""
        value = self.get(key)
        if isinstance(value, list):
            return [str(item).strip() for item in value if item not in (None, "")]
        return _divided(self.text(key), spaces)


def read(path: Path) -> Document:
    """A file in UTF-8 or UTF-16. `DeepCodeError` says why it cannot be read."""
    if not path.is_file() or (text := read_text(path)) is None:
        raise DeepCodeError(f"{path}: is not a file.")
    try:
        return parse(text)
    except DeepCodeError as error:
        raise DeepCodeError(f"{path}: {error}") from None


def parse(text: str) -> Document:
    """Text with no frontmatter is all body. Only too long a frontmatter raises `DeepCodeError`."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")
    whole = Document(body=text.strip("\n"))
    if not (opening := re.match(r"\s*-{3,}[^\S\n]*\n", text)):
        return whole
    rest = text[opening.end() :]
    closing = re.search(r"^[^\S\n]?(?:-{3,}|\.\.\.)[^\S\n]*$", rest, re.MULTILINE)
    head, _gap, body = rest.partition("\n\n")
    if closing:
        head, body = rest[: closing.start()], rest[closing.end() :]
    if len(head) > MAX_HEAD_CHARS:
        raise DeepCodeError(f"its frontmatter is over {MAX_HEAD_CHARS:,} characters.")
    head = re.sub(r"(?m)^[\t \u00a0\u3000]+", _indentation, head)
    try:
        fields, mended = _strict(head), "" if closing else "the closing --- is missing"
    except ValueError as error:
        fields, mended = dict(_lenient(head)), str(error)
    if head.strip() and (mended or not fields) and {*map(_folded, fields)}.isdisjoint(_KNOWN):
        return whole  # the dashes were a rule above prose
    return Document(fields, body.strip("\n"), mended)


def _strict(head: str) -> dict[str, Any]:
    import yaml

    values = count()

    def data(node: yaml.Node) -> Any:
        if next(values) > MAX_VALUES:
            raise ValueError("it has too many values")
        if isinstance(node, yaml.MappingNode):
            return {str(data(key)): data(item) for key, item in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [data(item) for item in node.value]
        return node.value if getattr(node, "style", None) else _scalar(node.value)

    def prose(node: yaml.Node) -> Any:
        """`[file]` is a hint and no list, and `fixes #12` has no comment."""
        start, end = node.start_mark.index, node.end_mark.index
        if getattr(node, "flow_style", False):
            return head[start:end]
        if isinstance(node, yaml.ScalarNode) and not node.style:
            rest = re.match(r" +#\S.*", head[end:])
            return node.value + (rest[0].rstrip() if rest else "")
        return data(node)

    try:
        if (root := yaml.compose(head, yaml.BaseLoader)) is None:
            return {}
        if not isinstance(root, yaml.MappingNode):
            raise ValueError("it is not a list of key: value lines")
        pairs = ((str(data(key)), node) for key, node in root.value)
        return {key: (prose if _folded(key) in _PROSE else data)(node) for key, node in pairs}
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 2}: " if error.problem_mark else ""
        raise ValueError(f"{line}{error.problem}") from None
    except (yaml.YAMLError, RecursionError, OverflowError) as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def _lenient(head: str) -> Iterator[tuple[str, Any]]:
    """Each field by itself, so that a loose description does not cost the hooks below it."""
    for key, lines in _entries(head):
        text = "\n".join(lines)
        with suppress(ValueError):
            if list(alone := _strict(f"{key}: {text}\n")) == [key]:
                yield key, alone[key]
                continue
        items = [line.strip() for line in lines if line.strip()]
        if _folded(key) in _PROSE:
            marked = re.fullmatch(r"[|>][+-]?", lines[0].strip())
            yield key, _unquoted("\n".join(items[bool(marked) :]))
        elif all(item.startswith("-") for item in items):
            yield key, [_unquoted(item[1:].strip()) for item in items]
        elif (text := " ".join(items)).startswith("[") and text.endswith("]"):
            yield key, _divided(text[1:-1], spaces=False)
        else:
            yield key, _unquoted(text)


def _entries(head: str) -> list[tuple[str, list[str]]]:
    entries: list[tuple[str, list[str]]] = []
    runs_on = False
    for line in head.split("\n"):
        found = re.fullmatch(_KEY, line)
        in_prose = bool(entries) and _folded(entries[-1][0]) in _PROSE
        if found and (_folded(found[1]) not in _KNOWN or found[1] == "Context"):
            # Examples in a description have lines such as `Context: …` and `user: …`.
            spoken = in_prose and (runs_on or found[1][0].isupper() or found[1] == "user")
            found = None if spoken or (found[3] and not found[2]) else found
        if found:
            entries.append((found[1], [found[3]]))
            runs_on = False
        elif entries and (runs_on or not line.startswith("#")):
            entries[-1][1].append(line)
            runs_on = runs_on or line[:1] not in ("", " ")
    return entries


def _scalar(text: str) -> Any:
    if text.lower() in _LITERALS:
        return _LITERALS[text.lower()]
    if re.fullmatch(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{0,8}[1-9])?", text):
        return float(text) if "." in text else int(text)
    return text


def _divided(text: str, spaces: bool) -> list[str]:
    words, start, depth = [], 0, 0
    for index, letter in enumerate(text):
        depth += (letter in "([{") - (letter in ")]}")
        gap = spaces and letter.isspace() and not text[index:].lstrip().startswith("(")
        if depth <= 0 and (letter in ",，、" or gap):
            words.append(text[start:index])
            start = index + 1
    return [_unquoted(word.strip()) for word in (*words, text[start:]) if word.strip()]


def _unquoted(text: str) -> str:
    return text[1:-1] if text[1:] and text[0] + text[-1] in _QUOTES else text


def _indentation(match: re.Match[str]) -> str:
    return " " * len(match[0].expandtabs(2))


@lru_cache(maxsize=512)
def _folded(key: str) -> str:
    return key.lower().replace("-", "").replace("_", "")
