"""Finds the service's address, without importing the HTTP library."""

from deepcode_builtin.deepseek import URL_VARIABLES
from deepcode_sdk import Context
from deepcode_sdk.credentials import Credentials


def written(ctx: Context) -> tuple[str, str]:
    """The base URL as the user wrote it, and where."""
    if sources := ctx.settings.sources("baseURL"):
        return ctx.settings["baseURL"], f"baseURL ({sources[-1][1].name})"
    if found := next(filter(None, map(ctx.get(Credentials).variable, URL_VARIABLES)), None):
        return found.value, found.source
    return ctx.settings["baseURL"], "baseURL"
