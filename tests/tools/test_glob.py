"""Glob: patterns, order, limits, and what it leaves out."""

import os
import sys

import pytest

TREE = "a.py .env src/b.py src/c.ts src/x/d.tsx app/[id]/page.ts dist/e.py .git/f.py"


def found(deepcode, pattern, **more):
    return sorted(deepcode.call("Glob", pattern=pattern, **more).data["filenames"])


def test_patterns(deepcode):
    for name in TREE.split():
        deepcode.write(name, "")
    deepcode.write(".gitignore", "dist/\n.env\n")
    deepcode.path("src/loop").symlink_to("..")
    for pattern, names in {
        "*.py": "a.py src/b.py",
        "**/*.py": "a.py src/b.py",
        "./*.py": "a.py",
        "src/*": "src/b.py src/c.ts",
        "src/": "src/b.py src/c.ts src/x/d.tsx",
        "src/**/*.{ts,tsx}": "src/c.ts src/x/d.tsx",
        "{src,app}/*/*": "app/[id]/page.ts src/x/d.tsx",
        "app/[id]/*.ts": "app/[id]/page.ts",
        "dist/*.py": "dist/e.py",
        "src/b.py": "src/b.py",
        ".env": ".env",
        f"{deepcode.project}/src/*.py": "src/b.py",
        "nowhere/*": "",
    }.items():
        assert found(deepcode, pattern) == names.split(), pattern
    assert found(deepcode, "*.py", path="src") == ["src/b.py"]
    assert "is not a folder" in deepcode.call("Glob", pattern="*", path="nowhere").text
    assert "cannot be used" in deepcode.call("Glob", pattern="{1..99999}").text


def test_the_newest_come_first_and_the_rest_are_cut(deepcode):
    for n in range(205):
        os.utime(deepcode.write(f"{n}.txt", ""), (n, n))
    result = deepcode.call("Glob", pattern="*.txt")
    assert result.data["filenames"] == [f"{n}.txt" for n in range(204, 4, -1)]
    assert "Narrow the pattern" in result.text


@pytest.mark.parametrize("pattern", ["../home/*", "~/*", "{home}/**/*"])
def test_a_pattern_that_leaves_the_project_needs_approval(deepcode, pattern):
    deepcode.write("~/private.txt", "")
    deepcode.open()
    assert deepcode.call("Glob", pattern=pattern.format(home=deepcode.home)).denied


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse the name")
def test_a_name_that_is_not_utf8_is_listed(deepcode):
    deepcode.write("x\udcff.txt", "")
    assert deepcode.call("Glob", pattern="*").text == "x\ufffd.txt"
