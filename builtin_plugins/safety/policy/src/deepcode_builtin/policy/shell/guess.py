"""Reads a line again with the values that its variables most likely have.

A guess is never grounds for allowing. It lets the rules see what `d=~; rm -rf "$d"` would do.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from tree_sitter import Node

from deepcode_builtin.policy.shell.syntax import Folders, Walk
from deepcode_builtin.policy.shell.words import Unknown, Word, expand, quoted
from deepcode_sdk.git import root

_VARIABLE = re.compile(r"\$\{?([A-Za-z_]\w*)(?::?\?[^}]*|:?-([^}$`]*))?\}?")
_SET_FOR_US = re.compile(r"TMPDIR|\w*(CACHE|PWD|RANDOM|ID)\w*|BASH\w*|HOSTNAME|REPLY|SECONDS|_")


class Guess(Walk):
    def _simple(self, nodes: Sequence[Node], here: Folders) -> tuple[Folders, Folders]:
        moved = super()._simple(nodes, here)
        if not (command := self.commands[-1]).words:
            for word in command.assignments:
                name, _, value = word.pattern.partition("=")
                if word.known and len(values := expand(word._replace(pattern=value), "")) == 1:
                    self._variables[name] = values[0]
        return moved

    def _word(self, node: Node, here: Folders, in_string: bool = False) -> Word:
        word, value = super()._word(node, here, in_string), None
        if not word.known and node.type == "command_substitution":
            value = self._printed()
        elif not word.known and (match := _VARIABLE.fullmatch(word.raw.strip())):
            value = self._value(match[1], match[2] or "")
        if value is None or (not in_string and re.search(r"\s", value)):
            return word
        return Word(word.raw, quoted(value) if in_string else quoted(value).replace("\\*", "*"))

    def _value(self, name: str, default: str) -> str | None:
        if name in self._variables:
            return self._variables[name] or default
        named = rf"(?<![\w${{]){name}\b|\b(source|eval) |(^|[\s;&])\. \S*[\w\"']"
        if _SET_FOR_US.fullmatch(name) or re.search(named.encode(), self.source):
            return None
        # One from an earlier call is gone, which turns `"$dir"/*` into `/*`.
        value = os.environ.get(name, default)
        return value if name not in os.environ or value.startswith("/") else None

    def _printed(self) -> str | None:
        """The path that the substitution, which has just been walked, would print."""
        if not self.commands or not (cwd := self.commands[-1].cwd):
            return None
        words = [name for word in self.commands[-1].words for name in expand(word, cwd)]
        match [] if any(isinstance(word, Unknown) for word in words) else words:
            case ["pwd"] | ["pwd", "-P"]:
                return cwd
            case ["git", "rev-parse", "--show-toplevel"]:
                return str(root(Path(cwd)) or cwd)
            case ["echo" | "realpath", path] | ["readlink", "-f", path]:
                return path
            case ["dirname", path]:
                return os.path.dirname(path.rstrip("/")) or "."
        return None
