"""`/rewind`: takes the code, the conversation or both back to an earlier turn."""

from deepcode_sdk import Needs, SlashCommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Sessions)]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Take the code or the conversation back to an earlier turn.")
    run, hint = lazy("deepcode_builtin.rewind.command:rewind"), _("[TURN] [WHAT] | list | undo")
    return [SlashCommand("rewind", about, run, hint, ("checkpoint",), rank=8)]
