"""`@tool`: a tool, schema included, from a typed function."""

import asyncio
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin, overload

from attrs import evolve

from deepcode_kernel.context import Context
from deepcode_kernel.declarations import Tool
from deepcode_kernel.values import Display, Effect, ToolResult, ToolSpec

__all__ = ["Param", "tool"]

_Function = Callable[..., Any]
_Effects = Callable[[Context, Mapping[str, Any]], Sequence[Effect]]
_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", dict: "object"}


class Param(NamedTuple):
    """More about an argument: `Annotated[int, Param("Lines after.", name="-A", minimum=0)]`.

    A plain string in `Annotated` is short for a description.
    """

    description: str = ""
    name: str = ""
    minimum: float | None = None


@overload
def tool(function: _Function, /) -> Tool: ...
@overload
def tool(
    *,
    name: str = "",
    description: str = "",
    read_only: bool = False,
    effects: _Effects | Sequence[Effect] | None = None,
    preview: Callable[[Context, Mapping[str, Any]], Display | None] | None = None,
    subject: str = "",
    aliases: tuple[str, ...] = (),
    deferred: bool = False,
) -> Callable[[_Function], Tool]: ...
def tool(function: _Function | None = None, /, **options: Any) -> Any:
    """Make a `Tool` of a function that returns a `ToolResult`, text, or `None`.

    The docstring describes it to the model. An argument named `ctx` gets the `Context`; the others
    may be `str`, `int`, `float`, `bool`, `Literal`, `list`, `dict`, `TypedDict` or unions of them.
    Arguments that the model invents are ignored, and it is told so. A function that is not async
    runs in a thread. `effects=()` says that it touches nothing, and so needs no approval.
    """
    if function is None:
        return lambda function: _build(function, **options)
    return _build(function)


def _build(
    function: _Function,
    name: str = "",
    description: str = "",
    effects: _Effects | Sequence[Effect] | None = None,
    subject: str = "",
    **options: Any,
) -> Tool:
    name = name or function.__name__
    if not (name.isascii() and name.replace("_", "a").replace("-", "a").isalnum()) or name[128:]:
        raise ValueError(f"the tool name {name!r} must be up to 128 of A-Z, a-z, 0-9, _ and -")
    parameters = dict(inspect.signature(function).parameters)
    wants_ctx = parameters.pop("ctx", None) is not None
    hints = typing.get_type_hints(function, include_extras=True)
    if untyped := [key for key in parameters if key not in hints]:
        raise TypeError(f"the argument {untyped[0]!r} of the tool {name} needs a type")
    required = {key for key, item in parameters.items() if item.default is item.empty}
    schema = _object({key: hints[key] for key in parameters}, required)
    keywords = dict(zip(schema["properties"], parameters, strict=True))
    integers = {key for key, item in schema["properties"].items() if item.get("type") == "integer"}

    async def run(ctx: Context, arguments: Mapping[str, Any]) -> ToolResult:
        # JSON Schema counts 2.0 as an integer, and Python does not.
        known = {k: int(v) if k in integers else v for k, v in arguments.items() if k in keywords}
        given = {keywords[key]: value for key, value in known.items()}
        if wants_ctx:
            given["ctx"] = ctx
        if inspect.iscoroutinefunction(function):
            answer = await function(**given)
        else:
            answer = await asyncio.to_thread(function, **given)
        if not isinstance(answer, ToolResult):
            answer = ToolResult("Done." if answer is None else str(answer))
        if invented := ", ".join(key for key in arguments if key not in keywords):
            answer = evolve(answer, text=f"{answer.text}\n[Ignored unknown arguments: {invented}]")
        result: ToolResult = answer
        return result

    derive = effects if effects is None or callable(effects) else _always(effects)
    spec = ToolSpec(name, description.strip() or _unwrapped(function) or name, schema)
    return Tool(spec, run, effects=derive, subject=subject or next(iter(keywords), ""), **options)


def _unwrapped(function: _Function) -> str:
    """The docstring, without the line breaks that only keep the source narrow."""
    return re.sub(r"(?<=\S)\n(?=[^\s*-])", " ", inspect.getdoc(function) or "")


def _always(effects: Sequence[Effect]) -> _Effects:
    return lambda ctx, arguments: effects


def _object(hints: Mapping[str, Any], required: set[str]) -> dict[str, Any]:
    names = {key: _param(hint).name or key for key, hint in hints.items()}
    schema = {"type": "object", "properties": {names[k]: _schema(h) for k, h in hints.items()}}
    return schema | ({"required": [names[k] for k in hints if k in required]} if required else {})


def _param(hint: Any) -> Param:
    for extra in getattr(hint, "__metadata__", ()):
        if isinstance(extra, Param | str):
            return Param(extra) if isinstance(extra, str) else extra
    optional = get_origin(hint) in (typing.Union, types.UnionType)
    return _param(get_args(hint)[0]) if optional else Param()


def _schema(hint: Any) -> dict[str, Any]:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        param = _param(hint)
        extras = {"description": param.description or None, "minimum": param.minimum}
        return _schema(inner[0]) | {key: item for key, item in extras.items() if item is not None}
    if origin in (typing.NotRequired, typing.Required):
        return _schema(inner[0])
    if origin in (typing.Union, types.UnionType):
        forms = [_schema(item) for item in inner if item is not type(None)]
        return forms[0] if len(forms) == 1 else {"anyOf": forms}
    if origin is Literal:
        return {"type": _TYPES[type(inner[0])], "enum": list(inner)}
    if (origin or hint) in (list, Sequence):
        return {"type": "array", "items": _schema(inner[0]) if inner else {}}
    if typing.is_typeddict(hint):
        fields = typing.get_type_hints(hint, include_extras=True)
        optional = {key for key, item in fields.items() if get_origin(item) is typing.NotRequired}
        return _object(fields, set(hint.__required_keys__) - optional)
    if hint is Any:
        return {}
    if (kind := dict if origin is Mapping else origin or hint) in _TYPES:
        return {"type": _TYPES[kind]}
    raise TypeError(f"{hint!r} has no JSON form, so a tool cannot take it")
