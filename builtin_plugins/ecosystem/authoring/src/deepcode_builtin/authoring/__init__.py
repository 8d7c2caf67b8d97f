"""Starts a plugin's project, and checks one."""

from deepcode_sdk import hookimpl, lazy
from deepcode_sdk.installed import PluginCommand


@hookimpl
def deepcode_contributions() -> list[PluginCommand]:
    new, validate = lazy(f"{__name__}.scaffold:load"), lazy(f"{__name__}.review:load")
    return [
        PluginCommand("new", "Start a plugin of your own.", new, in_session=True),
        PluginCommand("validate", "Check a plugin's folder.", validate, in_session=True),
    ]
