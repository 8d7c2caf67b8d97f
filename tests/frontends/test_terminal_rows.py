"""How Markdown, displays and drafts become rows."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from wcwidth import strip_sequences, width

from deepcode_builtin.terminal import ink
from deepcode_builtin.terminal.displays import draw
from deepcode_builtin.terminal.draft import Field
from deepcode_builtin.terminal.history import MAX_ENTRIES, History
from deepcode_builtin.terminal.keymap import strokes
from deepcode_builtin.terminal.markdown import document
from deepcode_builtin.terminal.status import Status, refresh_seconds
from deepcode_sdk import Display
from deepcode_sdk.context_window import ContextWindow, Fill

PIECES = [
    "\n",
    "\n",
    " ",
    "  ",
    "\t",
    "\r",
    "\x1b[2J",
    "\x9b",
    "中文",
    "👩‍🔬",
    "word",
    "|",
    "|-|-|",
]
PIECES += ["**", "*", "`", "```", "# ", "- ", "1. ", "> ", "[a](b)", "&#27;", "[/]", "+", "-"]
PIECES += ["@@ -1,9 +1,9 @@\n", "/*", "+++ a.py\n"]
texts = st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
quick = settings(derandomize=True, deadline=None, max_examples=150)


@pytest.fixture(autouse=True, scope="module")
def dark():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("NO_COLOR", raising=False)
        ink.use_theme("dark")


def plain(rows):
    return [strip_sequences(row).rstrip() for row in rows]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("see __init__.py, a_b_c, 2 * 3 * 4", ["see __init__.py, a_b_c, 2 * 3 * 4"]),
        ("Vec<T> and <br> &amp; \\*", ["Vec<T> and <br> & *"]),
        ("[docs](https://x.io) <https://y.io>", ["docs (https://x.io) https://y.io"]),
        ("**注意：**这是**「重点」**", ["注意：这是「重点」"]),
        ("* [x] a\n  + [ ] b\n10) c", ["✓ a", "  ☐ b", "10) c"]),
        ("- " + "word " * 9, ["- " + "word " * 6 + "word", "  word word"]),
        ("a\n\n\n\nb", ["a", "", "b"]),
        ("````md\n```\n**x**\n````\nafter", ["```", "**x**", "", "after"]),
        ("```x``` and `a | b`", ["x and a | b"]),
        ("a | b\n-|-:\n中 \\| 文 | 10", ["a         b", "╌╌╌╌╌╌╌╌ ╌╌", "中 | 文  10"]),
    ],
)
def test_markdown(text, rows):
    assert [row[2:] for row in plain(document(text, 40))] == rows


def test_a_string_or_comment_keeps_its_colour_over_several_lines():
    python = list(document('```python\nx = """\nif a\n"""\nif b\n```', 40))
    assert ink.paint("green", "if a") in python[1]
    assert ink.paint("magenta", "if") in python[3]
    script = list(document("```js\n/* a\nif b\n*/\nif (c)\n```", 40))
    assert ink.paint("grey", "if b") in script[1]
    assert ink.paint("magenta", "if") in script[3]


def test_a_long_or_wide_table_loses_no_cell():
    body = "".join(f"| r{n} | c{n} |\n" for n in range(250))
    rows = [row.split() for row in plain(document(f"| a | b |\n|---|---|\n{body}", 40))]
    assert [row for row in rows if row and row[0][0] == "r"] == [
        [f"r{n}", f"c{n}"] for n in range(250)
    ]
    wide = Display("table", rows=(tuple(f"head{n}" for n in range(6)), tuple("uvwxyz")))
    assert plain(draw(wide, 30)) == [f"  head{n}: {cell}" for n, cell in enumerate("uvwxyz")]


def test_a_diff_is_numbered_and_keeps_lines_that_look_like_headers():
    diff = "--- a/q.sql\n+++ b/q.sql\n@@ -9,2 +9,3 @@\n keep\n--- gone\n+++ new\n+" + "x" * 30
    rows = list(draw(Display("diff", diff + "\n@@ -20 +21 @@\n-a\r\n+b\r\n"), 30, titled=False))
    assert plain(rows) == [
        "   9   keep",
        "  10 - -- gone",
        "  10 + ++ new",
        "  11 + " + "x" * 23,
        "       " + "x" * 7,
        "   ⋮",
        "  20 - a",
        "  21 + b",
    ]
    assert ink.paint("red", "10 - ") in rows[1]


def test_checklists_and_bars():
    todos = (("completed", "a"), ("in_progress", "b"), ("pending", "c"))
    assert plain(draw(Display("checklist", rows=todos), 40)) == ["  ✓ a", "  ▸ b", "  ☐ c"]
    bars = Display("bars", "note", "Title", (("工具", "0.5", "5k"), ("a", "0", "0")))
    assert plain(draw(bars, 38)) == [
        "  Title",
        "  工具  ▰▰▰▰▰▱▱▱▱▱  50%  5k",
        "  a     ▱▱▱▱▱▱▱▱▱▱   0%  0",
        "",
        "  note",
    ]


@quick
@given(texts, st.integers(20, 60))
def test_any_text_gives_rows_that_fit_and_hold_no_control_code(text, columns):
    displays = [Display(kind, text, "c") for kind in ("text", "markdown", "code", "diff")]
    displays += [Display(kind, rows=((text, "b"), ("c", text))) for kind in ("table", "checklist")]
    for display in displays:
        for row in draw(display, columns):
            bare = ink.COLOUR_CODE.sub("", row).replace("\x1b[K", "")
            assert bare.replace("\u200d", "").isprintable()
            is_code = display.kind == "markdown" and "```" in text
            assert is_code or width(bare) <= columns


@quick
@given(texts, st.integers(12, 40), st.floats(0, 1))
def test_the_caret_is_always_in_the_rows_of_a_draft(text, columns, where):
    field = Field(text)
    field.buffer.cursor_position = int(where * len(text))
    frame = field.frame("❯ ", columns, 3)
    assert frame.row < len(frame.rows) <= 3
    assert 2 <= frame.column <= width(frame.rows[frame.row]) < columns


@pytest.mark.parametrize(("used", "colour"), [(59, "grey"), (60, "yellow"), (80, "red")])
def test_the_context_turns_yellow_and_red_and_outlasts_the_model_name(
    deepcode, monkeypatch, used, colour
):
    ctx, status = deepcode.open(), Status()
    monkeypatch.setattr(ctx.get(ContextWindow), "fill", lambda: Fill(used, 100, 90))
    status.update(ctx)
    assert ink.paint(colour, f"context {used}%") in status.rows(80, "")[0]
    assert plain(status.rows(30, "")) == [f"  default ∙ context {used}%"]


async def test_a_status_command_sets_its_pace_and_keeps_only_the_text_of_a_link(deepcode):
    command = r"printf '\033]8;;https://x.test\arepo\033]8;;\033\\'"
    deepcode.settings(statusLine={"command": command, "refreshInterval": 2})
    async with deepcode.session() as session:
        await (status := Status()).update_parts(session.ctx)
        assert refresh_seconds(session.ctx) == 2
    assert plain(status.rows(80, "")) == ["  repo"]


@pytest.mark.parametrize(
    ("written", "keys"),
    [
        ("Ctrl+X ctrl+e", ("c-x", "c-e")),
        ("meta+enter", ("escape", "c-m")),
        ("shift+ctrl+up", ("c-s-up",)),
        ("shift+k", ("K",)),
        ("alt++", ("escape", "+")),
    ],
)
def test_keystrokes(written, keys):
    assert strokes(written) == keys


def test_the_history_is_private_bounded_and_survives_damage(tmp_path):
    History(path := tmp_path / "new/history.jsonl").add("first")
    assert path.stat().st_mode & 0o777 == 0o600
    lines = (f'{{"version": 1, "text": "{n}"}}\n'.encode() for n in range(2 * MAX_ENTRIES))
    path.write_bytes(b"".join(lines) + b'[]\n\xff\n{"version": 2}\n{"version": 1, "te')
    History(path).add("last")
    assert History(path).entries[:2] == ["last", str(2 * MAX_ENTRIES - 1)]
    assert len(path.read_bytes().splitlines()) <= MAX_ENTRIES + 2


def test_a_diff_names_its_only_file_unless_the_title_or_the_call_does():
    def count(title, **options):
        diff = Display("diff", "--- a/src/一.py\n+++ b/src/一.py\n@@ -1 +1 @@\n-a\n+b\n", title)
        return "\n".join(draw(diff, 40, **options)).count("src/一.py")

    assert [count("Changes"), count(""), count("src/一.py")] == [1, 1, 1]
    assert count("src/一.py", titled=False) == 0
