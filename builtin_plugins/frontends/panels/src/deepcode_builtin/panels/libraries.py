"""Serves CodeMirror and xterm.js from the installed NiceGUI package, without importing it."""

from importlib.util import find_spec
from pathlib import Path

from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from deepcode_sdk.server import Server

NAMES = ("codemirror", "xterm")


def folder(name: str) -> Path | None:
    spec = find_spec("nicegui")
    found = Path(spec.origin).parent / "elements" / name / "dist" if spec and spec.origin else None
    return found if found and (found / "index.js").is_file() else None


def routes(server: Server) -> list[BaseRoute]:
    """One that is missing answers 404, and the page then says how to install it."""
    return [
        Mount(f"/api/libraries/{name}", StaticFiles(directory=found))
        for name in NAMES
        if (found := folder(name))
    ]
