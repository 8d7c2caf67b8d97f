"""Inserts, replaces and deletes one cell of a notebook."""

import io
import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from deepcode_builtin.notebook.cells import Cell, Notebook, joined
from deepcode_builtin.notebook.layout import Layout
from deepcode_sdk import Context, Display, ToolError, ToolResult
from deepcode_sdk.files import Change, Document, Files, Revision, real_name_note
from deepcode_sdk.text import clean

_EMPTY = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}


class Edit(NamedTuple):
    notebook_path: str
    new_source: str | None = None
    cell_id: str = ""
    cell_type: str | None = None
    edit_mode: str = "replace"


class Plan(NamedTuple):
    """`file` is what is saved. `source` is the change to the cell's text, for people to read."""

    file: Revision
    source: Revision
    display: Display
    told: str
    cell_id: str
    cell_type: str


def preview(ctx: Context, arguments: Mapping[str, Any]) -> Display:
    edit = Edit(**{key: value for key, value in arguments.items() if key in Edit._fields})
    return _plan(ctx.get(Files), edit).display


def edit_notebook(ctx: Context, edit: Edit) -> ToolResult:
    files = ctx.get(Files)
    plan = _plan(files, edit)
    files.save(plan.file)
    path, done = plan.file.after.path, edit._replace(cell_id=plan.cell_id, cell_type=plan.cell_type)
    return ToolResult(
        "\n".join([plan.told, *real_name_note(edit.notebook_path, path)]),
        summary=f"{plan.cell_id} +{plan.source.added} -{plan.source.removed}",
        display=plan.display,
        data={**done._asdict(), "notebook_path": str(path)},
    )


def _plan(files: Files, edit: Edit) -> Plan:
    path, mode, cell_id = files.resolve(edit.notebook_path), edit.edit_mode, edit.cell_id.strip()
    if path.suffix.lower() != ".ipynb":
        raise ToolError(f"{path} is not an .ipynb file. Change it with Edit.")
    if edit.new_source is None and mode != "delete":
        raise ToolError(f"new_source is needed to {mode} a cell.")
    on_disk = document = files.known(path)
    if mode == "insert" and not document.text.strip():
        document = document._replace(text=json.dumps(_EMPTY, indent=1) + "\n")
    elif document.data is None:
        document = files.read(path)  # says that it is missing, and what is near
    notebook, layout = Notebook(document), Layout(document.text)
    array = next(item for item in reversed(layout.top) if item.key == "cells")
    source = "" if mode == "delete" else clean(edit.new_source or "").replace("\r\n", "\n")
    if mode == "insert":
        index, old = notebook.index(cell_id) + 1 if cell_id else 0, ""
        cell = _new_cell(notebook, edit.cell_type or "code", source)
        change, name = layout.insert(array, index, cell), cell.get("id", f"cell-{index}")
        where = f"after {notebook.ids[index - 1]}" if index else "at the top"
        told = f"Inserted the {cell['cell_type']} cell {name} {where}."
    else:
        index = notebook.index(cell_id)
        cell, name = notebook.cells[index], notebook.ids[index]
        old = joined(cell.get("source"))
        if mode == "delete":
            change, told = layout.delete(array, index), f"Deleted the cell {name}."
        else:
            was, cell = cell, _rewritten(cell, edit.cell_type or cell["cell_type"], source)
            change = layout.replace(layout.items(array.value)[index], was, cell)
            told = f"Replaced the cell {name}" + ", and cleared its outputs" * bool(
                was.get("outputs")
            )
            told += "."
    later = notebook.cells[index + (mode == "delete") :]
    if mode != "replace" and any("id" not in other for other in later):
        told += f" Each later cell-N is now cell-(N{'+' if mode == 'insert' else '-'}1)."
    if document is not on_disk:
        whole = document.text[: change.start] + change.text + document.text[change.end :]
        change = Change(0, len(on_disk.text), whole)
    shown = _compared(files, Document(path, b""), old, source)
    title = f"{files.label(path)} ({mode} {cell['cell_type']} cell {index})"
    revision = files.revise(on_disk, [change])
    return Plan(revision, shown, Display("diff", shown.diff, title), told, name, cell["cell_type"])


def _compared(files: Files, empty: Document, old: str, new: str) -> Revision:
    old, new = (clean(text).replace("\r", "") + "\n" * bool(text) for text in (old, new))
    return files.revise(empty._replace(data=old.encode(), text=old), [Change(0, len(old), new)])


def _new_cell(notebook: Notebook, kind: str, source: str) -> Cell:
    like = "" if any(isinstance(cell.get("source"), str) for cell in notebook.cells) else []
    cell: Cell = {"cell_type": "", "metadata": {}, "source": like}
    if notebook.has_ids:
        cell["id"] = os.urandom(4).hex()
    return dict(sorted(_rewritten(cell, kind, source).items()))


def _rewritten(old: Cell, kind: str, source: str) -> Cell:
    """Outputs go with the source that made them."""
    same = source == joined(old.get("source"))
    if same and kind == old["cell_type"]:
        raise ToolError("Nothing would change: the cell already has that source.")
    lines = list(io.StringIO(source, newline="\n"))
    cell = {
        **old,
        "cell_type": kind,
        "source": source if isinstance(old.get("source"), str) else lines,
    }
    if kind == "code":
        cell |= {"execution_count": None, "outputs": []}
    invalid = ("attachments",) if kind == "code" else ("execution_count", "outputs")
    order = sorted(cell) if list(old) == sorted(old) else cell
    return {key: cell[key] for key in order if key not in invalid}
