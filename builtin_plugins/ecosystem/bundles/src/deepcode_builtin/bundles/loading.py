"""Makes a `Bundle` of an installed plugin, with the user's values for its options."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from deepcode_builtin.bundles import CONFIGS, manifest
from deepcode_builtin.bundles.manifest import table
from deepcode_builtin.bundles.parts import Parts
from deepcode_sdk import Context, DeepCodeError, Mode, Settings
from deepcode_sdk.components import Bundle
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)


class Loaded(NamedTuple):
    """One that cannot be loaded has no `bundle`. `options` is its manifest's `userConfig`."""

    plugin: Installed
    bundle: Bundle | None = None
    problems: Sequence[str] = ()
    manifest: Mapping[str, Any] = {}
    settings: Mapping[str, Any] = {}
    options: Mapping[str, Mapping[str, Any]] = {}
    modes: Sequence[Mode] = ()


_known: WeakKeyDictionary[Settings, dict[Installed, Loaded]] = WeakKeyDictionary()
# Declarations cannot wait for the keyring, so `unlock` reads it beforehand.
_secrets: dict[tuple[Path, str], str] = {}


def load_all(settings: Settings, plugins: Sequence[Installed]) -> list[Loaded]:
    """Each is read once for one set of settings, and so again at each reload."""
    known = _known.setdefault(settings, {})
    known |= {plugin: load(settings, plugin) for plugin in plugins if plugin not in known}
    return [known[plugin] for plugin in plugins]


def load(settings: Settings, plugin: Installed) -> Loaded:
    if not os.path.isdir(plugin.folder):
        return Loaded(plugin, problems=[_("{path} is missing.").format(path=plugin.folder)])
    try:
        written = manifest.read(plugin)
    except DeepCodeError as error:
        return Loaded(plugin, problems=[str(error)])
    parts = Parts(plugin.folder, written)
    options = {key: table(each) for key, each in table(written.get("userConfig")).items()}
    secret = tuple(key for key, option in options.items() if option.get("sensitive"))
    values = {}
    for key, option in options.items():
        saved = _secrets.get((settings.home, secret_name(plugin, key)))
        given = saved, stored(settings, plugin).get(key), option.get("default"), ""
        values[key] = next(value for value in given if value is not None)
    if lacking := [k for k, each in options.items() if each.get("required") and values[k] == ""]:
        text = _("It needs options. Run: deepcode plugin configure {name} {pairs}")
        pairs = " ".join(f"{key}=…" for key in lacking)
        parts.problems.append(text.format(name=plugin.id, pairs=pairs))
    data = settings.home / "plugins" / "data" / plugin.id.replace("/", "-").replace("@", "-")
    bundle = Bundle(plugin.name, plugin.folder, data, parts.found, values, secret)
    return Loaded(plugin, bundle, parts.problems, written, parts.settings, options, parts.modes)


def stored(settings: Settings, plugin: Installed) -> Mapping[str, Any]:
    return table(table(settings[CONFIGS].get(plugin.id)).get("options"))


def secret_name(plugin: Installed, key: str) -> str:
    return f"plugin:{plugin.id}:{key}"


async def unlock(ctx: Context, bundles: Sequence[Loaded]) -> None:
    """Read the sensitive options of these, for all that is loaded from now on."""
    names = [secret_name(b.plugin, key) for b in bundles if b.bundle for key in b.bundle.secret]
    if not names or not (credentials := ctx.find(Credentials)):
        return
    for name in names:
        try:
            key = await credentials.load(name)
        except DeepCodeError as error:
            ctx.notify(str(error), "warning")
            break
        _secrets.pop((ctx.home, name), None)
        if key:
            _secrets[ctx.home, name] = key.value
    _known.clear()
    ctx.offer("bundles", [])  # has the declarations asked for again
