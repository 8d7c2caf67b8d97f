"""Shell code that users write in their settings, as hooks and status lines are."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from deepcode_sdk.shell import Command, script
from deepcode_sdk.trust import Item

__all__ = ["command", "script_items"]

MAX_SCRIPT_BYTES = 64_000_000
_TOKEN = re.compile(r"\\.|\$\{[\w.-]+\}|\$\w+|\$\(|<<<?|(?<!\S)#|.", re.DOTALL)
_INNER_SHELL = re.compile(r"(?:^|[\s/])(?:ba|z|da)?sh\s+-\w*c\s+$")
_WORD = re.compile(r"""(>\s*["']?)?([^\s"'`;&|()<>=]+)""")
_PROJECT = re.compile(r"\$\{?(?:(?:CLAUDE|DEEPCODE)_PROJECT_DIR|PWD)(?::-[^}]*)?\}?|\$\(pwd\)")
_SUFFIXES = ".sh .bash .zsh .fish .py .js .mjs .cjs .ts .mts .rb .pl .php .lua .ps1 .jq .awk .go"


def command(text: str, project: Path, variables: Mapping[str, str], *arguments: str) -> Command:
    """Runs `text` in the project root, with `variables` set and each kept whole, quoted or not.

    A relative program that a bundle has is taken from there. `arguments` are `$1` and on.
    """
    first, root = re.match(r"[\w.-]+/[\w./-]+", text), variables.get("CLAUDE_PLUGIN_ROOT")
    if first and root and os.path.isfile(f"{root}/{first[0]}"):
        text = f"${{CLAUDE_PLUGIN_ROOT}}/{text}"
    argv = [*script(_protected(text, variables)), "bash", *arguments]
    return Command(argv, project, {**variables, "PWD": str(project)})


def script_items(project: Path, text: str) -> Iterator[Item]:
    """The project's scripts that `text` names, so that a change to one needs trust again."""
    import hashlib

    text = _PROJECT.sub(".", text)
    words = [word for redirect, word in _WORD.findall(text) if not redirect]
    quoted = [*re.findall(r'(?="([^"]*)")', text), *re.findall(r"(?='([^']*)')", text)]
    escaped = [word.replace("\\ ", " ") for word in re.findall(r"(?<!\S)(?:\S*\\ )+\S*", text)]
    for name in dict.fromkeys(map(os.path.normpath, [*words, *quoted, *escaped])):
        # A word may follow the end of a variable or a quote that stood for the project.
        for path in dict.fromkeys([project / name, project / name.lstrip("/")]):
            path = Path(os.path.normpath(path))
            if not path.is_relative_to(project) or not os.path.isfile(path):
                continue
            with suppress(OSError), path.open("rb") as file:
                # Not every file: one that a hook writes to would need trust at each start.
                runs = path.suffix in _SUFFIXES.split() or os.access(path, os.X_OK)
                if (start := file.read(2)) == b"#!" or runs:
                    digest = hashlib.sha256(start + file.read(MAX_SCRIPT_BYTES)).hexdigest()
                    yield Item(str(path.relative_to(project)), "script", content=digest)


def _protected(text: str, variables: Mapping[str, str]) -> str:
    """The shell expands each variable itself, so that no value is ever read as code."""
    parts, within, index = list[str](), [""], 0
    while match := _TOKEN.match(text, index):
        token, start, index, quoted = match[0], index, match.end(), within[-1] == '"'
        if (name := _variable(token)) in variables:
            bare = f"${{{name}}}"
            token = bare if quoted else f'"{bare}"'
        elif token == "'" and not quoted and (end := text.find("'", index)) >= 0:
            inner, index = text[index:end], end + 1
            if _INNER_SHELL.search(text[max(0, start - 40) : start]):
                token = shlex.quote(_protected(inner, variables))
            else:
                token = f"'{_spliced(inner, variables)}'"
        elif token in ("#", "<<") and not quoted:  # quotes mean nothing in what follows
            end = text.find("\n", index) if token == "#" else -1
            index = len(text) if end < 0 else end
            token = text[start:index]
        elif token in ('"', "`") and within[-1] == token:
            within.pop()
        elif token in ('"', "`", "$(") or (token == "(" and not quoted):
            within.append(token[-1])
        elif token == ")" and within[-1] == "(":
            within.pop()
        parts.append(token)
    return "".join(parts)


def _spliced(text: str, variables: Mapping[str, str]) -> str:
    """Claude Code fills in `${NAME}` as text, and so between single quotes too."""

    def splice(match: re.Match[str]) -> str:
        name = _variable(match[0])
        return f"'\"${{{name}}}\"'" if name in variables else match[0]

    return re.sub(r"\$\{[\w.-]+\}", splice, text)


def _variable(token: str) -> str:
    name = token[1:].strip("{}") if token.startswith("$") else ""
    if name.startswith("user_config."):
        return "CLAUDE_PLUGIN_OPTION_" + re.sub(r"\W", "_", name.partition(".")[2]).upper()
    return name
