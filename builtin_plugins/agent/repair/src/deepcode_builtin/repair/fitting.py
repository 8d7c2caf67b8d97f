"""Fits a call's name and arguments to its tool's schema, where that takes no guess."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve

from deepcode_builtin.repair.loose_json import parse
from deepcode_sdk import Call, Context, Tool

MAX_DEPTH = 16
MAX_NOTES = 5
_WRAPPERS = ("arguments", "args", "parameters", "params", "input")
# What other harnesses, on which the models were trained too, call the same arguments.
_FILE = {"path": "file_path", "file": "file_path"}
_OLD = dict.fromkeys(("old_str", "old_text", "oldText"), "old_string")
_NEW = dict.fromkeys(("new_str", "new_text", "newText"), "new_string")
_SYNONYMS = {
    "Read": _FILE,
    "Write": _FILE | {"contents": "content", "file_text": "content"},
    "Edit": _FILE | _OLD | _NEW,
    "Grep": {"include": "glob"},
    "Bash": {"cmd": "command", "timeoutMs": "timeout"},
}
_TYPES = {"string": str, "boolean": bool, "array": list, "object": dict, "null": type(None)}
Schema = Mapping[str, Any]


def fitted(ctx: Context, call: Call) -> Call:
    notes: list[str] = []
    tool = ctx.registry.find(Tool, call.name)
    if tool is None:
        named = {name: t for t in ctx.tools.values() for name in (t.name, *t.aliases)}
        if not (name := _respelt(call.name.removeprefix("functions."), named)):
            return call
        tool = named[name]
        notes.append(f"the tool is {tool.name}")
    fitting = _Fitting(tool, notes)
    arguments = fitting.fit(fitting.unwrapped(call.arguments), tool.spec.parameters, "", 0)
    if not notes:
        return call
    note = "Mended: " + "; ".join(list(dict.fromkeys(notes))[:MAX_NOTES])
    return evolve(call, name=tool.name, arguments=arguments, notes=(*call.notes, note))


class _Fitting:
    """Schemas come from any MCP server, so no part of one is trusted to have its proper form."""

    def __init__(self, tool: Tool, notes: list[str]) -> None:
        self._root, self._notes = tool.spec.parameters, notes
        self._synonyms = _SYNONYMS.get(tool.name, {})

    def unwrapped(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        if len(arguments) != 1 or (key := next(iter(arguments))) not in _WRAPPERS:
            return arguments
        inner = _parsed(arguments[key])
        if not isinstance(inner, dict):
            return arguments
        properties = _part(self._root, "properties", dict)
        missing = [name for name in _part(self._root, "required", list) if name != key]
        if key in properties and not (missing and all(name in inner for name in missing)):
            return arguments
        if not properties and inner:
            return arguments  # it takes anything, perhaps this very key
        self._notes.append(f"do not wrap the arguments in `{key}`")
        return inner

    def fit(self, value: Any, schema: object, where: str, depth: int) -> Any:
        forms = self._forms(schema, depth)
        matching = [form for kind, form in forms if _is(value, kind)]
        if not matching:
            readings = [(k, f, v) for k, f in forms for v in _readings(value, k)]
            if not readings or any(v != readings[0][2] for _, _, v in readings):
                return value
            kind, form, value = readings[0]
            matching = [form] if len(readings) == 1 else []
            self._notes.append(f"`{where}` takes {'an' if kind[0] in 'aio' else 'a'} {kind}")
        if len(matching) != 1:
            return value
        form = matching[0]
        if isinstance(value, dict):
            return self._members(value, form, where, depth + 1)
        if isinstance(value, list):
            return [self.fit(item, form.get("items"), f"{where}[]", depth + 1) for item in value]
        choices = _part(form, "enum", list)
        if isinstance(value, str) and value not in choices and (name := _respelt(value, choices)):
            self._notes.append(f"`{value}` is spelt `{name}`")
            return name
        return value

    def _members(self, given: Mapping[str, Any], form: Schema, where: str, depth: int) -> Any:
        properties, members = _part(form, "properties", dict), dict[str, Any]()
        for key, value in given.items():
            if key not in properties and not form.get("additionalProperties"):
                name = _respelt(self._synonyms.get(key, key), properties)
                if name and name not in given and name not in members:
                    self._notes.append(f"`{key}` is spelt `{name}`")
                    key = name
            schema = properties.get(key)
            unset = value is None and key not in _part(form, "required", list)
            if unset and not any(_is(None, kind) for kind, _ in self._forms(schema, depth)):
                self._notes.append(f"leave `{key}` out instead of null")
                continue
            members[key] = self.fit(value, schema, f"{where}.{key}" if where else key, depth)
        return members

    def _forms(self, schema: object, depth: int) -> list[tuple[str, Schema]]:
        """Each type that `schema` allows, with its rules. `any` stands for what is not known."""
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return [("any", {})]
        if (reference := _part(schema, "$ref", str)).startswith("#/"):
            target: object = self._root
            for step in reference.split("/")[1:]:
                target = target.get(step) if isinstance(target, dict) else None
            return self._forms(target, depth + 4)
        if kinds := _part(schema, "type", list) or _part(schema, "type", str).split():
            return [(str(kind), schema) for kind in kinds]
        branches = _part(schema, "anyOf", list) or _part(schema, "oneOf", list)
        forms = [form for branch in branches for form in self._forms(branch, depth + 2)]
        return forms or [("any", schema)]


def _part(schema: Schema, key: str, kind: type) -> Any:
    value = schema.get(key)
    return value if isinstance(value, kind) else kind()


def _is(value: object, kind: str) -> bool:
    if kind in ("integer", "number"):
        fraction_fits = isinstance(value, float) and (kind == "number" or value.is_integer())
        return type(value) is int or fraction_fits
    return isinstance(value, _TYPES.get(kind, object))


def _readings(value: object, kind: str) -> list[object]:
    """`value` as a `kind`, if it has one certain reading as that."""
    if kind == "string":
        return [str(value)] if type(value) is int else []
    if isinstance(value, str) and _is(parsed := _parsed(value), kind):
        return [parsed]
    # Text with a separator in it could be one item or several.
    one_item = (
        not re.search(r"[\s,;，\[]|^$", value) if isinstance(value, str) else value is not None
    )
    return [[value]] if kind == "array" and one_item else []


def _parsed(value: object) -> object:
    try:
        return parse(value) if isinstance(value, str) else value
    except ValueError:
        return value


def _respelt(word: str, names: Iterable[object]) -> str:
    """The one name that differs from `word` only in case, `_` and `-`."""

    def folded(text: str) -> str:
        return text[:1].lower() + text[1:].lower().replace("_", "").replace("-", "")

    matches = [name for name in names if isinstance(name, str) and folded(name) == folded(word)]
    is_flag = len(word.lstrip("-")) < 2  # -c is not -C
    return matches[0] if len(matches) == 1 and not is_flag else ""
