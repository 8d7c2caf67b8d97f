"""Read: pages, limits, and files that are not plain text."""

import io
import os
import zipfile

import pytest
from PIL import Image


def read(deepcode, content, **more):
    deepcode.write("a.txt", content)
    return deepcode.call("Read", file_path="a.txt", **more)


def test_lines_are_numbered_as_an_editor_numbers_them(deepcode):
    result = read(deepcode, "all:\r\n\techo\f\u2028hi\n\nend")
    assert result.text.startswith("1→all:\n2→\techo\f\u2028hi\n3→\n4→end\n[snippet_id: s")
    assert (result.summary, result.data["file"]["totalLines"]) == ("4 lines", 4)


@pytest.mark.parametrize(
    ("asked", "first", "last"),
    [
        ({}, 1, 2000),
        ({"offset": 0, "limit": 2}, 1, 2),
        ({"offset": 2499, "limit": 9}, 2499, 2500),
        ({"offset": -3}, 2498, 2500),
    ],
)
def test_a_page_says_where_it_is(deepcode, asked, first, last):
    text = read(deepcode, "".join(f"n{n}\n" for n in range(1, 2501)), **asked).text
    *lines, footer = text.split("\n")
    assert lines == [f"{n}→n{n}" for n in range(first, last + 1)]
    assert f"lines {first}-{last} of 2500" in footer
    assert (f"offset={last + 1}" in footer) == (last < 2500)


def test_an_empty_file_and_an_offset_past_the_end(deepcode):
    assert read(deepcode, "").text == "[The file is empty]"
    assert "has only 2 lines" in read(deepcode, "a\nb\n", offset=3).text


def test_long_lines_and_long_pages_are_cut(deepcode):
    text = read(deepcode, "a=1;" * 1_000_000).text
    assert len(text) < 2_500 and "3,998,000 more characters" in text and "limit=1" in text
    assert "x" * 9_000 + "\n" in read(deepcode, "x" * 9_000, limit=1).text
    text = read(deepcode, ("y" * 999 + "\n") * 500).text
    assert len(text) < 82_000 and "continue with offset=81" in text


def test_long_chinese_text_is_not_binary(deepcode):
    assert read(deepcode, "测" * 50_000).text.startswith("1→测测")


def test_a_stray_nul_does_not_make_source_code_binary(deepcode):
    assert read(deepcode, "const separator = '\0';\n").text.startswith("1→const separator")


def test_a_binary_file_gives_only_its_type_and_size(deepcode):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inside", "secret")
    result = read(deepcode, buffer.getvalue())
    assert result.is_error and result.text.endswith("(application/zip, 116 bytes).")
    assert "unknown type" in read(deepcode, bytes(range(256))).text


def test_an_image_is_returned_whatever_its_name(deepcode):
    Image.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    assert [image.media_type for image in read(deepcode, buffer.getvalue()).images] == ["image/png"]
    assert "damaged" in read(deepcode, buffer.getvalue()[:30]).text


def test_what_is_no_file_is_named(deepcode):
    os.mkfifo(deepcode.path("pipe"))
    deepcode.write("config.yaml", "")
    os.truncate(deepcode.write("huge.log", ""), 100_000_001)
    for name, told in {
        ".": "is a folder",
        "pipe": "pipe or socket",
        "config.yml": "Its folder has: 'config.yaml'",
        "config.yaml/a": "Not a directory",
        "huge.log": "Use Grep",
        "a\0b": "NUL",
        "n" * 5000: "too long",
    }.items():
        result = deepcode.call("Read", file_path=name)
        assert result.is_error and told in result.text and " failed: " not in result.text
