"""Edit: what it changes, what it forgives, and what it says when it cannot tell."""

import re

import pytest

from deepcode_sdk.testing import Say, call


@pytest.fixture
def edit(deepcode):
    """Write a file, read it and edit it; give the result, and the file's text afterwards."""

    def run(content, old, new, **more):
        path = deepcode.write("a.txt", content)
        deepcode.call("Read", file_path="a.txt")
        result = deepcode.call("Edit", file_path="a.txt", old_string=old, new_string=new, **more)
        return result, path.read_bytes().decode()

    return run


def snippets(result):
    return re.findall(r"snippet_id: (\w+)", result.text)


def test_the_result_has_a_diff_with_true_line_numbers(edit):
    result, _ = edit("".join(f"line {n}\n" for n in range(1, 21)), "line 10\n", "ten\nmore\n")
    assert (result.text, result.summary) == ("Edited a.txt at line 10.", "+2 -1")
    assert result.display.text == (
        "--- a.txt\n+++ a.txt\n@@ -7,7 +7,8 @@\n line 7\n line 8\n line 9\n"
        "-line 10\n+ten\n+more\n line 11\n line 12\n line 13\n"
    )
    assert result.data["structuredPatch"][0]["oldStart"] == 7


FORGIVEN = {
    "spaces for a tab": ("all:\n\techo a\n", "    echo a", "    echo b", "all:\n\techo b\n"),
    "a new level in a file of tabs": (
        "func f() {\n\tgo()\n}\n",
        "    go()",
        "    if x {\n        go()\n    }",
        "func f() {\n\tif x {\n\t\tgo()\n\t}\n}\n",
    ),
    "two spaces for each tab": (
        "\tif a {\n\t\tb()\n\t}\n",
        "  if a {\n    b()",
        "  if a {\n    for {\n      b()\n    }",
        "\tif a {\n\t\tfor {\n\t\t\tb()\n\t\t}\n\t}\n",
    ),
    "tabs for spaces": ("if a:\n  b()\n", "\tb()", "\tif c:\n\t\tb()", "if a:\n  if c:\n    b()\n"),
    "new text already in tabs": ("\ta\n", "    a", "\ta\n\t\tb", "\ta\n\t\tb\n"),
    "a block without its indentation": (
        "class A:\n    def f():\n        x()\n",
        "def f():\n    x()",
        "def f():\n    y()\n\ndef g():\n    if z:\n        w()",
        "class A:\n    def f():\n        y()\n\n    def g():\n        if z:\n            w()\n",
    ),
    "a block with too much": (
        "a()\nb()\n",
        "  a()\n  b()",
        "  if a():\n    b()",
        "if a():\n  b()\n",
    ),
    "a line with too much": ("x\na()\n", "    a()", "    b()", "x\nb()\n"),
    "trailing space in the file": ("a  \nb \nc\n", "a\nb\nc", "a\nB\nc", "a  \nB \nc\n"),
    "trailing space in old_string": ("a\nb\n", "a \nb ", "a \nc ", "a\nc\n"),
    "an indented blank line": ("a\n    \nb\n", "a\n\nb", "a\n\nc", "a\n    \nc\n"),
    "alignment": ("id\t\tint\n", "id int", "id int64", "id\t\tint64\n"),
    "a no-break space": ("a\u00a0b c\n", "a b c", "a b d", "a\u00a0b d\n"),
    "no final line break": ("a\nb", "b\n", "c\n", "a\nc"),
    "deleting a line": ("a\n\tb\nc\n", "    b\n", "", "a\nc\n"),
    "deleting a last line that has no break": ("a\nb", "b\n", "", "a\n"),
    "a line before the first": ("\tb\n", "    b", "    a\n    b", "\ta\n\tb\n"),
    "quotes on a line that stays": ("# “a”\nb\n", '# "a"\nb', '# "a"\nc', "# “a”\nc\n"),
    "pasted numbers": ("a\n\tb\n", "1→a\n2→\tb", "1→a\n2→\tc\nd", "a\n\tc\nd\n"),
    "numbers as cat writes them": ("a\nb\n", "     1\ta\n     2\tb", "a\nc", "a\nc\n"),
    "numbers as Grep writes them": ("a\nb\n", "2:b", "2:c", "a\nc\n"),
    "numbers after the first line": ("a\nb\n", "a\n2→b", "a\n2→c", "a\nc\n"),
    "numbers in new_string only": ("a\nb\n", "a\nb", "1→a\n2→c", "a\nc\n"),
    "a number that says which": ("x\ny\nx\n", "3→x", "3→z", "x\ny\nz\n"),
    "doubled escapes": ('a\nb = "c"\n', r"a\nb = \"c\"", r"a\nb = \"d\"", 'a\nb = "d"\n'),
}


