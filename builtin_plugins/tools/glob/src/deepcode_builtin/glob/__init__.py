"""The Glob tool."""

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.files import Files


@tool(name="Glob", read_only=True, effects=lazy("deepcode_builtin.glob.finding:effects"))
async def glob(ctx: Context, pattern: str, path: str = "") -> ToolResult:
    """List files by name, as in `src/**/*.{ts,tsx}`, newest first, skipping ignored ones."""
    from deepcode_builtin.glob.finding import find_files

    return await find_files(ctx, pattern, path)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [glob]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]
