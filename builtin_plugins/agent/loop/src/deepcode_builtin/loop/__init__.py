"""Runs the agent: asks the model and runs its calls until it has answered."""

from deepcode_sdk import Loop, Needs, Option, Service, Setting, Store, hookimpl, lazy
from deepcode_sdk.models import Models


@hookimpl
def deepcode_services() -> list[Service | Needs]:
    loop = Service(Loop, lazy("deepcode_builtin.loop.turn:AgentLoop"))
    return [loop, Needs(Models), Needs(Store)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [Setting("maxTurns", int, 10_000, "The most steps for one prompt; a step is a request.")]


@hookimpl
def deepcode_cli() -> list[Option]:
    return [Option(("--max-turns",), "Stop after this many steps.", "count", "maxTurns", "N")]
