"""The Read tool."""

from typing import Annotated

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.documents import Reader
from deepcode_sdk.files import Files, path_effect


@tool(name="Read", read_only=True, effects=path_effect("read"))
async def read(
    ctx: Context,
    file_path: str,
    offset: Annotated[int, "First line"] = 0,
    limit: Annotated[int, "Lines; default 2000"] = 0,
    pages: Annotated[str, "Of a PDF: 1-5"] = "",
) -> ToolResult:
    """Read a text file, image, PDF or notebook. Each line starts with `N→`, which is not part of
    the file."""
    from deepcode_builtin.read.pages import read_file

    return await read_file(ctx, file_path, offset, limit, pages)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [read]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]


@hookimpl
def deepcode_contributions() -> list[Reader]:
    accepts, show = (lazy(f"deepcode_builtin.read.pictures:{name}") for name in ("accepts", "show"))
    return [Reader("image", accepts, show)]
