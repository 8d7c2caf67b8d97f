"""Makes any tool's schema one that the API and the gate accept, by dropping what is unsound.

That only ever lets more arguments through, and the server checks them anyway.
"""

import math
import re
import warnings
from typing import Any
from urllib.parse import unquote

MAX_DEPTH = 80
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_SCHEMA = ("items", "additionalProperties", "propertyNames")
_TABLES = ("properties", "$defs", "definitions")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_TEXTS = ("description", "title", "format", "$ref", "x-mcp-header")
# Look-around, back-references, `\0` and the like, which engines other than JavaScript's refuse.
_EXOTIC = re.compile(r"\(\?(?!:)|\\[^dDwWsSbnrt\W]|\[\^?\]|\[[^\]]*\[|\{\d{4}|\{\d*,\d{4}")


def normalised(schema: Any) -> dict[str, Any]:
    parts: dict[str, dict[str, Any]] = {}
    sound = _sound(schema, "#", parts)
    for part in parts.values():
        if "$ref" in part and (unquote(part["$ref"]) not in parts or _is_circular(part, parts)):
            del part["$ref"]
    return {**sound, "type": "object", "properties": sound.get("properties", {})}


def _sound(schema: Any, pointer: str, parts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Adds each schema that it keeps to `parts`, by the pointer that a `$ref` would use."""
    kept = parts[pointer] = {}
    if not isinstance(schema, dict) or pointer.count("/") > MAX_DEPTH:
        return kept

    def inner(value: Any, *steps: object) -> dict[str, Any]:
        escaped = (str(step).replace("~", "~0").replace("/", "~1") for step in steps)
        return _sound(value, "/".join([pointer, *escaped]), parts)

    for key, value in schema.items():
        if key == "additionalProperties" and "patternProperties" in schema:
            continue
        if key in _TABLES and isinstance(value, dict):
            kept[key] = {name: inner(item, key, name) for name, item in value.items()}
        elif key in _SCHEMA and isinstance(value, dict | bool):
            kept[key] = value if isinstance(value, bool) else inner(value, key)
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems") and isinstance(value, list):
            # Forms that have lost a keyword may overlap, which `oneOf` forbids.
            name = "anyOf" if key == "oneOf" else key
            if value and name not in kept:
                kept[name] = [inner(item, name, n) for n, item in enumerate(value)]
        elif key == "required" and isinstance(value, list):
            kept[key] = list(dict.fromkeys(name for name in value if isinstance(name, str)))
        elif _is_sound(key, value):
            kept[key] = value
    if schema.get("nullable") is True and kept.get("type") in _TYPES[:-1]:
        kept["type"] = [kept["type"], "null"]
        if None not in kept.get("enum", [None]):
            kept["enum"] = [*kept["enum"], None]
    return kept


def _is_circular(start: dict[str, Any], parts: dict[str, dict[str, Any]]) -> bool:
    """Whether its `$ref` leads back to it without going into the value, so that no check ends."""
    waiting, seen = [parts[unquote(start["$ref"])]], set()
    while waiting:
        if (part := waiting.pop()) is start:
            return True
        if part and id(part) not in seen:
            seen.add(id(part))
            target = parts.get(unquote(part.get("$ref", "")), {})
            waiting += [target, *part.get("anyOf", ()), *part.get("allOf", ())]
    return False


def _is_sound(key: str, value: Any) -> bool:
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
    if key in _TEXTS:
        return isinstance(value, str)
    return key in ("const", "default") or (key == "uniqueItems" and value is True)


def _is_portable(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="error"):
            re.compile(pattern)
    except (re.error, Warning, OverflowError, RecursionError):
        return False
    return not _EXOTIC.search(pattern)
