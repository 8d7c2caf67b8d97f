"""Turns a download into the text or picture that the model is to see."""

import asyncio
import re
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.web_fetch.decoding import decode
from deepcode_builtin.web_fetch.download import Download
from deepcode_sdk import Context, Image, images
from deepcode_sdk.documents import Pdf, convert

MAX_PDF_PAGES = 2_000
MAX_PDF_CHARS = 5_000_000
_HTML = re.compile(r"\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.IGNORECASE)


class Page(NamedTuple):
    """`note` is DeepCode's own remark on the text, and `size` counts the bytes that came."""

    url: str
    status: int
    size: int
    private: bool
    text: str = ""
    note: str = ""
    pictures: tuple[Image, ...] = ()


async def page_of(ctx: Context, got: Download) -> Page:
    page = Page(
        str(got.url.copy_with(fragment=None)), got.response.status_code, len(got.data), got.private
    )
    if got.kind == "image":
        return page._replace(pictures=(await asyncio.to_thread(images.prepare, got.data),))
    if got.kind == "pdf":
        return await _pdf(ctx, page, got.data)
    text = await asyncio.to_thread(decode, got.data, got.response.charset_encoding or "")
    named = got.response.headers.get("content-type", "").lower().partition(";")[0]
    note = f"the end is missing, since {got.cut}" if got.cut else ""
    if "html" in named or (named != "text/plain" and _HTML.match(text)):
        script = Path(__file__).with_name("to_markdown.py")
        text = await convert(ctx, script, text.encode(), "The page", url=page.url)
        note = note or ("" if text else "it has no text, and may need JavaScript")
    return page._replace(text=text, note=note)


async def _pdf(ctx: Context, page: Page, data: bytes) -> Page:
    wanted = range(1, MAX_PDF_PAGES + 1)
    total, pages = await ctx.get(Pdf).text(data, "The PDF", wanted, MAX_PDF_CHARS)
    text = "\n\n".join(f"## Page {found.number}\n\n{found.text}" for found in pages if found.text)
    note = f"a PDF of {total} pages"
    if len(pages) < total or not text:
        lack = f"only {len(pages)} are here" if text else "none has text"
        note += f", of which {lack}: download it with Bash, and Read it"
    return page._replace(text=text, note=note)
