"""The Read tool."""

from typing import Annotated

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, tool
from deepcode_sdk.files import Files, path_effect


@tool(name="Read", read_only=True, effects=path_effect("read"))
async def read(
    ctx: Context,
    file_path: str,
    offset: Annotated[int, "First line"] = 1,
    limit: Annotated[int, "Lines; default 2000"] = 0,
) -> ToolResult:
    """Read a text file or an image. Each line starts with `N→`, which is not part of the file."""
    from deepcode_builtin.read.pages import read_file

    return await read_file(ctx, file_path, offset, limit)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [read]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]
