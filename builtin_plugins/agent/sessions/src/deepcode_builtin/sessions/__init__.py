"""The commands that move between sessions and look after them."""

from deepcode_sdk import Context, Needs, Setting, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Needs]:
    return [Needs(Sessions)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Say what was done while you were away. It costs no request."
    return [Setting("awaySummaryEnabled", bool, True, about, claude=True)]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    about = "List, search, export, rename and delete saved sessions."
    return [Subcommand("sessions", about, lazy("deepcode_builtin.sessions.command:load"))]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    def command(name: str, code: str, about: str, hint: str, rank: int) -> SlashCommand:
        return SlashCommand(name, about, lazy(f"{__name__}.{code}"), hint, rank=rank)

    words, title = _("[ID | TITLE | WORDS]"), _("[TITLE]")
    return [
        command("resume", "picker:resume", _("Go on with another session."), words, 10),
        command("continue", "picker:latest", _("Go on with the last session."), "", 45),
        command("sessions", "picker:manage", _("Rename, export or delete a session."), words, 45),
        command("rename", "picker:rename", _("Give this session a title."), title, 45),
        command("export", "export:export", _("Save as Markdown."), _("[FILE] [--full]"), 40),
        command("branch", "travel:branch", _("Go on in a copy, from any turn."), title, 40),
        command("teleport", "travel:teleport", _("Go back or forward to a turn."), _("[TURN]"), 45),
    ]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if ctx.interactive and not ctx.parent:
        from deepcode_builtin.sessions.away import watch

        watch(ctx)
