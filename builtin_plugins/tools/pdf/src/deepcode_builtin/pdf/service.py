"""The `Pdf` service."""

import asyncio
import base64
from collections.abc import Sequence
from pathlib import Path

from deepcode_sdk import Context, images
from deepcode_sdk.documents import CONVERT_SECONDS, PdfPage, PdfText, convert


class Pdfium:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def text(
        self, data: bytes, name: str, pages: Sequence[int], chars: int, pictures: int = 0
    ) -> PdfText:
        script = Path(__file__).with_name("extract.py")
        limits = {"chars": chars, "pictures": pictures, "seconds": CONVERT_SECONDS / 2}
        total, found = await convert(self._ctx, script, data, name, pages=list(pages), **limits)
        return PdfText(total, [await asyncio.to_thread(_page, *page) for page in found])


def _page(number: int, text: str, picture: str) -> PdfPage:
    return PdfPage(number, text, images.prepare(base64.b64decode(picture)) if picture else None)
