"""The desktop app's file panel, terminal, settings and managers: their routes and their scripts."""

from pathlib import Path

from deepcode_sdk import Setting, hookimpl, lazy


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "The width of the desktop app's file panel, from 320 to 800 pixels."
    return [Setting("desktop.filePanelWidth", int, 520, about, untrusted=True)]


@hookimpl
def deepcode_contributions() -> list[object]:
    from deepcode_sdk.server import Routes

    return [Routes("panels", lazy(f"{__name__}.routes:build"), Path(__file__).with_name("static"))]
