"""Shows the model some pages of a PDF file."""

import re
import unicodedata

from deepcode_sdk import Context, ToolError, ToolResult
from deepcode_sdk.documents import Pdf, PdfPage, Reading
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator

_ = translator(__file__)
DEFAULT_PAGES = 20
MAX_PAGES = 100
MAX_CHARS = 80_000
MAX_PICTURES = 5
_END = 10**9
_SPAN = re.compile(r"([0-9]{1,8})(?:\s*([-–~])\s*([0-9]{1,8})?)?")


async def show(ctx: Context, reading: Reading) -> ToolResult:
    label, spans = ctx.get(Files).label(reading.path), _spans(reading)
    most = MAX_PAGES if reading.pages or reading.limit > 0 else DEFAULT_PAGES
    wanted = sorted({number for span in spans for number in span[: most + 1]})[: most + 1]
    total, pages = await ctx.get(Pdf).text(
        reading.data, label, wanted[:most], MAX_CHARS, MAX_PICTURES
    )
    if not pages:
        raise ToolError(f"{label} has only {total} pages.")
    first, last = pages[0].number, pages[-1].number
    facts = f"{len(pages)} of {total} pages"
    if rest := [number for number in wanted if last < number <= total]:
        facts += f'; continue with pages="{rest[0]}-{min(total, rest[0] + DEFAULT_PAGES - 1)}"'
    return ToolResult(
        "\n".join([*map(_shown, pages), f"[{facts}]"]),
        images=tuple(page.picture for page in pages if page.picture),
        summary=_("pages {first}-{last} of {total}").format(first=first, last=last, total=total),
        data={"type": "pdf", "file": {"filePath": str(reading.path), "totalPages": total}},
    )


def _spans(reading: Reading) -> list[range]:
    """The pages that `pages` names, or else `offset` and `limit`."""
    if not reading.pages.strip():
        first = max(1, reading.offset)
        return [range(first, first + reading.limit if reading.limit > 0 else _END)]
    spans = []
    for part in filter(
        None, map(str.strip, unicodedata.normalize("NFKC", reading.pages).split(","))
    ):
        found = _SPAN.fullmatch(part)
        last = int(found[3] or (_END if found[2] else found[1])) if found else 0
        spans.append(range(int(found[1]), last + 1) if found else range(0))
    if not spans or not all(span and span.start for span in spans):
        raise ToolError('pages counts from 1, and is written as "3", "1-5", "10-" or "1,4-6".')
    return spans


def _shown(page: PdfPage) -> str:
    text = page.text or ("[No text: see the picture.]" if page.picture else "[Blank.]")
    if (rest := len(text) - MAX_CHARS) > 0:
        text = f"{text[:MAX_CHARS]}[… {rest:,} more characters]"
    return f'<page number="{page.number}">\n{text}\n</page>'
