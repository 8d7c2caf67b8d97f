"""Applies the settings that say which marketplaces and plugins may be used."""

import re
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from deepcode_builtin.installer import sources
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.i18n import translator

_ = translator(__file__)
OFFICIAL = "official"


def declared(settings: Settings) -> dict[str, Any]:
    """The marketplaces that the settings name. Each is fetched when it is first needed."""
    entries = settings["extraKnownMarketplaces"].items()
    named = {k: v.get("source") if isinstance(v, dict) else v for k, v in entries}
    official = settings["plugins.officialMarketplace"]
    return {**named, OFFICIAL: official} if official else named


def read(settings: Settings, entry: Any) -> Source:
    if isinstance(entry, dict):
        return sources.from_object(entry, settings.project)
    return sources.parse(str(entry), settings.project)


def check_source(settings: Settings, source: Source, name: str = "") -> None:
    for entry in settings["blockedMarketplaces"]:
        if entry == name or _matches(settings, entry, source):
            raise _refusal(name or source, "blockedMarketplaces")


def check_marketplace(settings: Settings, source: Source, name: str = "") -> None:
    """A marketplace chooses its own name, so a name can block it but never allow it."""
    check_source(settings, source, name)
    allowed = settings["strictKnownMarketplaces"]
    entries = declared(settings).values() if allowed is True else allowed or ()
    if allowed is not False and not any(_matches(settings, e, source) for e in entries):
        raise _refusal(name or source, "strictKnownMarketplaces")


def check_entry(settings: Settings, name: str, marketplace: str) -> None:
    if (allowed := settings["allowedChannelPlugins"]) is None:
        return
    spelt = (
        f"{entry.get('plugin')}@{entry.get('marketplace')}" if isinstance(entry, dict) else entry
        for entry in allowed
    )
    if not any(fnmatchcase(f"{name}@{marketplace}", str(pattern)) for pattern in spelt):
        raise _refusal(f"{name}@{marketplace}", "allowedChannelPlugins")


def _matches(settings: Settings, entry: Any, source: Source) -> bool:
    with suppress(DeepCodeError, re.error):
        if isinstance(entry, dict) and entry.get("source") == "hostPattern":
            host = re.match(r"(?:\w+://)?(?:[^@/]+@)?([^:/]*)", source.repository or source.at)
            return bool(host and host[1] and re.search(str(entry.get("hostPattern")), host[1]))
        if isinstance(entry, str) and "*" in entry:
            spellings = source.origin, source.origin.removeprefix("gh:"), source.repository
            return any(fnmatchcase(text.lower(), entry.lower()) for text in spellings)
        return read(settings, entry).origin == source.origin
    return False


def _refusal(subject: object, setting: str) -> DeepCodeError:
    problem = _("{subject} is not allowed by the setting {setting}.")
    return DeepCodeError(problem.format(subject=subject, setting=setting))
