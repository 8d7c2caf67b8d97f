"""Grep: ripgrep and the fallback must give the same, right answers."""

import os
import shutil
import subprocess

import pytest

from deepcode_builtin.grep import fallback, searching

TREE = {
    "a.py": "import os\n\ndef Open(path):\n    return open(path)\n\n\nx = 1\nopen(x)",
    "src/b.ts": "let a: interface{} = '<div>'\r\nopen(a)\r\nend\r\n",
    "src/gen/c.py": "open(ignored)\n",
    "src/d.log": "open(ignored)\n",
    "my docs/e.md": "库存 utf8\n",
    "gbk.txt": "# 库存数量\nstock = 库存\n".encode("gbk"),
    "wide.txt": "库存 utf16\r\n".encode("utf-16"),
    "bom.txt": "first\n".encode("utf-8-sig"),
    "data.bin": b"\0\1open(binary)\n",
    "nul.js": "'\0'; open(binary, by ripgrep's rule)\n",
    ".hidden/f": "secret -flag\n",
    ".gitignore": "*.log\n/src/gen/\n",
}
CONTENT = {"output_mode": "content"}
OPEN = ["a.py:4:    return open(path)", "a.py:8:open(x)", "src/b.ts:2:open(a)"]
CASES = [
    ({"pattern": "open"}, ["a.py", "src/b.ts"]),
    ({"pattern": r"open\(", **CONTENT}, OPEN),
    ({"pattern": "open", "output_mode": "count", "-i": True}, ["a.py:3", "src/b.ts:1"]),
    ({"pattern": "open", "path": "src"}, ["src/b.ts"]),
    ({"pattern": "open", "path": "src/gen"}, ["src/gen/c.py"]),
    ({"pattern": "open", "path": "src/d.log"}, ["src/d.log"]),
    ({"pattern": "bin", "path": "data.bin", "-o": True, **CONTENT}, ["data.bin:1:bin"]),
    ({"pattern": "open", "glob": "*.{ts,log}"}, ["src/b.ts"]),
    ({"pattern": "open", "glob": "*.ts, *.py"}, ["a.py", "src/b.ts"]),
    ({"pattern": "open", "glob": "**/*"}, ["a.py", "src/b.ts"]),
    ({"pattern": "open", "glob": "!src"}, ["a.py"]),
    ({"pattern": "open", "glob": "src/**/*.ts", "path": "src"}, ["src/b.ts"]),
    ({"pattern": "utf", "glob": "my docs/*.md"}, ["my docs/e.md"]),
    ({"pattern": "open", "type": "python"}, ["a.py"]),
    ({"pattern": "^first$", "type": "txt"}, ["bom.txt"]),
    ({"pattern": "-flag"}, [".hidden/f"]),
    ({"pattern": r"^open\(a\)$", "-n": False, **CONTENT}, ["src/b.ts:open(a)"]),
    ({"pattern": "^$", "output_mode": "count", "type": "py"}, ["a.py:3"]),
    ({"pattern": "p[a-z]+", "path": "a.py", "-o": True, "head_limit": 2, "offset": 1, **CONTENT},
     ["a.py:3:pen", "a.py:3:path"]),
    ({"pattern": r"import|open\(x|let", "-C": 1, **CONTENT},
     ["a.py:1:import os", "a.py-2-", "--", "a.py-7-x = 1", "a.py:8:open(x)", "--",
      "src/b.ts:1:let a: interface{} = '<div>'", "src/b.ts-2-open(a)"]),
    ({"pattern": "def", "context": 1, "-B": 0, **CONTENT},
     ["a.py:3:def Open(path):", "a.py-4-    return open(path)"]),
    ({"pattern": "def.*?return", "multiline": True, **CONTENT},
     ["a.py:3:def Open(path):", OPEN[0]]),
    ({"pattern": r"\(a\)\nend", **CONTENT}, [OPEN[2], "src/b.ts:3:end"]),
    ({"pattern": r"os\s+def"}, []),
    ({"pattern": "(?<!return )open", **CONTENT}, OPEN[1:]),
    ({"pattern": r"interface{} \= \'\<div\>"}, ["src/b.ts"]),
    ({"pattern": r"\<os\>"}, ["a.py"]),
    ({"pattern": "open(x|open(a", **CONTENT}, OPEN[1:]),
    ({"pattern": "stock", **CONTENT}, ["gbk.txt:2:stock = 库存"]),
    ({"pattern": "库存", **CONTENT},
     ["gbk.txt:1:# 库存数量", "gbk.txt:2:stock = 库存", "my docs/e.md:1:库存 utf8",
      "wide.txt:1:库存 utf16"]),
    ({"pattern": r"[\x{4e00}-\x{9fff}]{3}"}, ["gbk.txt"]),
    ({"pattern": r"\p{Han} utf[[:digit:]]$"}, ["my docs/e.md"]),
]  # fmt: skip


