"""The Files service: names, staleness, safe writing and listing."""

import errno
import os
import subprocess
import sys

import pytest

from deepcode_sdk import ToolError, hookimpl
from deepcode_sdk.files import Change, Files
from deepcode_sdk.testing import call

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux file system")
EDIT = {"file_path": "a.txt", "old_string": "old", "new_string": "new"}


@pytest.fixture
def files(deepcode):
    return deepcode.open("--permission-mode", "bypassPermissions").get(Files)


def test_names_are_relative_to_the_sessions_folder(deepcode):
    ctx = deepcode.open()
    ctx.cwd = deepcode.path("src")
    assert ctx.get(Files).resolve("../a") == deepcode.path("a")
    assert ctx.get(Files).resolve("~/a") == deepcode.path("~/a")


@pytest.mark.parametrize(
    ("real", "asked"),
    [
        ("plan\u202fB.txt", "plan B.txt"),
        ("Ann’s\u00a0notes/a", "Ann's notes/a"),
        pytest.param("re\u0301sume\u0301.md", "r\u00e9sum\u00e9.md", marks=linux),
        pytest.param("x\udcff.txt", "x\ufffd.txt", marks=linux),
    ],
)
def test_a_look_alike_name_is_found_judged_and_reported(deepcode, real, asked):
    path, ctx = deepcode.write(real, "old"), deepcode.open("--allowedTools", "Edit")
    assert ctx.tools["Read"].effects(ctx, {"file_path": asked})[0].target == str(path)
    assert f"The real name is {str(path)!r}" in deepcode.call("Read", file_path=asked).text
    deepcode.call("Edit", **EDIT | {"file_path": asked})
    assert path.read_text() == "new"


def test_two_look_alikes_are_not_chosen_between(deepcode, files):
    for name in "a\u00a0b", "a\u202fb":
        deepcode.write(name, "")
    assert files.resolve("a b") == deepcode.path("a b")


def test_staleness_goes_by_content_and_not_by_time(deepcode):
    path = deepcode.write("a.txt", "old 1")
    deepcode.call("Read", file_path="a.txt")
    status = path.stat()
    path.write_text("old 2")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "has changed since you read it" in deepcode.call("Edit", **EDIT).text
    path.write_text("old 1")
    assert not deepcode.call("Edit", **EDIT).is_error


def test_a_change_made_after_approval_is_kept(deepcode):
    class Typist:
        @hookimpl
        def deepcode_before_call(self, call):
            if call.name == "Edit":
                deepcode.write("a.txt", "old, and more")

    deepcode.plugins["typist"] = Typist()
    path = deepcode.write("a.txt", "old")
    deepcode.call("Read", file_path="a.txt")
    assert deepcode.call("Edit", **EDIT).is_error and path.read_text() == "old, and more"


@pytest.mark.parametrize("existed", [True, False])
def test_saving_looks_at_the_file_once_more(deepcode, files, existed):
    path = deepcode.write("a.txt", "") if existed else deepcode.path("a.txt")
    revision = files.revise(files.known(path), [Change(0, 0, "ours")])
    path.write_text("theirs")
    with pytest.raises(ToolError):
        files.save(revision)
    assert path.read_text() == "theirs"


def test_reads_and_snippets_survive_a_restart_in_a_log_that_grows_evenly(deepcode):
    reads = [call("Read", file_path=str(deepcode.write(f"{n}.txt", "x"))) for n in range(20)]
    path = deepcode.write("a.txt", "old\nold\n")
    run = deepcode.run(*reads, call("Read", file_path="a.txt", offset=2))
    edit = call("Edit", **EDIT, snippet_id=run.results[-1].data["snippet_id"])
    deepcode.run(edit, flags=["--continue", "--allowedTools", "Edit"])
    assert path.read_text() == "old\nnew\n"
    (log,) = deepcode.home.rglob("projects/**/*.jsonl")
    records = [line for line in log.read_text().split("\n") if '"key":"files.' in line]
    assert 0 < max(map(len, records)) < len(str(path)) + 200


def test_the_encoding_is_kept_when_its_evidence_is_edited_away(deepcode):
    path = deepcode.write("a.txt", "a 库存".encode("gbk"))
    deepcode.call("Read", file_path="a.txt")
    for old, new in ("库存", "stock"), ("stock", "数量"):
        deepcode.call("Edit", file_path="a.txt", old_string=old, new_string=new)
    assert path.read_bytes() == "a 数量".encode("gbk")