@pytest.mark.parametrize(("content", "old", "new", "wanted"), FORGIVEN.values(), ids=FORGIVEN)
def test_a_slip_with_one_meaning_is_forgiven_and_reported(edit, content, old, new, wanted):
    result, after = edit(content, old, new)
    assert after == wanted, result.text
    assert "matched after" in result.text


REFUSED = {
    "overlapping matches": ("aaa", "aa", "b", "matches 2 places"),
    "two loose matches": ("\ta\n\t\ta\n", "    a", "    b", "matches 2 places"),
    "other nesting": ("if a:\n  b\n  c\n", "if a:\n  b\nc", "if a:\n  b\nd", "Line 3 has '  c'"),
    "part of a word": ("max = 10\n", "x  = 1", "x = 2", "nearest text"),
    "quotes on a changed line": (
        't = "说“行”"\n',
        't = "说"行""',
        'u = "说"行""',
        "has 't = \"说“行”",
    ),
    "a key that is no line number": ("a\n1: b\n", "7: b", "7: c", "is not in"),
    "the start of a longer line": ("x = 1 + 2\n", "x = 1\n", "x = 3\n", "nearest text"),
    "the end of a longer line": ("if a: b()\n", "    b()", "    b()\n    c()", "nearest text"),
    "a word after other spacing": ("\ta\n\tbcd\n", "  a\n  bce", "x", "Line 2 has"),
    "the same text": ("a\n", "a", "a", "are the same"),
    "line endings alone": ("a\r\n", "a\r\n", "a\n", "keeps a file's line endings"),
    "an empty old_string": ("a\n", "", "b", "old_string is empty"),
    "an edit made before": ("total = price * n\n", "total = 0", "total = price * n", "already"),
    "nothing alike": ("a\n", "something else", "b", "Nothing in the file is like it"),
}


@pytest.mark.parametrize(("content", "old", "new", "told"), REFUSED.values(), ids=REFUSED)
def test_an_unclear_edit_changes_nothing(edit, content, old, new, told):
    result, after = edit(content, old, new)
    assert result.is_error and told in result.text
    assert after == content


def test_an_exact_match_beats_a_loose_one(edit):
    assert edit("\ta\n    a\n", "    a", "    b")[1] == "\ta\n    b\n"


def test_quotes_are_written_as_given(edit):
    assert edit('t = "他说“行”"\n', "“行”", "'行'")[1] == "t = \"他说'行'\"\n"


def test_a_miss_shows_the_nearest_text_with_its_tabs(edit):
    filler = "".join(f"def f{n}():\n\treturn {n}\n" for n in range(50))
    content = f"{filler}def total(items):\n\treturn sum(items)\n{filler}"
    result, _ = edit(content, "def total(items):\n\treturn sum(item)", "x")
    assert "101→def total(items):" in result.text
    assert (
        r"Line 102 has '\treturn sum(items)' where old_string has '\treturn sum(item)'"
        in result.text
    )


def test_a_miss_by_unicode_form_shows_the_difference(edit):
    assert r"'cafe\u0301 x' where" in edit("cafe\u0301 x\n", "caf\u00e9 x", "y")[0].text


def test_candidates_can_be_edited_one_after_another(deepcode, edit):
    result, _ = edit("x x\ny\nx\n", "x", "z")
    first, second, third = snippets(result)
    for snippet, new in (second, "two\nlines"), (first, ""), (third, "three"):
        deepcode.call("Edit", file_path="a.txt", old_string="x", new_string=new, snippet_id=snippet)
    assert deepcode.path("a.txt").read_text() == " two\nlines\ny\nthree\n"


def test_a_snippet_from_read_narrows_the_search(deepcode):
    path = deepcode.write("a.txt", "a\nx\nx\nx\n")
    (snippet,) = snippets(deepcode.call("Read", file_path="a.txt", offset=3, limit=2))
    within = {"file_path": "a.txt", "snippet_id": snippet, "new_string": "y"}
    assert "it is elsewhere" in deepcode.call("Edit", old_string="a", **within).text
    deepcode.call("Edit", old_string="x", replace_all=True, **within)
    assert path.read_text() == "a\nx\ny\ny\n"


