"""Makes the JSON Schema and the reference table from the settings that plugins declare."""

import json
from collections.abc import Iterable
from typing import Any

from deepcode_builtin.config.changing import kinds
from deepcode_sdk import Setting

_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_NOTES = {
    "accumulate": "adds up across layers",
    "claude": "also read from Claude Code's files",
    "untrusted": "applies in an untrusted folder",
    "sticky": "stays with a session",
    "secret": "secret",
}


def schema(declared: Iterable[Setting]) -> dict[str, Any]:
    """Unknown keys pass, as they do in DeepCode, and so does `null`, which means no value."""
    root: dict[str, Any] = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "DeepCode settings",
        "type": "object",
    }
    for setting in _in_order(declared):
        node = root
        for part in setting.key.split("."):
            node = node.setdefault("properties", {}).setdefault(part, {"type": ["object", "null"]})
        node |= {"description": setting.description, "default": setting.default}
        node["type"] = [*(_types(setting) or _TYPES.values()), "null"]
        if setting.least is not None and {int, float} & {*kinds(setting)}:
            node["minimum"] = setting.least
        if setting.choices:
            node["enum"] = [*setting.choices, None]
    return root


def markdown(declared: Iterable[Setting]) -> str:
    rows = [["Setting", "Type", "Default", "Description", "Notes"], ["---"] * 5]
    for setting in _in_order(declared):
        kind = ", ".join(f"`{choice}`" for choice in setting.choices)
        default = json.dumps(setting.default, ensure_ascii=False)
        notes = [f"`${name}`" for name in setting.variables]
        notes += [note for field, note in _NOTES.items() if getattr(setting, field)]
        rows.append(
            [
                f"`{setting.key}`",
                kind or " or ".join(_types(setting)) or "any",
                "" if setting.default in (None, "", [], {}) else f"`{default}`",
                " ".join(setting.description.split()).replace("<", "&lt;"),
                "; ".join(notes),
            ]
        )
    escaped = ([cell.replace("|", "\\|") for cell in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in escaped)


def _in_order(declared: Iterable[Setting]) -> list[Setting]:
    return sorted(declared, key=lambda setting: setting.key.lower())


def _types(setting: Setting) -> list[str]:
    return [_TYPES[kind] for kind in kinds(setting) if kind in _TYPES]
