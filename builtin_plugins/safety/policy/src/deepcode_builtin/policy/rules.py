"""Reads one permission rule, and says which tools, commands and hosts it is about."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import urlsplit

from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import EFFECTS

_ = translator(__file__)
_FORM = re.compile(r"([\w*.-]+)\s*(?:\((.*)\))?", re.DOTALL | re.ASCII)
_EDITORS = ("Write", "MultiEdit", "NotebookEdit")
_COMMON = ("Bash", "Read", "Edit", "Write", "Grep", "Glob", "WebFetch", "WebSearch", *EFFECTS)


class Rule(NamedTuple):
    """`source` says where it was written, and `root` is what a leading `/` in a path stands for."""

    text: str
    tool: str
    specifier: str
    source: str = ""
    root: str = ""

    @property
    def is_path(self) -> bool:
        return self.tool in ("Read", "Edit") and bool(self.specifier)

    @property
    def domain(self) -> str:
        head, _colon, host = self.specifier.partition(":")
        return host.strip().lower().rstrip(".") if head == "domain" else ""

    def names(self, tool: str) -> bool:
        server = self.tool.startswith("mcp__") and self.tool.count("__") == 1
        return wildcard(tool, self.tool) or (server and wildcard(tool, f"{self.tool}__*"))

    def fits(self, text: str) -> bool:
        """`ls *` and `ls:*` take `ls` and `ls -l`; `ls*` takes `lsof` as well."""
        if self.specifier.endswith((":*", " *")):
            stem = self.specifier[:-2].rstrip()
            return wildcard(text, f"{stem} *") or wildcard(text, stem)
        return wildcard(text, self.specifier)

    def reaches(self, address: str) -> bool:
        try:
            host = urlsplit(
                address.replace("\\", "/") if "://" in address else f"//{address}"
            ).hostname
        except ValueError:
            return False
        return bool(self.domain and host) and wildcard((host or "").rstrip("."), self.domain)


def wildcard(text: str, pattern: str) -> bool:
    """Only `*` is special."""
    if "*" not in pattern:
        return text == pattern
    return fnmatchcase(text, pattern.replace("[", "[[]").replace("?", "[?]"))


def parse_rule(text: object, decision: str, source: str = "", root: str = "") -> Rule:
    """Raises `ValueError`, which says what is wrong."""
    if not isinstance(text, str) or not (form := _FORM.fullmatch(text.strip())):
        raise ValueError(_("write it as Tool or Tool(specifier)"))
    tool, specifier = form[1], re.sub(r"\\([()])", r"\1", form[2] or "").strip()
    if form[2] is not None and not specifier:
        raise ValueError(_("the brackets are empty"))
    if re.match(r"[^(]*\)[\s,]*[A-Z]\w*\(", specifier):
        raise ValueError(_("write one rule in each item of the list"))
    if tool == "MCP":
        tool, specifier = "mcp__" + (re.sub(r"[^\w*-]", "_", specifier) or "*"), ""
        if tool == "mcp__*" and decision == "allow":
            tool = "mcp"
    if specifier == "*":
        specifier = ""
    if specifier and tool in EFFECTS:
        raise ValueError(_("an effect takes no specifier"))
    if tool in ("bash", "read", "edit", "write") or (tool.endswith("-cwd") and tool not in EFFECTS):
        raise ValueError(_("there is no such tool or effect; mind the capitals"))
    if decision == "allow" and "*" in tool and not re.match(r"mcp__[^*]+__", tool):
        raise ValueError(_("only deny and ask rules take a wildcard in the name"))
    if specifier and tool in (*_EDITORS, "Grep", "Glob"):
        tool = "Edit" if tool in _EDITORS else "Read"
        if decision == "allow":
            raise ValueError(_("write it as {rule}").format(rule=f"{tool}({specifier})"))
    if tool == "WebFetch" and specifier and not re.fullmatch(r"\w+:\s*[^/\s]+", specifier):
        raise ValueError(_("write it as {rule}").format(rule="WebFetch(domain:example.com)"))
    if tool in ("Read", "Edit") and (specifier[:1] == "!" or specifier[-1:] == "\\"):
        raise ValueError(_("a path cannot start with ! or end with a backslash"))
    return Rule(text.strip(), "Task" if tool == "Agent" else tool, specifier, source, root)


def likely_meant(name: str) -> str:
    """The common tool or effect that a name is a slip for, if any."""
    if name in _COMMON or name.startswith("mcp__") or "*" in name:
        return ""
    from difflib import get_close_matches

    known = {common.lower(): common for common in _COMMON}
    return next((known[close] for close in get_close_matches(name.lower(), known, 1, 0.75)), "")


def split_rules(text: str) -> Iterator[str]:
    """The rules in a flag's value, which commas or spaces keep apart."""
    start = depth = 0
    for index, character in enumerate(text):
        depth += (character == "(") - (character == ")")
        # `Bash (ls)` must not fall apart into a rule for all of Bash.
        gap = character.isspace() and not text[index:].lstrip().startswith("(")
        if depth <= 0 and (character == "," or gap):
            yield from filter(None, [text[start:index]])
            start = index + 1
    yield from filter(None, [text[start:]])
