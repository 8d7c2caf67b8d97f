"""Translates what the user reads, through the gettext catalogues that each plugin ships.

    _ = translator(__file__)
    ctx.notify(_("Saved {path}.").format(path=path))

A plugin's catalogues are `locale/<language>.po` in its package, as `locale/zh_CN.po`. They are
read as they are, with no step to compile them. Text for the model is not translated.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

from deepcode_kernel.settings import Settings

__all__ = ["follow", "language", "translator"]

_CHINESE = ("zh", "chinese", "simplified chinese", "中文", "简体", "汉语")
_STRINGS = r'((?:[ \t]*".*"\s*\n)+)'
_ENTRY = rf"(?m)^(#,.*\bfuzzy\b.*\n(?:(?:#[^~]|msgctxt).*\n)*)?msgid{_STRINGS}msgstr{_STRINGS}"
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
_chosen = ""


def follow(settings: Settings) -> None:
    """Use the language of these settings from now on. Sessions do this by themselves."""
    global _chosen
    _chosen = str(settings["language"] or "")


def language() -> str:
    """The language to show, as `en` or `zh_CN`: that of the settings, or else of the locale."""
    variables = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = (_chosen or next(filter(None, variables), "")).strip()
    if name.lower().startswith(_CHINESE):
        return "zh_CN"
    code = name.partition(".")[0].replace("-", "_")
    return code if code[2:3] in ("", "_") and code[:2].islower() and code[:2] != "en" else "en"


def translator(module_file: str) -> Callable[[str], str]:
    """The `_` function of the package that holds `module_file`."""

    def translate(text: str) -> str:
        code = language()
        return text if code == "en" else _catalogue(module_file, code).get(text, text)

    return translate


@cache
def _catalogue(module_file: str, code: str) -> dict[str, str]:
    for folder in Path(module_file).parents:
        if not (folder / "__init__.py").is_file():
            break
        for name in code, code[:2]:
            if (path := folder / "locale" / f"{name}.po").is_file():
                return _read(path)
    return {}


@cache
def _read(path: Path) -> dict[str, str]:
    """The translated entries. polib takes four times as long, which each start would pay."""
    entries = re.findall(_ENTRY, path.read_text("utf-8-sig") + "\n")
    pairs = ((_joined(key), _joined(text)) for fuzzy, key, text in entries if not fuzzy)
    return {key: text for key, text in pairs if key and text}


def _joined(strings: str) -> str:
    text = "".join(line.strip()[1:-1] for line in strings.split("\n"))
    return re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[0]), text) if "\\" in text else text
