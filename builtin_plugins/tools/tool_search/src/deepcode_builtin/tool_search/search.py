"""Finds tools by name or by keyword, and spells out their schemas."""

import json
import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from deepcode_builtin.tool_search.shelf import BRIDGE
from deepcode_sdk import Tool, ToolResult

MAX_FOUND = 5
MAX_SELECTED = 20
_MAX_NAMED = 30
# Words, the parts of camelCase and snake_case, and Chinese characters two at a time.
_TERM = re.compile(r"([A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+)|(?=([^\x00-\x7f\W]{2}))")


def search(tools: Mapping[str, Tool], deferred: Sequence[Tool], query: str) -> ToolResult:
    names = re.split(r"[\s,]+", query.strip().removeprefix("select:").strip())
    known = {alias.lower(): tool for tool in tools.values() for alias in tool.aliases}
    known |= {name.lower(): tool for name, tool in tools.items()}
    notes: list[str] = []
    if query.strip().startswith("select:") or all(name in tools for name in names):
        found = [
            tools.get(n) or known[n.lower()] for n in names[:MAX_SELECTED] if n.lower() in known
        ]
        for name in (name for name in names[:MAX_SELECTED] if name.lower() not in known):
            bare = [full for full in tools if full.endswith(f"__{name}")][:_MAX_NAMED]
            similar = ", ".join(bare or get_close_matches(name, tools, 3, 0.5))
            notes.append(f"There is no tool {name!r}." + (similar and f" Similar: {similar}."))
        if names[MAX_SELECTED:]:
            notes.append(f"Only the first {MAX_SELECTED} names were looked up.")
    else:
        ranked = _ranked(deferred, query)
        found = ranked[:MAX_FOUND]
        rest = ", ".join(t.name for t in (ranked[MAX_FOUND:] if found else deferred)[:_MAX_NAMED])
        if not found:
            notes.append("Nothing matches." + (rest and f" Some deferred tools: {rest}."))
        elif rest:
            notes.append(f"These match less well: {rest}.")
    if found:
        notes.append(f"Call these through {BRIDGE}.")
    summary = ", ".join(tool.name for tool in found)
    return ToolResult("\n".join([*map(_schema, found), *notes]), summary=summary)


def _ranked(tools: Sequence[Tool], query: str) -> list[Tool]:
    """A term counts for more in a name than in a description, and the rarer it is."""
    terms = _terms(query)
    hits = [(_terms(t.name) & terms, _terms(t.spec.description) & terms) for t in tools]
    spread = {term: sum(term in name or term in about for name, about in hits) for term in terms}
    scores = [
        sum((3 if term in name else 1) / spread[term] ** 0.5 for term in sorted(name | about))
        for name, about in hits
    ]
    order = sorted(range(len(tools)), key=lambda index: -scores[index])
    return [tools[index] for index in order if scores[index]]


def _terms(text: str) -> set[str]:
    return {(word or pair).lower().removesuffix("s") for word, pair in _TERM.findall(text)} - {""}


def _schema(tool: Tool) -> str:
    spec = tool.spec
    data = {"name": spec.name, "description": spec.description, "parameters": spec.parameters}
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))
