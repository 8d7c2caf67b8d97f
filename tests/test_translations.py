"""Each text that a built-in plugin marks with `_` has its Chinese, and nothing else has."""

import ast
from pathlib import Path
from string import Formatter

import polib
import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = [ROOT / "plugin_sdk/src/deepcode_sdk"]
PACKAGES += sorted(ROOT.glob("builtin_plugins/*/*/src/deepcode_builtin/*"))


def marked_texts(package):
    for path in package.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "_":
                assert isinstance(node.args[0], ast.Constant), f"{path}:{node.lineno}: no literal"
                yield node.args[0].value


def placeholders(text):
    try:
        return {name for _, name, _, _ in Formatter().parse(text) if name is not None}
    except ValueError:
        return set()


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_the_chinese_catalogue_matches_the_source(package):
    path = package / "locale/zh_CN.po"
    entries = polib.pofile(str(path)).translated_entries() if path.exists() else []
    assert {entry.msgid for entry in entries} == set(marked_texts(package))
    for entry in entries:
        assert placeholders(entry.msgstr) == placeholders(entry.msgid), entry.msgid
