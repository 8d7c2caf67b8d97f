"""Shows the model one page of a file."""

from attrs import evolve

from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.documents import Malformed, Reader, Reading
from deepcode_sdk.files import BinaryFile, Document, Files, numbered, real_name_note
from deepcode_sdk.i18n import translator

_ = translator(__file__)

DEFAULT_LINES = 2_000
MAX_LINE_CHARS = 2_000
MAX_PAGE_CHARS = 80_000


async def read_file(ctx: Context, name: str, offset: int, limit: int, pages: str) -> ToolResult:
    files = ctx.get(Files)
    path = files.resolve(name)
    notes = real_name_note(name, path)
    try:
        document = files.read(path)
    except BinaryFile as binary:
        result = await _by_reader(ctx, Reading(path, binary.data, None, offset, limit, pages))
        if result is None:
            raise
    else:
        reading = Reading(path, document.data or b"", document, offset, limit, pages)
        try:
            result = await _by_reader(ctx, reading)
        except Malformed as error:
            result, notes = None, [f"[{error}]", *notes]
        result = result or _text(files, document, offset, limit)
    return evolve(result, text="\n".join([result.text, *notes])) if notes else result


async def _by_reader(ctx: Context, reading: Reading) -> ToolResult | None:
    for reader in ctx.registry.all(Reader).values():
        if reader.accepts(reading.path, reading.data):
            return await reader.read(ctx, reading)
    return None


def _text(files: Files, document: Document, offset: int, limit: int) -> ToolResult:
    path, text = document.path, document.text
    total = text.count("\n") + (text[-1:] not in ("", "\n"))
    first = max(1, total + offset + 1 if offset < 0 else offset)
    if first > max(total, 1):
        raise ToolError(f"{path} has only {total:,} lines. Give a smaller offset.")
    start = len(text) - len(text.split("\n", first - 1)[-1])
    lines, end, cut = _page(text, start, limit if limit > 0 else DEFAULT_LINES)
    last, snippet_id = first + len(lines) - 1, files.show(document, start, end)
    facts = [f"snippet_id: {snippet_id}" if total else "The file is empty"]
    if len(lines) < total:
        facts.append(f"lines {first}-{last} of {total}")
    if last < total:
        facts.append(f"continue with offset={last + 1}")
    if document.encoding != "utf-8":
        facts.append(f"encoding {document.encoding}, which edits keep")
    if cut:
        facts.append("to see more of a cut line, Read it with limit=1, or Grep for a part of it")
    body = [numbered(lines, first)] if lines else []
    page = {"numLines": len(lines), "startLine": first, "totalLines": total}
    file = {"filePath": str(path), "content": "\n".join(lines), **page}
    return ToolResult(
        "\n".join([*body, f"[{'; '.join(facts)}]"]),
        summary=_summary(first, last, total),
        data={"type": "text", "file": file, "snippet_id": snippet_id},
    )


def _page(text: str, start: int, limit: int) -> tuple[list[str], int, bool]:
    """The lines from `start` on that fit, where they end, and whether any was cut."""
    widest = MAX_PAGE_CHARS if limit == 1 else MAX_LINE_CHARS
    lines: list[str] = []
    room, cut = MAX_PAGE_CHARS, False
    while start < len(text) and len(lines) < limit and room > 0:
        end = text.find("\n", start)
        end = len(text) if end < 0 else end
        line = text[start : min(end, start + widest)]
        if (rest := end - start - widest) > 0:
            line, cut = f"{line}[… {rest:,} more characters]", True
        lines.append(line)
        start, room = min(end + 1, len(text)), room - len(line) - len(f"{len(lines)}→\n")
    return lines, start, cut


def _summary(first: int, last: int, total: int) -> str:
    if last - first + 1 < total:
        return _("lines {first}-{last} of {total}").format(first=first, last=last, total=total)
    return _("1 line") if total == 1 else _("{count} lines").format(count=total)
