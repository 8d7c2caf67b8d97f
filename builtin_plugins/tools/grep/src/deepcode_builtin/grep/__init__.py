"""The Grep tool."""

from typing import Annotated, Literal

from deepcode_sdk import Context, Needs, Param, Tool, ToolResult, hookimpl, tool
from deepcode_sdk.files import Files, path_effect


@tool(name="Grep", read_only=True, effects=path_effect("read", "path"))
async def grep(
    ctx: Context,
    pattern: str,
    path: str = "",
    glob: str = "",
    type: Annotated[str, "e.g. py"] = "",
    output_mode: Literal["files_with_matches", "content", "count"] = "files_with_matches",
    ignore_case: Annotated[bool, Param(name="-i")] = False,
    numbers: Annotated[bool, Param(name="-n")] = True,
    only_matching: Annotated[bool, Param(name="-o")] = False,
    after: Annotated[int | None, Param(name="-A")] = None,
    before: Annotated[int | None, Param(name="-B")] = None,
    around: Annotated[int, Param(name="-C")] = 0,
    context: int = 0,
    head_limit: int = 250,
    offset: int = 0,
    multiline: bool = False,
) -> ToolResult:
    """Search files for a ripgrep regex, skipping ignored ones. output_mode content shows lines."""
    from deepcode_builtin.grep.query import Query
    from deepcode_builtin.grep.searching import Report, search

    before, after = (max(0, context or around if n is None else n) for n in (before, after))
    query = Query(pattern, ignore_case, multiline, multiline, only_matching, before, after)
    report = Report(output_mode, numbers, max(0, offset), head_limit)
    return await search(ctx, query, path, glob, type, report)


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [grep]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]
