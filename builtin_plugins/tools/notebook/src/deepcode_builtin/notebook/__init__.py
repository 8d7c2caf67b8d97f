"""Jupyter notebooks for Read, and the NotebookEdit tool."""

from typing import Annotated, Literal

from deepcode_sdk import Context, Needs, Tool, ToolResult, hookimpl, lazy, tool
from deepcode_sdk.documents import Reader
from deepcode_sdk.files import Files, path_effect


@tool(
    name="NotebookEdit",
    effects=path_effect("write", "notebook_path"),
    preview=lazy("deepcode_builtin.notebook.editing:preview"),
    deferred=True,
)
async def notebook_edit(
    ctx: Context,
    notebook_path: str,
    new_source: Annotated[str | None, "The cell's whole source; not needed to delete"] = None,
    cell_id: Annotated[str, "An id that Read shows, or an index from 0"] = "",
    cell_type: Literal["code", "markdown", "raw"] | None = None,
    edit_mode: Literal["replace", "insert", "delete"] = "replace",
) -> ToolResult:
    """Edit Jupyter cells. Read the notebook first. insert adds a cell after cell_id, or at the very
    top without one; it also starts a new notebook. replace clears the cell's outputs."""
    from deepcode_builtin.notebook.editing import Edit, edit_notebook

    return edit_notebook(ctx, Edit(notebook_path, new_source, cell_id, cell_type, edit_mode))


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [notebook_edit]


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Files)]


@hookimpl
def deepcode_contributions() -> list[Reader]:
    show = lazy("deepcode_builtin.notebook.showing:show")
    return [Reader("notebook", lambda path, data: path.suffix.lower() == ".ipynb", show)]
