"""Keeps each session as a JSON Lines file, and resumes it."""

from deepcode_sdk import Option, Service, Store, hookimpl, lazy


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Store, lazy("deepcode_builtin.store.sessions:open_session"))]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [
        Option(("-c", "--continue"), "Go on with this project's latest session.", "flag"),
        Option(("-r", "--resume"), "Go on with this session.", metavar="ID"),
        Option(("--session-id",), "The id for the new session.", metavar="ID"),
    ]
