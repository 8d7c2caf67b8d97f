"""Makes any tool's schema one that the API and the gate accept, by dropping what is unsound.

That only ever lets more arguments through, and the server checks them anyway.
"""

import math
import re
import warnings
from typing import Any

MAX_DEPTH = 40
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_SCHEMA = ("items", "additionalProperties", "propertyNames")
_TABLES = ("properties", "$defs", "definitions")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TEXTS = ("description", "title", "format")
# Look-around, back-references, `\0` and the like, which engines other than JavaScript's refuse.
_EXOTIC = re.compile(r"\(\?(?!:)|\\[^dDwWsSbnrt\W]|\[\^?\]|\[[^\]]*\[|\{\d{4}|\{\d*,\d{4}")


def normalised(schema: Any) -> dict[str, Any]:
    root = schema if isinstance(schema, dict) else {}
    sound = _sound(root, root, 0)
    return {**sound, "type": "object", "properties": sound.get("properties", {})}


def _sound(schema: Any, root: dict[str, Any], depth: int) -> dict[str, Any]:
    if not isinstance(schema, dict) or depth > MAX_DEPTH:
        return {}

    def inner(value: Any) -> dict[str, Any]:
        return _sound(value, root, depth + 1)

    kept: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _TABLES and isinstance(value, dict):
            kept[key] = {name: inner(item) for name, item in value.items()}
        elif key in _SCHEMA and isinstance(value, dict | bool):
            kept[key] = value if isinstance(value, bool) else inner(value)
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            if value:  # forms that have lost a keyword may overlap, which `oneOf` forbids
                kept["anyOf" if key == "oneOf" else key] = [inner(item) for item in value]
        elif key == "required" and isinstance(value, list):
            kept[key] = list(dict.fromkeys(name for name in value if isinstance(name, str)))
        elif _is_sound(key, value, root):
            kept[key] = value
    if "patternProperties" in schema:
        kept.pop("additionalProperties", None)
    if schema.get("nullable") is True and kept.get("type") in _TYPES[:-1]:
        kept["type"] = [kept["type"], "null"]
    return kept


def _is_sound(key: str, value: Any, root: dict[str, Any]) -> bool:
    if key == "type":
        names = value if isinstance(value, list) else [value]
        return all(name in _TYPES for name in names) and 0 < len(names) == len(set(names))
    if key in _BOUNDS:
        return type(value) is int or (type(value) is float and math.isfinite(value))
    if key in _COUNTS:
        return type(value) is int and value >= 0
    if key in ("enum", "examples"):
        return isinstance(value, list) and bool(value)
    if key == "pattern":
        return isinstance(value, str) and _is_portable(value)
    if key == "$ref":
        table, _slash, name = str(value).removeprefix("#/").partition("/")
        local = str(value).startswith("#/") and table in _TABLES and not re.search("[/~%]", name)
        return local and isinstance(root.get(table), dict) and name in root[table]
    if key in _TEXTS or key == "x-mcp-header":
        return isinstance(value, str)
    return key in ("const", "default") or (key == "uniqueItems" and value is True)


def _is_portable(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return not _EXOTIC.search(pattern)
