"""Serves the controller over HTTP, to a browser (`deepcode serve`) or a window (`desktop`)."""

from deepcode_sdk import Setting, Settings, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator

_ = translator(__file__)
TOKEN_VARIABLE = "DEEPCODE_SERVE_TOKEN"


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    serve, desktop = lazy(f"{__name__}.command:serve"), lazy(f"{__name__}.command:desktop")
    return [
        Subcommand("serve", "Serve the desktop app to a browser, and the HTTP API.", serve),
        Subcommand("desktop", "Open the desktop app in a window.", desktop),
    ]


@hookimpl
def deepcode_settings() -> list[Setting]:
    token = "The token of deepcode serve. By default a new one at each start."
    idle = "The server releases a session that has been idle this long. 0 never does."
    return [
        Setting("serve.token", str, "", token, (TOKEN_VARIABLE,), secret=True),
        Setting("serve.idleSeconds", float, 600, idle),
    ]


@hookimpl
def deepcode_commands(settings: Settings) -> list[SlashCommand]:
    if "terminal" not in settings.options:
        return []
    run = lazy(f"{__name__}.handover:run")
    return [SlashCommand("desktop", _("Go on in the desktop app"), run, aliases=("app",), rank=60)]
