"""Describes a project's plugins to the user who is asked to trust the project."""

import json

from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.installed import read_lock
from deepcode_sdk.trust import Item

_LOCK = ".deepcode/plugins.lock"


def awaiting_trust(settings: Settings) -> list[Item]:
    try:
        plugins = read_lock(settings, "project")
    except DeepCodeError as error:
        return [Item(_LOCK, "plugins", str(error))]
    items = []
    for plugin in plugins:
        rights = ["trusted"] if plugin.trusted else plugin.capabilities
        detail = " ".join([plugin.source, plugin.editable, *rights])
        what = f"plugin {plugin.name} {plugin.version}"
        items.append(Item(_LOCK, what, " ".join(detail.split()), json.dumps(plugin.stored())))
    return items
