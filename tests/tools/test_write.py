"""Write: new files, and old ones that keep their form."""

import pytest


def rewrite(deepcode, before, content):
    path = deepcode.write("a.txt", before)
    deepcode.call("Read", file_path="a.txt")
    return deepcode.call("Write", file_path="a.txt", content=content), path.read_bytes()


@pytest.mark.parametrize("content", ["", "库存\n", "a\r\nb\n"])
def test_a_new_file_is_written_as_given(deepcode, content):
    result = deepcode.call("Write", file_path="x/y/a.txt", content=content)
    assert deepcode.path("x/y/a.txt").read_bytes() == content.encode()
    assert (result.text, result.data["type"]) == ("Created x/y/a.txt.", "create")
    assert result.display.text.startswith("--- /dev/null\n+++ x/y/a.txt\n")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_rewritten_file_keeps_its_encoding_and_endings(deepcode, encoding):
    before = "库存\r\na\r\nb\n".encode(encoding)
    result, after = rewrite(deepcode, before, "库存\n数量\na\nb\n")
    assert after == "库存\r\n数量\r\na\r\nb\n".encode(encoding)
    assert result.summary == "+1 -0" and "were kept" in result.text


def test_crlf_that_is_spelt_out_is_written(deepcode):
    assert rewrite(deepcode, "a\nb\r\n", "a\r\nb\r\n")[1] == b"a\r\nb\r\n"


def test_a_file_with_carriage_returns_alone_keeps_them(deepcode):
    assert rewrite(deepcode, "a\rb\r", "a\nx\nb\n")[1] == b"a\rx\rb\r"


def test_a_character_that_the_encoding_lacks_is_refused(deepcode):
    result, after = rewrite(deepcode, "库存".encode("gbk"), "库存😀")
    assert "gbk, which has no '😀'" in result.text and after == "库存".encode("gbk")


def test_what_must_not_be_overwritten_is_not(deepcode):
    deepcode.write("unread", "precious")
    deepcode.write("binary", b"\0\1\2")
    for name, told in {"unread": "Read it first", "binary": "binary", "new/": "folder"}.items():
        assert told in deepcode.call("Write", file_path=name, content="x").text
    assert sorted(p.read_bytes() for p in deepcode.project.iterdir()) == [b"\0\1\2", b"precious"]


def test_a_written_file_counts_as_read(deepcode):
    deepcode.call("Write", file_path="a.txt", content="a")
    deepcode.call("Edit", file_path="a.txt", old_string="a", new_string="b")
    assert deepcode.path("a.txt").read_text() == "b"
