"""The `deepcode plugin` command."""

from deepcode_sdk import Subcommand, hookimpl, lazy


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.plugins.command:load")
    return [Subcommand("plugin", "List plugins, and turn them on or off.", load)]
