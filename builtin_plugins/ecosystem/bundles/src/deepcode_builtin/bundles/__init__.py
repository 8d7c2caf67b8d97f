"""Loads plugins in Claude Code's format, those that Claude Code has installed included."""

from typing import Any

from deepcode_sdk import Context, DeepCodeError, Mode, Service, Setting, Settings, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import BundleOptions, Installed, in_claude_code, in_force, is_enabled

_ = translator(__file__)
CONFIGS = "pluginConfigs"


@hookimpl
def deepcode_settings() -> list[Setting]:
    switches = "For each bundle, as NAME@MARKETPLACE, whether it is loaded."
    return [
        Setting("enabledPlugins", dict, {}, switches, claude=True),
        Setting(CONFIGS, dict, {}, "For each bundle, the values of its options.", claude=True),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(BundleOptions, lazy(f"{__name__}.configuring:Options"))]


@hookimpl
def deepcode_contributions(settings: Settings) -> list[Any]:
    check = Check("bundles", _("Plugin bundles"), lazy(f"{__name__}.report:check"))
    return [check, *(each.bundle for each in _loaded(settings) if each.bundle)]


@hookimpl
def deepcode_modes(settings: Settings) -> list[Mode]:
    return [mode for each in _loaded(settings) for mode in each.modes]


@hookimpl
async def deepcode_session_start(ctx: Context) -> None:
    if not ctx.parent and _loaded(ctx.settings):
        await lazy(f"{__name__}.report:start")(ctx)


def chosen(settings: Settings) -> list[Installed]:
    """The bundles to load, each name once. One that DeepCode installed beats Claude Code's."""
    try:
        ours = [plugin for plugin in in_force(settings) if plugin.kind == "bundle"]
    except DeepCodeError:
        ours = []  # whoever loads the Python plugins says that the lock is damaged
    theirs = [plugin for plugin in in_claude_code(settings) if is_enabled(settings, plugin)]
    named = {plugin.name: plugin for plugin in [*reversed(theirs), *ours]}
    return [p for _name, p in sorted(named.items()) if p.scope == "run" or not settings["bare"]]


def _loaded(settings: Settings) -> list[Any]:
    plugins = chosen(settings)
    return lazy(f"{__name__}.loading:load_all")(settings, plugins) if plugins else []
