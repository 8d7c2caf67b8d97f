"""The Edit tool."""

from typing import Annotated

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.files import Files, path_effect


@tool(
    name="Edit",
    effects=path_effect("write"),
    preview=lazy("deepcode_builtin.edit.editing:preview"),
)
async def edit(
    ctx: Context,
    file_path: str,
    old_string: str,
    new_string: str,
    replace_all: bool = False,
    snippet_id: Annotated[str, "Search only this snippet"] = "",
    expected_occurrences: Annotated[int, "Fail unless this many match"] = 0,
) -> ToolResult:
    """Replace text in a file that you have read. old_string must match once, unless replace_all."""
    from deepcode_builtin.edit.editing import Edit, edit_file

    asked = Edit(file_path, old_string, new_string, replace_all, snippet_id, expected_occurrences)
    return edit_file(ctx, asked)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [edit]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]
