"""The `deepcode plugin` and `/plugin` commands, to which other plugins add their own."""

from deepcode_sdk import Service, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import PluginCommand, PluginControl

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(PluginControl, lazy("deepcode_builtin.plugins.service:Control"))]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.plugins.command:load")
    return [Subcommand("plugin", "Install, list, configure and write plugins.", load)]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    run, about = lazy("deepcode_builtin.plugins.command:slash"), _("Install and manage plugins")
    hint = "[install SOURCE|search|show|update|remove|enable|disable|configure|marketplace]"
    return [SlashCommand("plugin", about, run, hint, aliases=("plugins",))]


@hookimpl
def deepcode_contributions() -> list[PluginCommand]:
    def command(name: str, about: str) -> PluginCommand:
        load = lazy("deepcode_builtin.plugins.switches:load")
        return PluginCommand(name, about, lambda: load(name), in_session=True)

    return [
        command("list", "List the plugins."),
        command("enable", "Load a plugin again."),
        command("disable", "Stop loading a plugin."),
    ]
