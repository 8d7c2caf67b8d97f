"""Takes a skill's body apart, and fills in its arguments and variables."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_FENCE = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)(?P<info>[^`\n]*+)\n(?P<code>.*?)"
    r"(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|\Z)",
    re.MULTILINE | re.DOTALL,
)
_INLINE = re.compile(
    r"(?<![!-~])!`(?P<shell>[^`\n]+)`|`[^`\n]*`"
    r"|(?<![!-~])@(?P<file>[^\s`，。；：、]+)"
)
# No number that goes on as a sum of money does, as in $1.50.
_PLACEHOLDER = re.compile(
    r"(?P<escape>\\)?\$(?:ARGUMENTS\[(?P<index>[0-9]{1,4})\]|(?P<number>[0-9]{1,2})(?!\w|[.,][0-9])"
    r"|\{(?P<braced>[\w.-]+)\}|(?P<name>[A-Za-z_]\w*))",
    re.ASCII,
)
_INERT = re.compile(r"[\w@%+=:,./ \x80-\U0010ffff-]*")
_CLOSED = re.compile(r"""(?:[^\\'"]|\\.|'[^']*'|"(?:\\.|[^"\\])*+")*+""", re.DOTALL)
_READ_AGAIN = re.compile(
    r"<<|\$[('{\[]|`|\(\(|\[\[|(?<!\S)#|\b(?:eval|ssh|trap)\s|sh\s+-\w*c\b|[$\\]\Z"
)
_INTERPRETER = r"\b(?:python[\d.]*|node|bun|deno|perl|ruby|php|lua|Rscript|osascript|psql|mysql)"
# The value would stand inside the word that is a program's code: after `python -c`, or `awk`.
_IN_CODE = re.compile(
    rf"(?:{_INTERPRETER}\s(?:[^\n;|&'\"]*\s)?(?:-[a-zA-Z]{{0,4}}[ceEpr]|--eval|--command)[\s=]*+"
    r"|\b(?:g?awk|sed|jq)\s+(?:-(?!-?arg)\S+\s+)*+(?!-))"
    r"""(?:[^\s\\'"]|\\.|'[^']*'|"(?:\\.|[^"\\])*+")*+(?:'[^']*|"(?:\\.|[^"\\])*+)?\Z""",
    re.DOTALL,
)
_RUNS_INPUT = re.compile(
    rf"(?:{_INTERPRETER}|(?<![\w.])(?:ba|z|da)?sh|\bsqlite3)\b(?!\s+\S+\.(?:py|js|sh)\b)"
)
_HEREDOC = re.compile(r"""<<-?\s*(['"])(\w+)\1[^\n]*\n""")


class Piece(NamedTuple):
    kind: Literal["text", "code", "shell", "file"]
    text: str


def pieces(body: str, shell_in_code: bool) -> Iterator[Piece]:
    """In a code block, !`…` is an example, unless `shell_in_code`."""
    end = 0
    for block in _FENCE.finditer(body):
        yield from _inline(body[end : block.start()], "text")
        if block["info"].strip() == "!":
            yield Piece("shell", block["code"].strip())
        else:
            yield from _inline(block[0], "code") if shell_in_code else [Piece("code", block[0])]
        end = block.end()
    yield from _inline(body[end:], "text")


def _inline(text: str, kind: Literal["text", "code"]) -> Iterator[Piece]:
    end = 0
    for match in _INLINE.finditer(text):
        if match["shell"] or (match["file"] and kind == "text"):
            yield Piece(kind, text[end : match.start()])
            yield Piece("shell", match["shell"]) if match["shell"] else Piece("file", match["file"])
            end = match.end()
    yield Piece(kind, text[end:])


class Values:
    """What the placeholders stand for. Nothing that is filled in is searched again."""

    def __init__(
        self, body: str, arguments: str, names: Sequence[str], variables: Mapping[str, str]
    ) -> None:
        self._arguments, self._names, self._variables = arguments, names, variables
        self._words = _words(arguments)
        live = (match for match in _PLACEHOLDER.finditer(body) if not match["escape"])
        from_zero = names or any(match["index"] or match["number"] == "0" for match in live)
        self._first = 0 if from_zero else 1
        self.used = False
        """Whether an argument has gone into the text."""

    def text(self, template: str, numbers: bool = True) -> str:
        def filled(match: re.Match[str]) -> str:
            value = self._value(match) if numbers or not match["number"] else None
            return match[0] if value is None else value

        return _PLACEHOLDER.sub(filled, template)

    def command(self, template: str) -> str:
        """Shell code in which each value is data, whatever it holds."""

        def filled(match: re.Match[str]) -> str:
            if (value := self._value(match)) is None or match["escape"]:
                return value or match[0]
            before = _PLACEHOLDER.sub("x", template[: match.start()])
            whole = (match["name"] or match["braced"]) == "ARGUMENTS"
            return _quoted(before, value, self._words if whole else [value])

        return _PLACEHOLDER.sub(filled, template)

    def _value(self, match: re.Match[str]) -> str | None:
        name = match["name"] or match["braced"]
        if name and name != "ARGUMENTS" and name not in self._names:
            known = self._variables.get(name)
            return match[0][1:] if known is not None and match["escape"] else known
        if match["escape"]:
            return match[0][1:]
        if name == "ARGUMENTS":
            value: str | None = self._arguments
        elif name:
            value = "".join(self._words[self._names.index(name) :][:1])
        else:
            index = int(match["index"] or int(match["number"]) - self._first)
            value = self._words[index] if 0 <= index < len(self._words) else None
        self.used |= value is not None
        return value


def _words(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments.replace("\u3000", " "))
    except ValueError:  # an apostrophe, most likely
        return arguments.split()


def _quoted(before: str, value: str, words: Sequence[str]) -> str:
    """`value` as it must be written after the shell code `before`."""
    heredoc = _HEREDOC.search(before)
    if heredoc and heredoc[2] not in before[heredoc.end() :]:
        lines = filter(None, map(str.strip, value.split("\n")))
        safe = not any(line in heredoc[2] for line in lines)  # it must not end the text early
        line = before[before.rfind("\n", 0, heredoc.start()) + 1 : heredoc.end()]
        if (
            safe
            and not _RUNS_INPUT.search(line)
            and not _READ_AGAIN.search(before[: heredoc.start()])
        ):
            return value
    if not _INERT.fullmatch(value) and (_READ_AGAIN.search(before) or _IN_CODE.search(before)):
        text = _("{value} cannot be put safely into this command: {command}… Use plain words.")
        raise DeepCodeError(text.format(value=shlex.quote(value), command=before))
    closed = _CLOSED.match(before)
    match before[closed.end() if closed else 0 :][:1]:
        case '"':
            return re.sub(r'([\\"$`])', r"\\\1", value)
        case "'":
            return value.replace("'", "'\\''")
    return shlex.join(words)