def test_a_snippet_of_another_file_or_version_is_refused(deepcode):
    for name in "a.txt", "b.txt":
        deepcode.write(name, "x\n")
        (snippet,) = snippets(deepcode.call("Read", file_path=name))
    change = {"old_string": "x", "new_string": "y", "snippet_id": snippet}
    assert "is not a snippet of" in deepcode.call("Edit", file_path="a.txt", **change).text
    deepcode.write("b.txt", "typed\nx\n")
    deepcode.call("Read", file_path="b.txt")
    assert "older version" in deepcode.call("Edit", file_path="b.txt", **change).text


def test_expected_occurrences_guards_replace_all(edit):
    result, after = edit("x x x", "x", "y", replace_all=True, expected_occurrences=2)
    assert "is 2, but old_string has 3" in result.text and after == "x x x"
    assert edit("x x x", "x", "y", replace_all=True, expected_occurrences=3)[1] == "y y y"


def test_many_matches_in_a_long_line_are_told_in_brief(edit):
    result, _ = edit("a=1;" * 5_000, "a=1", "a=2")
    assert "matches 5000 places" in result.text and len(result.text) < 5_000
    assert "over 50,000 places" in edit("a" * 50_001, "a", "b", replace_all=True)[0].text


def test_an_empty_old_string_creates_a_file(deepcode):
    deepcode.call("Edit", file_path="new/a.txt", old_string="", new_string="a\n")
    assert deepcode.path("new/a.txt").read_text() == "a\n"


def test_a_missing_or_unread_file_is_not_edited(deepcode):
    change = {"file_path": "a.txt", "old_string": "a", "new_string": "b"}
    assert "does not exist" in deepcode.call("Edit", **change).text
    deepcode.write("a.txt", "a")
    assert "Read it first" in deepcode.call("Edit", **change).text


def test_edits_in_one_reply_all_survive(deepcode):
    path = deepcode.write("a.txt", "aa\nbb\ncc\n")
    edits = [
        ("Edit", {"file_path": "a.txt", "old_string": word, "new_string": word.upper()})
        for word in ("aa", "bb", "cc")
    ]
    flags = ["--allowedTools", "Edit"]
    deepcode.run(call("Read", file_path="a.txt"), Say(calls=edits), flags=flags)
    assert path.read_text() == "AA\nBB\nCC\n"


def test_the_preview_is_the_diff_that_is_made(deepcode):
    path = deepcode.write("a.txt", "a\n")
    ctx = deepcode.open("--allowedTools", "Edit")
    deepcode.call("Read", file_path="a.txt")
    change = {"file_path": "a.txt", "old_string": "a", "new_string": "b", "matchCase": True}
    preview = ctx.tools["Edit"].preview(ctx, change)
    assert path.read_text() == "a\n"
    result = deepcode.call("Edit", **change)
    assert result.display == preview and "matchCase" in result.text


def test_a_line_between_two_insertions_is_shown_as_unchanged(edit):
    result, _ = edit("a\nb\nc\n", "a\nb\nc", "a\nx\nb\ny\nc")
    assert result.data["structuredPatch"][0]["lines"] == [" a", "+x", " b", "+y", " c"]


def test_what_is_typed_while_approval_is_open_is_kept(deepcode):
    path = deepcode.write("a.txt", "a\n")

    def approve(question):
        path.write_text("a\ntyped\n")
        return question.choices[0].id

    deepcode.answers = [approve]
    change = call("Edit", file_path="a.txt", old_string="a", new_string="b")
    run = deepcode.run(call("Read", file_path="a.txt"), change)
    assert "has changed since" in run.told[1] and path.read_text() == "a\ntyped\n"


def test_nobody_is_asked_about_an_edit_that_cannot_be_made(deepcode):
    deepcode.write("a.txt", "a\n")
    deepcode.answers = [lambda question: pytest.fail("asked")]
    change = call("Edit", file_path="a.txt", old_string="zzz", new_string="b")
    assert "is not in" in deepcode.run(call("Read", file_path="a.txt"), change).told[1]
    assert len(deepcode.answers) == 1
