"""The scripts' translations, and the libraries that they load."""

import json
import re
from pathlib import Path

from deepcode_builtin.panels import libraries

STATIC = Path(libraries.__file__).with_name("static")
TEXT = r'"(?:[^"\\]|\\.)*"'


def test_the_installed_package_has_the_editor_and_the_terminal():
    editor, terminal = map(libraries.folder, libraries.NAMES)
    used = set(re.findall(r"(?<![\w.])cm\.(\w+)", (STATIC / "file/editor.js").read_text()))
    assert used and used <= set(re.findall(r"\w+", (editor / "index.js").read_text()))
    exported = (terminal / "index.js").read_text().rpartition("export{")[2]
    assert {"Terminal", "FitAddon", "WebLinksAddon"} <= set(re.findall(r"\w+", exported))
    assert (terminal / "xterm.css").is_file()


def test_each_text_of_the_scripts_has_its_chinese():
    pairs = re.findall(rf"^  ({TEXT}): ({TEXT}),$", (STATIC / "locale/zh_CN.js").read_text(), re.M)
    source = "".join(path.read_text() for path in STATIC.rglob("*.js"))
    marked = set(re.findall(rf"\bt\(({TEXT})", source))
    assert sorted(english for english, _ in pairs) == sorted(marked)
    for english, chinese in (map(json.loads, pair) for pair in pairs):
        assert set(re.findall(r"{\w+}", english)) == set(re.findall(r"{\w+}", chinese))
