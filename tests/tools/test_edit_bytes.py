"""Whatever the encoding and the line endings, an edit leaves every other byte alone."""

import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from deepcode_builtin.edit.matching import find
from deepcode_builtin.files.decoding import document
from deepcode_sdk.files import Change, Document, Files

quick = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
CHINESE = "# 库存数量不能为负数，请检查输入"
# The encoding, its mark, and a line in the language.
FORMS = [
    ("utf-8", "", CHINESE + "😀"),
    ("utf-8", "", CHINESE + "\udcff"),
    ("utf-8", "\ufeff", CHINESE),
    ("utf-16-le", "\ufeff", CHINESE + "😀"),
    ("utf-16-be", "\ufeff", CHINESE),
    ("utf-16-le", "", "# a file with no byte order mark"),
    ("utf-32-le", "\ufeff", CHINESE),
    ("gbk", "", CHINESE),
    ("gb18030", "", CHINESE + "😀"),
    ("big5", "", "# 庫存數量不能為負數，請檢查輸入的資料是否正確"),
    ("cp932", "", "# 在庫の数は負にできません。入力を確認してください"),
    ("euc_jp", "", "# 在庫の数は負にできません。入力を確認してください"),
    ("cp949", "", "# 재고 수량은 음수일 수 없습니다. 입력을 확인하세요"),
    ("cp1251", "", "# Количество на складе не может быть отрицательным"),
    ("cp1252", "", "# La quantité ne peut pas être négative, vérifiez"),
]
words = st.text("ab \t\\\"'", max_size=6)
endings = st.sampled_from(["\n", "\r\n"])
lines = st.lists(st.tuples(words, endings).map("".join), max_size=4).map("".join)


@pytest.mark.parametrize(("encoding", "mark", "sentence"), FORMS)
@quick
@given(above=lines, below=lines, last=words, inner=endings, local=endings, new=words)
def test_bytes_outside_the_change_survive(
    deepcode, encoding, mark, sentence, above, below, last, inner, local, new
):
    def saved(middle):
        text = f"{mark}{sentence}\n{above}keep{inner}{middle}{local}{below}{last}"
        return text.encode(encoding, "surrogateescape")

    path = deepcode.write("a.txt", saved("OLD"))
    assert sentence.replace("\udcff", "\ufffd") in deepcode.call("Read", file_path="a.txt").text
    change = {"old_string": "keep\nOLD", "new_string": f"keep\n{sentence[2:6]}\n{new}"}
    assert not deepcode.call("Edit", file_path="a.txt", **change).is_error
    assert path.read_bytes() == saved(f"{sentence[2:6]}{local}{new}")


@settings(quick, max_examples=200)
@given(st.binary(max_size=12), st.binary(max_size=12))
def test_any_bytes_are_kept_or_the_edit_is_refused(deepcode, before, after):
    path = deepcode.write("a.txt", data := before + b"\n<<OLD>>" + after)
    deepcode.call("Read", file_path="a.txt")
    result = deepcode.call("Edit", file_path="a.txt", old_string="<OLD>", new_string="<NEW!>")
    assert " failed: " not in result.text
    assert path.read_bytes() == (data if result.is_error else before + b"\n<<NEW!>>" + after)


def patched(text, diff):
    """Apply a unified diff, checking its line numbers and counts."""
    old, new, done = re.findall(r".*\n|.+", text), [], 0
    for hunk in re.split(r"(?m)^@@ ", diff)[1:]:
        header, _, body = hunk.partition("\n")
        start, count, new_start, new_count = map(int, re.findall(r"\d+", header))
        rows = re.findall(r".+\n?", body.replace("\n\\ No newline at end of file\n", "\0\n"))
        was, now = ([r[1:].replace("\0\n", "") for r in rows if r[0] != s] for s in "+-")
        start -= bool(count)
        new += old[done:start]
        assert (was, len(now)) == (old[start : start + count], new_count)
        assert len(new) == new_start - bool(new_count)
        new, done = new + now, start + count
    return "".join(new + old[done:])


@pytest.fixture
def files(deepcode):
    return deepcode.open().get(Files)


@settings(quick, max_examples=400)
@given(st.lists(st.tuples(*[st.text("ab\n\n", max_size=n) for n in (16, 5, 5)]), max_size=4))
def test_a_revision_and_its_diff_agree(deepcode, files, parts):
    text, wanted, changes = "", "", []
    for kept, old, new in parts:
        changes.append(Change(len(text + kept), len(text + kept + old), new))
        text, wanted = text + kept + old, wanted + kept + new
    revision = files.revise(Document(deepcode.path("a"), text.encode(), text), changes)
    assert revision.after.data == wanted.encode()
    assert patched(text, revision.diff) == wanted


@settings(quick, max_examples=1000)
@given(*[st.text("ab \t\n", min_size=1, max_size=n) for n in (14, 5, 6)])
def test_a_loose_match_differs_only_in_whitespace(text, old, new):
    for start, end, fitted in find(text, (0, len(text)), old, new, several=False).changes:
        assert text[start:end].split() == old.split()
        assert fitted.split() == new.split()


@settings(quick, max_examples=200)
@given(
    st.lists(st.integers(1, 3), min_size=2, max_size=4).filter(lambda levels: len(set(levels)) > 1),
    st.lists(st.integers(1, 4), min_size=1, max_size=4),
    st.permutations(["\t", "  ", "    "]),
)
def test_new_lines_take_the_files_indentation(old, new, units):
    def block(levels, unit, word):
        return "\n".join(f"{unit * level}{word}{n}" for n, level in enumerate(levels))

    text, sent = f"top\n{block(old, units[0], 'old')}\n", units[1]
    (change,) = find(text, (0, len(text)), block(old, sent, "old"), block(new, sent, "new"), False)[
        0
    ]
    assert text[: change.start] + change.text == f"top\n{block(new, units[0], 'new')}"


@pytest.mark.parametrize(
    ("locale", "encoding", "words"),
    [
        *(("C", "gbk", words) for words in ("目录", "学习", "模式", "库存", "数据库连接")),
        *(("C", "utf-8", words) for words in ("±σ²", "µΩ", "café", "да", "«ģ»a", "目录", "ʃə")),
        ("C", "cp949", "안녕하세요"),
        ("C", "cp949", "재고 수량"),
        ("C", "euc_jp", "テスト"),
        ("C", "euc_jp", "在庫の数"),
        ("C", "cp932", "在庫管理"),
        ("C", "big5", "中文說明"),
        ("ja_JP.UTF-8", "cp932", "設定"),
        ("ko_KR.UTF-8", "cp949", "목록"),
        ("zh_TW.UTF-8", "big5", "測試"),
        ("ru_RU.UTF-8", "cp1251", "да"),
    ],
)
def test_a_few_words_are_enough(monkeypatch, locale, encoding, words):
    monkeypatch.setenv("LC_ALL", locale)
    text = f"# {words}\nn = 1\n"
    assert document(Path("a.py"), text.encode(encoding)).text == text
