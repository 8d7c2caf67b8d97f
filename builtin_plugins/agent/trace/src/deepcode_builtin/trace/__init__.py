"""Derives from a session's log what it did, how long that took and what it cost."""

from deepcode_sdk import Needs, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Sessions)]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    about = "Show what a session did, step by step, with time and cost."
    return [Subcommand("trace", about, lazy("deepcode_builtin.trace.command:load"))]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about, show = _("Show the last turn step by step."), lazy("deepcode_builtin.trace.command:show")
    return [SlashCommand("trace", about, show, immediate=True, rank=60)]
