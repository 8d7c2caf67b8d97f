"""Shows the model a notebook by cell, with its outputs trimmed."""

import asyncio
import base64
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from deepcode_builtin.notebook.cells import Cell, Notebook, joined
from deepcode_sdk import Context, DeepCodeError, Image, ToolError, ToolResult, images
from deepcode_sdk.documents import Reading
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import without_colours

_ = translator(__file__)
MAX_PAGE_CHARS = 80_000
MAX_SOURCE_CHARS = 20_000
MAX_OUTPUT_CHARS = 2_000
MAX_PICTURES = 5
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXTS = ("text/markdown", "text/plain", "text/latex", "text/html", "application/json")


async def show(ctx: Context, reading: Reading) -> ToolResult:
    files = ctx.get(Files)
    document = reading.document or files.read(reading.path)  # which says that it is binary
    notebook, alone = Notebook(document), reading.limit == 1
    total = len(notebook.cells)
    first = max(0, total + reading.offset) if reading.offset < 0 else reading.offset
    if first >= max(total, 1):
        raise ToolError(f"{reading.path} has only {total} cells, and offset counts them from 0.")
    shown, room, trimmed = list[str](), MAX_PAGE_CHARS, False
    for index in range(first, total)[: reading.limit if reading.limit > 0 else None]:
        text, cut = _cell(notebook, index, alone)
        if (room := room - len(text)) < 0 and shown:
            break
        shown.append(text)
        trimmed |= cut
    files.show(document)
    end = first + len(shown)
    facts = [f"notebook of {total} cells", *_language(notebook), "change it with NotebookEdit"]
    if end < total:
        facts.append(f"continue with offset={end}")
    if trimmed and not alone:
        facts.append("for all of a cell and its pictures, Read with offset=its index and limit=1")
    pictures = await asyncio.to_thread(_pictures, notebook.cells[first]) if alone and total else ()
    return ToolResult(
        "\n".join([*shown, f"[{'; '.join(facts)}]"]),
        images=pictures,
        summary=_("{count} of {total} cells").format(count=len(shown), total=total),
        data={"type": "notebook", "file": {"filePath": str(reading.path), "totalCells": total}},
    )


def _cell(notebook: Notebook, index: int, alone: bool) -> tuple[str, bool]:
    """A cell as the model sees it, and whether any of it is left out."""
    cell = notebook.cells[index]
    source, output = joined(cell.get("source")), "\n".join(map(_output, _outputs(cell)))
    short_source = _trimmed(source, MAX_PAGE_CHARS if alone else MAX_SOURCE_CHARS)
    short_output = _trimmed(output, MAX_PAGE_CHARS if alone else MAX_OUTPUT_CHARS)
    lines = [f'<cell index="{index}" id="{notebook.ids[index]}" type="{cell["cell_type"]}">']
    lines += [
        short_source,
        *([f"<output>\n{short_output}\n</output>"] if output else []),
        "</cell>",
    ]
    cut = (short_source, short_output) != (source, output) or any(_encoded_pictures(cell))
    return "\n".join(lines), cut


def _outputs(cell: Cell) -> list[dict[str, Any]]:
    """A Markdown cell's attachments count as outputs."""
    outputs = cell.get("outputs")
    found = (
        [item for item in outputs if isinstance(item, dict)] if isinstance(outputs, list) else []
    )
    return found + [{"data": bundle} for bundle in _object(cell, "attachments").values()]


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        trace = output.get("traceback")
        last = f"{output.get('ename')}: {output.get('evalue')}"
        return _plain("\n".join(map(str, trace)) if trace and isinstance(trace, list) else last)
    data = _object(output, "data")
    best = next((kind for kind in _TEXTS if kind in data), None)
    text = _plain(joined(data[best] if best else output.get("text")))
    others = [kind for kind in data if kind.startswith("image/") or not best]
    notes = [f"[{kind}, {len(joined(data[kind])):,} characters]" for kind in others]
    return "\n".join(filter(None, [text, *notes]))


def _plain(text: str) -> str:
    """What a terminal would leave of it: a progress bar redraws its line thousands of times."""
    lines = without_colours(text).rstrip("\n").split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


def _trimmed(text: str, limit: int) -> str:
    if len(text) > limit:  # pasted pictures go first
        text = re.sub(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}", "[… cut …]", text)
    if len(text) <= limit:
        return text
    return (
        f"{text[: limit // 2]}\n[… {len(text) - limit:,} characters cut …]\n{text[-limit // 2 :]}"
    )


def _encoded_pictures(cell: Cell) -> Iterator[str]:
    for data in (_object(output, "data") for output in _outputs(cell)):
        yield from [joined(data[kind]) for kind in _PICTURES if kind in data][:1]


def _pictures(cell: Cell) -> tuple[Image, ...]:
    found = []
    for encoded in list(_encoded_pictures(cell))[:MAX_PICTURES]:
        with suppress(ValueError, DeepCodeError):  # the text still names a damaged one
            found.append(images.prepare(base64.b64decode(encoded)))
    return tuple(found)


def _language(notebook: Notebook) -> list[str]:
    metadata = _object(notebook.content, "metadata")
    name = _object(metadata, "language_info").get("name")
    name = name or _object(metadata, "kernelspec").get("language")
    return [f"language {str(name)[:40]}"] if name else []


def _object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    return value if isinstance(value := parent.get(key), dict) else {}
