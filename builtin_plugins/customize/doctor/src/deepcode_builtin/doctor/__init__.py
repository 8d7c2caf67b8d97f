"""Checks the installation, and reports on the session."""

from collections import deque
from weakref import WeakKeyDictionary

from deepcode_sdk import Context, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Event, Notice, Retrying, TurnEnded

_ = translator(__file__)
_HERE = "deepcode_builtin.doctor"
MAX_TROUBLES = 10
troubles: WeakKeyDictionary[Context, deque[str]] = WeakKeyDictionary()


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    about = "Check the installation, the settings and the key."
    return [Subcommand("doctor", about, lazy(f"{_HERE}.command:load"))]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    return [
        SlashCommand(
            "status",
            _("Show the model, the key's source and the settings in use."),
            lazy(f"{_HERE}.status:status"),
            immediate=True,
            rank=30,
        ),
        SlashCommand(
            "doctor",
            _("Check the installation, the settings and the key."),
            lazy(f"{_HERE}.report:show"),
        ),
        SlashCommand(
            "bug",
            _("Write a bug report to a file. Nothing is sent."),
            lazy(f"{_HERE}.bug:write"),
            _("[WHAT WENT WRONG]"),
            ("feedback",),
        ),
        SlashCommand(
            "privacy-settings",
            _("Show what is stored and what is sent."),
            lazy(f"{_HERE}.status:privacy"),
            immediate=True,
            rank=70,
        ),
    ]


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    """Keep the latest troubles for a bug report."""
    match event:
        case Notice(text, "error") | Retrying(text) | TurnEnded("error" | "bad_key", text):
            troubles.setdefault(ctx, deque(maxlen=MAX_TROUBLES)).append(text[:500])
