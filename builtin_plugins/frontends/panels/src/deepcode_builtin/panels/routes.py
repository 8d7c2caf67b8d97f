"""All the routes of the panels. docs/desktop-panels.md describes them."""

from starlette.routing import BaseRoute

from deepcode_builtin.panels import files, history, libraries, managers, settings, terminals
from deepcode_sdk.server import Server


def build(server: Server) -> list[BaseRoute]:
    parts = files, history, libraries, managers, settings, terminals
    return [route for part in parts for route in part.routes(server)]
