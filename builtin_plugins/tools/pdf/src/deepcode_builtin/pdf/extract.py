"""A script for `documents.convert`, which prints a PDF's page count and some of its pages."""

import base64
import io
import json
import resource
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pypdfium2 as pdfium  # type: ignore[import-untyped]

MAX_MEMORY_BYTES = 4 << 30
PICTURE_SIDE = 1500


def extract(
    pdf: Any, pages: list[int], chars: int, pictures: int, seconds: float
) -> Iterator[tuple[int, str, str]]:
    deadline, drawn = time.monotonic() + seconds, 0
    for number in (number for number in pages if 1 <= number <= len(pdf)):
        try:
            page = pdf[number - 1]
            text = page.get_textpage().get_text_range()
        except pdfium.PdfiumError:
            yield number, "[This page is damaged.]", ""
            continue
        # PDFium writes U+FFFE for the hyphen of a word that goes on in the next line.
        text = text.replace("\r\n", "\n").replace("\ufffe", "-").strip()
        is_scan = pictures > 0 and not text and next(page.get_objects(), None) is not None
        if (drawn := drawn + is_scan) > pictures:
            return
        yield number, text, _picture(page) if is_scan else ""
        page.close()
        if (chars := chars - len(text)) <= 0 or time.monotonic() > deadline:
            return


def _picture(page: Any) -> str:
    picture = page.render(scale=PICTURE_SIDE / max(page.get_size())).to_pil()
    picture.convert("RGB").save(buffer := io.BytesIO(), "JPEG", quality=85)
    return base64.b64encode(buffer.getvalue()).decode()


def main() -> None:
    with suppress(ValueError, OSError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    try:
        pdf = pdfium.PdfDocument(sys.stdin.buffer.read())
    except pdfium.PdfiumError as error:
        if "password" in str(error).lower():
            sys.exit("it needs a password. Ask the user for a copy without one.")
        sys.exit("it is a damaged or incomplete PDF. Get another copy.")
    print(json.dumps([len(pdf), list(extract(pdf, **json.loads(sys.argv[1])))]))


if __name__ == "__main__":
    main()
