"""The Write tool."""

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.files import Files, path_effect


@tool(
    name="Write",
    effects=path_effect("write"),
    preview=lazy("deepcode_builtin.write.writing:preview"),
)
async def write(ctx: Context, file_path: str, content: str) -> ToolResult:
    """Create a file, or replace all of one that you have read. Prefer Edit for changes."""
    from deepcode_builtin.write.writing import write_file

    return write_file(ctx, file_path, content)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [write]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]
