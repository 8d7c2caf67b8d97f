"""Keeps each session as a JSON Lines file, and resumes it."""

from deepcode_sdk import Context, Option, Service, Setting, SlashCommand, Store, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Appended, Event
from deepcode_sdk.sessions import Sessions, switch

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [
        Service(Store, lazy("deepcode_builtin.store.opening:open_session")),
        Service(Sessions, lazy("deepcode_builtin.store.library:Library")),
    ]


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Delete sessions that have been unused for this many days. 0 keeps them for good."
    return [Setting("cleanupPeriodDays", int, 30, about, claude=True)]


@hookimpl
def deepcode_cli() -> list[Option]:
    resume = "Go on with this session, or choose one from a list."
    return [
        Option(("-c", "--continue"), "Go on with this project's latest session.", "flag"),
        Option(("-r", "--resume"), resume, "optional", metavar="[ID|TITLE]", value=""),
        Option(("--fork-session",), "Go on in a copy, and leave the session as it is.", "flag"),
        Option(("--session-id",), "The id for the new session.", metavar="ID"),
        Option(("--no-session-persistence",), "Do not save this conversation.", "flag"),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Start a new conversation; this one stays saved.")
    return [SlashCommand("clear", about, _clear, aliases=("new", "reset"), rank=5)]


@hookimpl(tryfirst=True)
async def deepcode_session_start(ctx: Context) -> None:
    if not ctx.parent:
        from deepcode_builtin.store.opening import begin

        await begin(ctx)


@hookimpl
def deepcode_before_request(ctx: Context) -> None:
    """An answer that could not be saved is not worth paying for."""
    from deepcode_builtin.store.logfile import LogFile

    if isinstance(store := ctx.get(Store), LogFile):
        store.flush()


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, Appended):
        from deepcode_builtin.store.about import follow

        follow(ctx, event.message)


async def _clear(ctx: Context, arguments: str) -> None:
    switch(ctx, "clear")
