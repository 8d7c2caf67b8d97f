"""Reads what a bundle says of itself: its plugin.json, and its entry in a marketplace."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from deepcode_sdk import DeepCodeError, storage
from deepcode_sdk.installed import Installed

_MANIFESTS = (".claude-plugin/plugin.json", "plugin.json")
MARKETPLACE = ".claude-plugin/marketplace.json"


def read(plugin: Installed) -> dict[str, Any]:
    """`{}` if it has no manifest, and `DeepCodeError` if that is broken."""
    own = next(filter(None, (document(f"{plugin.folder}/{name}") for name in _MANIFESTS)), {})
    # The installer has merged the entry into its own copies already.
    entry = _entry(plugin) if plugin.scope == "claude" else {}
    return {**entry, **(own if entry.get("strict", True) else {})}


def document(path: str) -> Mapping[str, Any]:
    """The object in a JSON file, which is parsed again only when the file changes."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return {}
    return _parsed(path, status.st_mtime_ns, status.st_size)


def table(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@lru_cache(maxsize=4096)
def _parsed(path: str, _time: int, _size: int) -> Mapping[str, Any]:
    text = storage.read_text(Path(path)) or ""
    with suppress(ValueError, RecursionError):  # a large marketplace is slow to read leniently
        if isinstance(data := json.loads(text), dict):
            return data
    return storage.parse(text, path)


def _entry(plugin: Installed) -> Mapping[str, Any]:
    with suppress(DeepCodeError):  # most plugins need nothing from it
        known = document(os.path.expanduser("~/.claude/plugins/known_marketplaces.json"))
        if place := table(known.get(plugin.marketplace)).get("installLocation"):
            market = document(f"{place}/{MARKETPLACE}" if os.path.isdir(str(place)) else str(place))
            entries = map(table, listed(market.get("plugins")))
            return next((entry for entry in entries if entry.get("name") == plugin.name), {})
    return {}
