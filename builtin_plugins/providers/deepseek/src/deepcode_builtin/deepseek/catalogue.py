"""DeepSeek's models and prices: the dated catalogue, then `/models`, then the settings."""

import json
import re
import time
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from deepcode_sdk import DeepCodeError, Model, Settings, Usage, catalogue

VERSION = 1
REFRESH_SECONDS = 24 * 3600
MAX_LISTED = 1_000
UNLISTED_WINDOW = 1_048_576
_NAME = r"(?i)[\w./:-]*deepseek[\w./:-]*"


def models(settings: Settings) -> tuple[Model, ...]:
    entries = _entries(settings).items()
    return tuple(catalogue.model(name, entry, UNLISTED_WINDOW) for name, entry in entries)


def price(settings: Settings, model: str, usage: Usage, when: float | None = None) -> Usage:
    own = settings["models"].get(model, {})
    entry = catalogue.overlaid(_shipped()["models"].get(model, {}), own)
    return catalogue.priced(entry, usage, not is_peak(time.time() if when is None else when))


def is_peak(when: float) -> bool:
    peak = _shipped()["peak"]
    local = time.gmtime(when + peak["utcOffsetHours"] * 3600)
    day = time.strftime("%Y-%m-%d", local)
    if local.tm_wday >= 5 or any(first <= day <= last for first, last in peak["holidays"]):
        return False
    return any(start <= local.tm_hour < end for start, end in peak["hours"])


def is_stale(settings: Settings) -> bool:
    return not 0 <= time.time() - _learnt(settings).get("time", 0) < REFRESH_SECONDS


def learn(settings: Settings, listing: object) -> None:
    """Keep what `/models` answered, for the sessions to come."""
    from deepcode_sdk.storage import write_atomically

    items = listing.get("data") if isinstance(listing, dict) else None
    aliases = {alias for entry in _shipped()["models"].values() for alias in entry["aliases"]}
    found = {}
    for item in items[:MAX_LISTED] if isinstance(items, list) else ():
        name = item.get("id") if isinstance(item, dict) else None
        # A relay lists other makers' models too, which do not take DeepSeek's requests.
        if isinstance(name, str) and re.fullmatch(_NAME, name) and name not in aliases:
            found[name] = _entry(item)
    record = {"version": VERSION, "from": _origin(settings), "time": time.time(), "models": found}
    write_atomically(_cache_file(settings), json.dumps(record).encode())


def _entry(item: Mapping[str, Any]) -> dict[str, Any]:
    sizes = {"contextWindow": "context_window", "maxOutput": "max_output_tokens"}
    entry = {ours: item.get(theirs) for ours, theirs in sizes.items()}
    entry = {key: size for key, size in entry.items() if type(size) is int and size > 0}
    if isinstance(modalities := item.get("input_modalities"), list):
        entry["images"] = "image" in modalities
    return entry


def _entries(settings: Settings) -> dict[str, Mapping[str, Any]]:
    entries = dict(_shipped()["models"])
    own = {n: catalogue.checked(e, f"models.{n}") for n, e in settings["models"].items()}
    for layer in _learnt(settings).get("models", {}), own:
        for name, entry in layer.items():
            entries[name] = catalogue.overlaid(entries.get(name, {}), entry)
    return entries


@cache
def _shipped() -> Any:
    return json.loads(Path(__file__).with_name("catalogue.json").read_bytes())


def _cache_file(settings: Settings) -> Path:
    return settings.home / "cache" / "deepseek-models.json"


def _origin(settings: Settings) -> str:
    return str(settings["baseURL"]).rpartition("@")[2]


def _learnt(settings: Settings) -> Mapping[str, Any]:
    """The cache, unless it is damaged, or is of another version or another service."""
    try:
        record = json.loads(_cache_file(settings).read_bytes())
        if (record["version"], record["from"]) != (VERSION, _origin(settings)):
            return {}
        found = {name: catalogue.checked(entry, name) for name, entry in record["models"].items()}
        return {"time": float(record["time"]), "models": found}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, DeepCodeError):
        return {}
