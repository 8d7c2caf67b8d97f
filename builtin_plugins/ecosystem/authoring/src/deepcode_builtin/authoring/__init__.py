"""Starts a plugin's project, and checks one."""

from deepcode_sdk import hookimpl, lazy
from deepcode_sdk.installed import PluginCommand


@hookimpl
def deepcode_contributions() -> list[PluginCommand]:
    return [
        PluginCommand("new", "Start a plugin of your own.", lazy(f"{__name__}.scaffold:load")),
        PluginCommand("validate", "Check a plugin's folder.", lazy(f"{__name__}.review:load")),
    ]