def test_a_character_with_two_spellings_keeps_its_own(deepcode):
    start = "在庫の数は負にできません".encode("cp932") + b"\x87\x90"  # NEC's ≒
    path = deepcode.write("a.txt", start + b" old")
    deepcode.call("Read", file_path="a.txt")
    deepcode.call("Edit", **EDIT)
    assert path.read_bytes() == start + b" new"


def test_links_and_mode_survive(deepcode):
    real = deepcode.write("run.sh", "old")
    real.chmod(0o750)
    deepcode.path("a.txt").symlink_to("run.sh")
    deepcode.path("hard").hardlink_to(real)
    deepcode.call("Read", file_path="run.sh")
    deepcode.call("Edit", **EDIT)
    assert deepcode.path("a.txt").is_symlink() and deepcode.path("hard").read_text() == "new"
    assert real.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(("before", "linked"), [(b"old text", 0), (b"old text", 1), (None, 0)])
@pytest.mark.parametrize("failing", [1, 3, 12])
def test_a_write_that_fails_halfway_is_undone(deepcode, monkeypatch, before, linked, failing):
    path = deepcode.write("a.txt", before) if before else deepcode.path("a.txt")
    if linked:
        deepcode.path("hard").hardlink_to(path)
    deepcode.call("Read", file_path="a.txt")
    calls, pwrite = [], os.pwrite

    def byte_by_byte(file, data, offset):
        calls.append(offset)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")
        return pwrite(file, data[:1], offset)

    monkeypatch.setattr(os, "pwrite", byte_by_byte)
    result = deepcode.call("Write", file_path="a.txt", content="a much longer text")
    assert "was not saved: No space left" in result.text
    assert (path.read_bytes() if path.exists() else None) == before


def test_the_listing_is_gits(deepcode, files):
    subprocess.run(["git", "init", "-q"], cwd=deepcode.project, check=True)
    rules = "*.log\n!keep.log\n/top\nbuild/\ndoc/*.md\n**/gen/**\n\\#x\n# note\n[ab].o \r\n{c,d}\n"
    deepcode.write(".gitignore", rules)
    deepcode.write("sub/.gitignore", "!b.log\n/here\n")
    deepcode.write(".git/info/exclude", "private\n")
    deepcode.write("~/.config/git/ignore", "*.swp\n")
    names = "a.log b.log keep.log top build/a doc/a.md doc/x/a.md x/gen/a #x a.o c.o here private"
    for name in [*names.split(), "a.swp", ".hidden", "c", "x/build"]:
        for folder in ".", "sub", "sub/deep":
            deepcode.write(f"{folder}/{name}", "")
    for folder in deepcode.project, deepcode.path("sub"):
        listed = subprocess.check_output(
            ["git", "ls-files", "-o", "--exclude-standard"], cwd=folder
        )
        assert sorted(files.walk(folder)) == sorted(listed.decode().split())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("# 库存", "gbk"), ("# 資料庫連線", "gbk"), ("Müller", "cp1252"), ("© café", "cp1252")],
)
def test_a_few_letters_are_enough_to_tell_the_encoding(deepcode, files, text, encoding):
    assert files.read(deepcode.write("a.txt", text.encode(encoding))).text == text


def test_a_gbk_file_with_a_broken_character_is_still_chinese(deepcode):
    start = "# 库存数量不能为负数，请检查输入".encode("gbk") + b"\xbf\n"
    path = deepcode.write("a.txt", start + b"old")
    assert "请检查输入\ufffd" in deepcode.call("Read", file_path="a.txt").text
    deepcode.call("Edit", **EDIT | {"new_string": "新"})
    assert path.read_bytes() == start + "新".encode("gbk")


@linux
@pytest.mark.parametrize("trait", ["", "link", "attribute"])
def test_a_save_is_a_rename_unless_that_would_lose_something(deepcode, trait):
    path = deepcode.write("a.txt", "old")
    path.chmod(0o640)
    if trait == "link":
        os.link(path, deepcode.path("~/twin"))
    elif trait:
        try:
            os.setxattr(path, "user.tag", b"kept")
        except OSError:
            pytest.skip("this file system has no extended attributes")
    before = path.stat()
    deepcode.call("Read", file_path="a.txt")
    deepcode.call("Write", file_path="a.txt", content="new")
    assert (path.stat().st_ino == before.st_ino) == bool(trait)
    assert path.stat().st_mode == before.st_mode and path.read_text() == "new"
    assert os.listdir(deepcode.project) == ["a.txt"]