@pytest.fixture(params=["ripgrep", "fallback"])
def grep(request, deepcode, monkeypatch):
    if request.param == "fallback":
        monkeypatch.setattr(searching.shutil, "which", lambda name, *_, **__: None)
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    return lambda **arguments: deepcode.call("Grep", **arguments)


def rows(result):
    assert not result.is_error, result.text
    return [row for row in result.text.split("\n") if not row.startswith(("[", "No matches"))]


@pytest.mark.parametrize("repository", [True, False])
def test_both_engines_give_these_answers(deepcode, grep, repository):
    for name, content in TREE.items():
        deepcode.write(name, content)
    deepcode.path("link.py").symlink_to("a.py")
    os.mkfifo(deepcode.path("pipe"))
    if repository:
        subprocess.run(["git", "init", "-q"], cwd=deepcode.project, check=True)
        deepcode.write(".git/note", "open")
        deepcode.write("../.gitignore", "*")
    answers = [(arguments, rows(grep(**arguments)), wanted) for arguments, wanted in CASES]
    assert [answer for answer in answers if answer[1] != answer[2]] == []


def test_a_match_in_a_long_line_is_shown_in_a_window(deepcode, grep):
    deepcode.write("bundle.js", "测=1;" * 200_000 + "findme(42);" + "b=2;" * 200_000)
    text = grep(pattern="findme", **CONTENT).text
    assert "测=1;findme(42);b=2;" in text and "of 1600011" in text and len(text) < 700


def test_pages_cover_everything_once(deepcode, grep):
    for n in range(30):
        deepcode.write(f"{n:02}.txt", f"hit {'x' * 400}\n" * 5)
    seen = []
    while "continue with" in (result := grep(pattern="hit", offset=len(seen), **CONTENT)).text:
        assert len(result.text) < 31_000
        seen += rows(result)
    places = [row.partition(":hit")[0] for row in seen + rows(result)]
    assert places == [f"{n:02}.txt:{line}" for n in range(30) for line in range(1, 6)]


def test_bad_input_is_explained(grep):
    assert "does not exist" in grep(pattern="a", path="nowhere").text
    assert "not a valid regex" in grep(pattern="open(").text
    assert grep(pattern=r"\p{Nonsense}").text.startswith("The pattern is not a valid regex")


def test_rules_hide_files_from_grep_and_glob(deepcode, grep):
    for name in "open.txt", "secrets/a.txt", "b.key":
        deepcode.write(name, "token\n")
    deepcode.write(".deepcodeignore", "*.key\n")
    deepcode.settings(permissions={"deny": ["Read(./secrets/**)"]})
    assert grep(pattern="token", output_mode="count").text == "open.txt:1\n[Total: 1 in 1 files.]"
    assert grep(pattern="token", **CONTENT).text == "open.txt:1:token"
    assert deepcode.call("Glob", pattern="*.{txt,key}").text == "open.txt"


def test_a_slow_ripgrep_is_ended(deepcode, monkeypatch):
    program = deepcode.write("~/bin/rg", "#!/bin/sh\nexec sleep 600\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setattr(searching, "TIME_LIMIT_SECONDS", 0.2)
    assert "took over" in deepcode.call("Grep", pattern="a").text


def test_the_fallback_gives_up_on_endless_backtracking(deepcode, monkeypatch):
    monkeypatch.setattr(searching.shutil, "which", lambda name, *_, **__: None)
    monkeypatch.setattr(fallback, "MATCH_SECONDS", 0.05)
    deepcode.write("a.txt", "a" * 80 + "!")
    assert "backtracks" in deepcode.call("Grep", pattern="^(a|aa)+$").text
