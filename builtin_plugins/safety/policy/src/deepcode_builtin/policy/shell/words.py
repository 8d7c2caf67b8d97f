"""Expands words as the shell would, and sorts a command's words into flags and operands."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from deepcode_builtin.policy.parts import Act, everything

MAX_MATCHES = 5_000
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_BRACES = re.compile(r"((?:\\.|[^\\])*?)\{((?:\\.|[^\\{}])*,(?:\\.|[^\\{}])*)\}(.*)", re.DOTALL)
_DEVICES = re.compile(r"/dev/(null|zero|u?random|std(in|out|err)|fd/[012])")


class Unknown(str):
    """A word whose value only the shell will know."""


class Found(str):
    """Stands for the names that a search finds below this folder."""


class Word(NamedTuple):
    """`pattern` is the word with a backslash before each quoted character."""

    raw: str
    pattern: str
    known: bool = True

    @property
    def text(self) -> str:
        return _ESCAPE.sub(r"\1", self.pattern)


def quoted(text: str) -> str:
    return re.sub(r"([^\w/.-])", r"\\\1", text)


def expand(word: Word, cwd: str) -> list[str]:
    """The arguments that a word becomes, through braces, `~` and globs."""
    found: list[str] = []
    waiting = [word.pattern]
    while waiting and word.known and len(found) + len(waiting) <= MAX_MATCHES:
        pattern = waiting.pop()
        bare = _ESCAPE.sub("_", pattern)
        if "{" in bare and len(bare) < 1_000 and (braces := _BRACES.fullmatch(pattern)):
            choices = re.findall(r"((?:\\.|[^\\,])*),", f"{braces[2]},", re.DOTALL)
            waiting += [braces[1] + choice + braces[3] for choice in reversed(choices)]
            continue
        if bare.partition("/")[0] == "~":
            pattern = quoted(os.path.expanduser("~")) + pattern[1:]
        elif bare.startswith("~"):
            break
        if re.search(r"\{.*(,|\.\.)(?<!\d\.\.).*\}|\[[:=.]", bare):
            break
        text = _ESCAPE.sub(r"\1", pattern)
        if re.search(r"[*?[]", bare):
            magic = _ESCAPE.sub(lambda match: glob.escape(match[1]), pattern.replace("[^", "[!"))
            matches = glob.iglob(magic, root_dir=cwd or "/") if cwd or text[0] == "/" else iter(())
            found += sorted(islice(matches, MAX_MATCHES + 1)) or [text]
        else:
            found.append(text)
        if not waiting and len(found) <= MAX_MATCHES:
            return found
    return [Unknown(word.text)]


def destination(words: Sequence[Word], cwd: str) -> str:
    """Where the shell is after this command has succeeded."""
    names = [word.text for word in words]
    if names[:1] not in (["cd"], ["pushd"]):
        wrapped = names[:1] in (["builtin"], ["command"], ["time"], ["eval"], ["popd"])
        return "" if wrapped and re.search(r"\b(cd|pushd|popd)\b", " ".join(names)) else cwd
    target, *more = [name for word in words[1:] for name in expand(word, cwd)] or [Unknown()]
    if names == ["cd"]:
        return os.path.expanduser("~")
    if more or isinstance(target, Unknown) or target.startswith(("-", "+")):
        return ""
    return os.path.normpath(os.path.join(cwd, target)) if cwd or target.startswith("/") else ""


def on_file(
    kind: str, name: str, cwd: str, below: Callable[[str], bool] | None = None
) -> list[Act]:
    """The act of a command on the file that one of its arguments names."""
    if isinstance(name, Unknown) or not (cwd or name.startswith("/")):
        return [Act(kind)]
    if (name == "-" and kind == "read") or (kind != "delete" and _DEVICES.fullmatch(name)):
        return []
    if name.startswith(("/dev/tcp/", "/dev/udp/")):
        return [Act("network", name.split("/")[3])]
    return [Act(kind, os.path.join(cwd, name), everything if isinstance(name, Found) else below)]


class Arguments:
    """`valued` names the flags that take a value, as in `"-n -c --lines"`."""

    def __init__(self, words: Sequence[str], valued: str = "") -> None:
        self.flags: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.known = not any(isinstance(word, Unknown) for word in words)
        takes, rest = valued.split(), iter(words)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word == "-" or not word.startswith("-") or isinstance(word, Unknown):
                self.operands.append(word)
            elif word.startswith("--"):
                name, equals, value = word.partition("=")
                self.flags.append((name, next(rest, "") if name in takes and not equals else value))
            else:
                for end, letter in enumerate(word[1:], 2):
                    if f"-{letter}" in takes:
                        self.flags.append((f"-{letter}", word[end:] or next(rest, "")))
                        break
                    self.flags.append((f"-{letter}", ""))

    def values(self, names: str) -> list[str]:
        """The values of these flags. A long one counts when it is cut short, as getopt has it."""
        wanted = names.split()
        return [value for flag, value in self.flags if any(n.startswith(flag) for n in wanted)]

    def has(self, names: str) -> bool:
        return bool(self.values(names))

    def only(self, names: str) -> bool:
        return {flag for flag, _ in self.flags} <= set(names.split())
