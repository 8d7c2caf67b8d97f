"""Translates what the user reads, through the gettext catalogues that each plugin ships.

    _ = translator(__file__)
    ctx.notify(_("Saved {path}.").format(path=path))

A plugin's catalogues are `locale/<language>.po` in its package, as `locale/zh_CN.po`. They are
read as they are, with no step to compile them. Text for the model is not translated.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from deepcode_kernel.settings import Settings

__all__ = ["follow", "language", "translator"]

_CHINESE = ("zh", "chinese", "simplified chinese", "中文", "简体", "汉语")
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
    import polib

    entries = polib.pofile(str(path), encoding="utf-8").translated_entries()
    return {entry.msgid: entry.msgstr for entry in entries}
