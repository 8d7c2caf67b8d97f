"""The LSP tool, and the new errors that a running language server finds after an edit."""

from typing import TYPE_CHECKING, Annotated, Literal

from deepcode_sdk import Call, Context, Setting, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.doctor import Check
from deepcode_sdk.files import path_effect
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.lsp.pool import Pool

_ = translator(__file__)
pools: dict[Context, "Pool"] = {}
"""For each root session that has used the tool. The hooks of any other have nothing to do."""


@tool(name="LSP", read_only=True, deferred=True, effects=path_effect("read"), subject="file_path")
async def lsp(
    ctx: Context,
    operation: Literal[
        "goToDefinition",
        "goToImplementation",
        "findReferences",
        "hover",
        "incomingCalls",
        "outgoingCalls",
        "documentSymbol",
        "workspaceSymbol",
        "diagnostics",
    ],
    file_path: Annotated[str, "A file that defines or uses the symbol. It picks the server."],
    symbol: Annotated[str, "name or Class.method; for workspaceSymbol, part of one"] = "",
    line: Annotated[int, "From 1. Only to say which use of the symbol is meant."] = 0,
    character: Annotated[int, "From 1. Not needed with symbol."] = 0,
    offset: int = 0,
) -> ToolResult:
    """Exact references, types, compile errors. Asks a language server. documentSymbol and
    diagnostics need only the file. Once a server runs, edits report the errors that they cause."""
    from deepcode_builtin.lsp.operations import Asked, answer

    return await answer(ctx, Asked(operation, file_path, symbol, line, character, max(0, offset)))


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [lsp]


@hookimpl
def deepcode_settings() -> list[Setting]:
    edits = "How long an edit waits for a language server's errors; 0 turns that off."
    return [
        Setting("lspServers", dict, {}, "Language servers, by name."),
        Setting("lsp.timeoutSeconds", float, 30, "How long a call waits for a language server."),
        Setting("lsp.editSeconds", float, 2, edits),
    ]


@hookimpl
def deepcode_contributions() -> list[Check]:
    return [Check("lsp", _("Language servers"), lazy(f"{__name__}.check:run"))]


@hookimpl
async def deepcode_before_call(ctx: Context, call: Call) -> None:
    if pool := pools.get(ctx.lineage[-1]):
        await pool.edits.before(ctx, call)


@hookimpl(trylast=True)  # after a hook of the user's has formatted the file
async def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> ToolResult | None:
    pool = pools.get(ctx.lineage[-1])
    return await pool.edits.after(ctx, call, result) if pool else None


@hookimpl
async def deepcode_session_end(ctx: Context) -> None:
    if pool := pools.get(ctx.lineage[-1]):
        await pool.leave(ctx)
