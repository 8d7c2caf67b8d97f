"""The CodeIndex tool: outlines, definitions and a call graph, with no server."""

from typing import Annotated, Literal

from attrs import evolve

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.doctor import Check
from deepcode_sdk.files import Files, path_effect
from deepcode_sdk.i18n import translator

_ = translator(__file__)


@tool(name="CodeIndex", read_only=True, deferred=True, effects=path_effect("read", "path"))
async def code_index(
    ctx: Context,
    operation: Literal["outline", "search", "references", "callers", "callees"],
    symbol: Annotated[str, "name or Class.method; for search, any part of one"] = "",
    path: Annotated[str, "The file to outline. Otherwise, look only in this file or folder."] = "",
    offset: int = 0,
) -> ToolResult:
    """Outlines, definitions, callers by name. Needs no set-up, for Python, JavaScript, TypeScript,
    Go, Rust, Java, C and C++. outline lists a file's definitions with their line ranges, and search
    finds definitions. references, callers and callees match names, not types."""
    from deepcode_builtin.code_index.answers import answer

    result = await answer(ctx, operation, symbol, path, max(0, offset))
    return evolve(result, summary=f"{symbol or path} · {result.summary}")


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [code_index]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("code_index", _("Code index"), lazy(f"{__name__}.check:run"))]
