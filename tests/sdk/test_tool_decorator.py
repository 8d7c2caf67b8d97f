from typing import Annotated, Literal, NotRequired, TypedDict

import pytest

from deepcode_sdk import Context, Param, tool


class Point(TypedDict):
    x: int
    label: NotRequired[str]


@tool(effects=())
def plot(
    ctx: Context,
    points: list[Point],
    style: Literal["dots", "lines"] = "dots",
    after: Annotated[int, Param("Lines after.", name="-A", minimum=0)] = 0,
    title: Annotated[str, "Shown on top."] | None = None,
):
    """Draw some
    points."""
    return f"{len(points)} {style} {after!r} in {ctx.cwd.name}"


def test_the_schema_comes_from_the_signature():
    point = {"x": {"type": "integer"}, "label": {"type": "string"}}
    assert plot.spec.description == "Draw some points."
    assert plot.spec.parameters == {
        "type": "object",
        "properties": {
            "points": {
                "type": "array",
                "items": {"type": "object", "properties": point, "required": ["x"]},
            },
            "style": {"type": "string", "enum": ["dots", "lines"]},
            "-A": {"type": "integer", "description": "Lines after.", "minimum": 0},
            "title": {"type": "string", "description": "Shown on top."},
        },
        "required": ["points"],
    }


def test_arguments_are_mapped_and_invented_ones_reported(deepcode):
    deepcode.add(plot)
    result = deepcode.call("plot", points=[{"x": 1}], colour="red", **{"-A": 2.0})
    assert result.text == "1 dots 2 in project\n[Ignored unknown arguments: colour]"


def test_what_cannot_be_a_tool_is_refused_when_it_is_defined():
    def untyped(x): ...
    def opaque(x: bytes): ...

    with pytest.raises(TypeError, match="needs a type"):
        tool(untyped)
    with pytest.raises(TypeError, match="no JSON form"):
        tool(opaque)
    with pytest.raises(ValueError, match="tool name"):
        tool(name="查天气")(lambda: None)
