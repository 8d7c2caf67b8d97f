"""PDF files through Read."""

import io

import pytest
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfgen.canvas import Canvas

from deepcode_sdk import documents

DRAWING = object()


def pdf(*pages, **options):
    pdfmetrics.registerFont(UnicodeCIDFont("STSong-Light"))
    canvas = Canvas(buffer := io.BytesIO(), **options)
    for text in pages:
        if text is DRAWING:
            canvas.rect(100, 100, 200, 200, fill=1)
        elif text:
            canvas.setFont("STSong-Light", 12)
            canvas.drawString(72, 720, text)
        canvas.showPage()
    canvas.save()
    return buffer.getvalue()


def read(deepcode, data, name="a.pdf", **arguments):
    deepcode.write(name, data)
    return deepcode.call("Read", file_path=name, **arguments)


def test_text_comes_by_page_whatever_the_name(deepcode):
    result = read(deepcode, pdf("Hello", "你好，世界", ""), "paper")
    assert result.text == (
        '<page number="1">\nHello\n</page>\n<page number="2">\n你好，世界\n</page>\n'
        '<page number="3">\n[Blank.]\n</page>\n[3 of 3 pages]'
    )


def test_a_long_file_comes_in_parts(deepcode):
    data = b"junk\n" + pdf(*(f"p{number}." for number in range(1, 26)))
    assert read(deepcode, data).text.endswith('[20 of 25 pages; continue with pages="21-25"]')
    text = read(deepcode, data, pages="2， 4 - 5,24-").text
    assert [n for n in range(1, 26) if f"p{n}." in text] == [2, 4, 5, 24, 25]
    assert read(deepcode, data, pages="26").text == "a.pdf has only 25 pages."


@pytest.mark.parametrize("pages", ["0", "5-2", "one", "-3", ",", "9" * 5000], ids=range(6))
def test_pages_that_make_no_sense(deepcode, pages):
    assert "pages counts from 1" in read(deepcode, b"%PDF-1.4", pages=pages).text


def test_scans_come_as_pictures(deepcode):
    result = read(deepcode, pdf(*[DRAWING] * 6))
    assert len(result.images) == 5 and 'continue with pages="6-6"' in result.text


def test_files_that_cannot_be_read(deepcode, monkeypatch):
    assert "damaged or incomplete" in read(deepcode, pdf("a")[:200]).text
    assert "needs a password" in read(deepcode, pdf("a", encrypt="secret")).text
    monkeypatch.setattr(documents, "CONVERT_SECONDS", 0.001)
    assert "takes more than" in read(deepcode, pdf("a")).text


def test_text_that_mentions_the_header_is_text(deepcode):
    assert read(deepcode, 'MAGIC = "%PDF-"\n', "a.py").text.startswith("1→MAGIC")
