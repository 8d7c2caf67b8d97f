"""Shows and changes settings, and reloads them when their files change."""

from deepcode_builtin.config import watch
from deepcode_sdk import Context, Service, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.preferences import Preferences
from deepcode_sdk.protocol import Event, TurnStarted

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Preferences, lazy("deepcode_builtin.config.service:SessionPreferences"))]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.config.command:load")
    return [Subcommand("config", "Show and change settings.", load)]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    run, about = lazy("deepcode_builtin.config.browse:run"), _("Browse and change settings.")
    return [SlashCommand("config", about, run, _("[list | KEY [VALUE]]"), ("settings",), rank=25)]


@hookimpl(tryfirst=True)
def deepcode_session_start(ctx: Context) -> None:
    watch.check(ctx)


@hookimpl(tryfirst=True)
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, TurnStarted):
        watch.check(ctx)


@hookimpl(tryfirst=True)
def deepcode_before_step(ctx: Context) -> None:
    # A child's calls pass its ancestors' gates, and those take no step while they wait for it.
    for session in ctx.lineage:
        watch.check(session)
