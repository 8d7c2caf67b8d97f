"""Spells out settings for the user: their values without secrets, and where each came from."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deepcode_sdk import Display, Layer, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.redaction import redacted
from deepcode_sdk.text import short_path

_ = translator(__file__)
MAX_CELL = 60


def value_of(settings: Settings, key: str) -> Any:
    return redacted(settings[key], settings.declared[key].secret)


def spelled(value: Any, indent: int | None = None) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def cell(value: Any) -> str:
    text = "" if value is None else " ".join(spelled(value).split())
    return text if len(text) <= MAX_CELL else f"{text[: MAX_CELL - 3]}..."


def origins(settings: Settings, key: str) -> list[Layer]:
    """The layers that make up the value, weakest first."""
    layers = [layer for _value, layer in settings.sources(key)]
    joined = settings.declared[key].accumulate or isinstance(settings[key], dict)
    return layers if joined else layers[-1:]


def origin(settings: Settings, key: str) -> str:
    names = (place(settings, layer.path or layer.name) for layer in origins(settings, key))
    return ", ".join(names) or _("default")


def place(settings: Settings, source: Path | str) -> str:
    """A short name for a file. The name of a variable or a flag stays as it is."""
    return short_path(
        source, None if Path(source).is_relative_to(settings.home) else settings.project
    )


def table(settings: Settings, keys: Iterable[str]) -> Display:
    rows = ((key, cell(value_of(settings, key)), origin(settings, key)) for key in keys)
    return Display("table", rows=((_("Setting"), _("Value"), _("From")), *rows))
