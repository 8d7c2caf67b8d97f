"""Finds the short rules that "for this session" and "always" would add."""

import os
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from deepcode_builtin.policy import paths
from deepcode_builtin.policy.parts import ON_FILES, Act, Part
from deepcode_builtin.policy.rulebook import Rulebook
from deepcode_builtin.policy.rules import parse_rule
from deepcode_sdk import Call

MAX_RULES = 5
MAX_RULE_CHARS = 120


def rules_for(book: Rulebook, call: Call, wanting: Sequence[tuple[Part, Act]]) -> tuple[str, ...]:
    """Rules that are sure to allow all that is `wanting`, or else none."""
    texts: dict[str, None] = {}
    for part, act in wanting:
        try:
            text = _rule_for(book, call, part, act)
            works = book.permits(parse_rule(text, "allow"), call, part, act)
        except ValueError:
            return ()
        texts[text] = None
        if not works or len(text) > MAX_RULE_CHARS or not text.isprintable():
            return ()
    return tuple(texts) if len(texts) <= MAX_RULES else ()


def _rule_for(book: Rulebook, call: Call, part: Part, act: Act) -> str:
    on_files = all(act.kind in ON_FILES for act in part.acts) and not part.risks
    if part.spellings and (not on_files or (part.prefix and act.kind in ("write", "delete"))):
        if part.prefix:
            return f"Bash({part.prefix} *)"
        # The same words must mean the same deed: no variables, and no bare `sh` that reads a pipe.
        varies = re.search(r"[*$`]|^[^\s=]+( -(?!-test$)\S*)*$", part.text)
        return "" if varies else f"Bash({part.spellings[-1]})"
    if act.kind in ON_FILES and act.target:
        return _path_rule(book, act)
    if part.text != call.name:
        return ""
    host = urlsplit(act.target).hostname if act.kind == "network" else ""
    return f"{call.name}(domain:{host})" if host else "" if act.kind in ON_FILES else call.name


def _path_rule(book: Rulebook, act: Act) -> str:
    """All of the project, or the folder of a file outside it, unless that is too much to give."""
    written, tool = book.written, "Read" if act.kind in ("read", "list") else "Edit"
    path = paths.ends(act.target, act.kind != "delete")[1]
    if book.label(act).endswith("-in-cwd") and paths.within(path, written.folders[0]):
        return f"{tool}(./**)"
    folder = path if os.path.isdir(path) else os.path.dirname(path)
    home = os.path.realpath(os.path.expanduser("~"))
    wide = paths.is_vital(folder, written.folders[:1])
    if wide or any(paths.within(path, keys) for keys in written.keys):
        if folder == path:
            return ""
        chosen, tail = path, ""
    else:
        chosen, tail = folder, "/**"
    chosen = f"~{chosen[len(home) :]}" if paths.within(chosen, home) else f"/{chosen}"
    return "" if re.search(r"[*?[\\]", chosen) else f"{tool}({chosen}{tail})"
