"""The `serve` and `desktop` sub-commands."""

import os
from collections.abc import Sequence

import click

from deepcode_sdk import App, DeepCodeError, Settings, extras, i18n

_ = i18n.translator(__file__)
SERVER_MODULES = ("starlette", "uvicorn", "websockets")
_PASSING_ON = {"ignore_unknown_options": True}
_flags = click.argument("flags", nargs=-1, type=click.UNPROCESSED, metavar="[FOLDER] [FLAGS]")


@click.command(context_settings=_PASSING_ON)
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, a free one.")
@click.option("--no-open", is_flag=True, help="Only print the address; open no browser.")
@_flags
@click.pass_obj
def _serve(app: App, port: int, no_open: bool, flags: tuple[str, ...]) -> int:
    """Serve the desktop app and the HTTP API on 127.0.0.1. FLAGS are those of deepcode, and
    apply to every session."""
    settings = _settings(app, flags)
    extras.require("desktop", *SERVER_MODULES)
    from deepcode_builtin.web.running import Running

    return Running(app, settings, flags, port).in_browser(opens=not no_open)


@click.command(context_settings=_PASSING_ON)
@click.option("--handover", is_flag=True, hidden=True)
@_flags
@click.pass_obj
def _desktop(app: App, handover: bool, flags: tuple[str, ...]) -> int:
    """Open the desktop app in a window. FLAGS are those of deepcode, and apply to every session."""
    settings = _settings(app, flags)
    extras.require("desktop", *SERVER_MODULES, "webview")
    from deepcode_builtin.web.running import Running

    return Running(app, settings, flags).in_window(handover)


def serve() -> click.Command:
    return _serve


def desktop() -> click.Command:
    return _desktop


def _settings(app: App, flags: Sequence[str]) -> Settings:
    settings = app.parse(flags)
    i18n.follow(settings)
    if folder := settings.options["prompt"]:
        if not os.path.isdir(folder):
            raise DeepCodeError(_("{path} is not a folder.").format(path=folder))
        settings = app.parse([*flags, f"--workspace={folder}"]).overlay({}, prompt="")
    return settings
