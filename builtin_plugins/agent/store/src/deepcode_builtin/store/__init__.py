"""Keeps each session as a JSON Lines file, and resumes it."""

from deepcode_sdk import Context, Option, Service, SlashCommand, Store, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Switch

_ = translator(__file__)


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


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Start a new conversation; this one stays saved.")
    return [SlashCommand("clear", about, _clear, aliases=("new", "reset"), rank=5)]


async def _clear(ctx: Context, arguments: str) -> None:
    chosen = [layer.values for layer in ctx.settings.layers if layer.scope == "session"]
    unset = dict.fromkeys(("continue", "resume", "session_id"))
    ctx.emit(Switch(unset, dict(*chosen)))
