"""Installs plugins from folders, GitHub, indexes and marketplaces, and verifies them."""

import os
from collections.abc import Iterable

from deepcode_sdk import Context, DeepCodeError, Option, Service, Setting, Settings, hookimpl, lazy
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import PluginCommand, Staging, is_enabled, listed, lock_path
from deepcode_sdk.releases import Releases
from deepcode_sdk.trust import Item, ProjectFiles

_ = translator(__file__)
_COMMANDS = {
    "install": "Install a plugin.",
    "update": "Fetch newer versions.",
    "remove": "Remove a plugin.",
    "sync": "Install exactly what the locks list.",
    "show": "Show where a plugin came from and what it may do.",
    "search": "Search the marketplaces.",
    "configure": "Change a plugin's settings and rights.",
    "doctor": "Check the installed plugins.",
    "marketplace": "Add, list, update and remove marketplaces.",
}


@hookimpl
def deepcode_settings() -> list[Setting]:
    def text(key: str, description: str, default: str = "") -> Setting:
        return Setting(f"plugins.{key}", str, default, description)

    strict = "The only marketplaces that may be used; true for those that the settings name."
    blocked = "Marketplaces and sources that may not be used."
    return [
        text("githubUrl", "GitHub, or a mirror of it, for gh: sources.", "https://github.com"),
        text("githubApiUrl", "Its API, if that is not at the usual place."),
        text("indexUrl", "The package index; by default that of uv or pip.")._replace(secret=True),
        text("trustRoot", "A sigstore trusted_root.json, in place of the public one."),
        text("officialMarketplace", "The address of the marketplace called official."),
        Setting("extraKnownMarketplaces", dict, {}, "More marketplaces, by name.", claude=True),
        Setting("strictKnownMarketplaces", (list, bool), False, strict, claude=True),
        Setting(
            "blockedMarketplaces", list, [], blocked, accumulate=True, claude=True, untrusted=True
        ),
        Setting("allowedChannelPlugins", list, None, "The only NAME@MARKETPLACE to be installed."),
        Setting("pluginTrustMessage", str, "", "Shown before a marketplace's plugin is installed."),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [
        Service(Staging, lazy("deepcode_builtin.installer.mounting:Stage")),
        Service(Releases, lazy("deepcode_builtin.installer.releases:SignedReleases")),
    ]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [
        Option(
            ("--plugin-dir",), "Load the plugins in a folder for this run.", "list", metavar="DIR"
        ),
        Option(("--plugin-url",), "Fetch a plugin for this run.", "list", metavar="SOURCE"),
        Option(("--allow-unsigned",), "Use a --plugin-url without being asked.", "flag"),
    ]


@hookimpl
def deepcode_contributions() -> list[PluginCommand | ProjectFiles | Check]:
    def command(name: str) -> PluginCommand:
        load = lazy("deepcode_builtin.installer.commands:load")
        return PluginCommand(name, _COMMANDS[name], lambda: load(name), in_session=True)

    check = Check(
        "installed", _("Installed plugins"), lazy("deepcode_builtin.installer.health:check")
    )
    return [*map(command, _COMMANDS), ProjectFiles("plugins", _project_plugins), check]


@hookimpl(tryfirst=True, specname="deepcode_session_start")
async def deepcode_mount(ctx: Context) -> None:
    """First, so that the plugins of this run see the session start."""
    options = ctx.settings.options
    if not ctx.parent and ("plugin_dir" in options or "plugin_url" in options):
        from deepcode_builtin.installer.mounting import mount

        await mount(ctx)


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    try:
        plugins = [] if ctx.parent else listed(ctx.settings)
    except DeepCodeError:
        return  # whoever loads the plugins says so
    for plugin in plugins:
        if not is_enabled(ctx.settings, plugin):
            continue
        if plugin.revoked:
            hint = _("It is not loaded. See: deepcode plugin update")
            ctx.notify(f"{plugin.revocation}\n{hint}", "warning")
        elif not os.path.isdir(plugin.folder):
            text = _("The plugin {name} is not installed here. Run: deepcode plugin sync")
            ctx.notify(text.format(name=plugin.name), "warning")
    if ctx.interactive and not ctx.settings["offline"] and any(p.marketplace for p in plugins):
        ctx.background(lazy("deepcode_builtin.installer.revocations:watch")(ctx))


def _project_plugins(settings: Settings) -> Iterable[Item]:
    if not os.path.exists(lock_path(settings, "project")):
        return ()
    from deepcode_builtin.installer.project import awaiting_trust

    return awaiting_trust(settings)
