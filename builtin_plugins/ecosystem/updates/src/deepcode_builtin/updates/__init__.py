"""Updates DeepCode from signed GitHub releases."""

from deepcode_sdk import Context, Service, Setting, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.updates import Updates

_ = translator(__file__)
_HERE = "deepcode_builtin.updates"
CHANNELS = ("stable", "beta", "nightly")


@hookimpl
def deepcode_settings() -> list[Setting]:
    repository = (
        "The GitHub repository of the releases, as owner/name. Updates are off without one."
        " All update settings are read from your own settings only."
    )
    channel = "beta adds beta releases to the stable ones, and nightly adds both."
    return [
        Setting("update.repository", str, "", repository),
        Setting("update.channel", str, "stable", channel, choices=CHANNELS),
        Setting("update.checkIntervalHours", float, 4, "Between checks; 0 checks only on request."),
        Setting("update.autoDownload", bool, True, "Download and verify a new version unasked."),
        Setting("update.autoInstallOnQuit", bool, False, "Install it as DeepCode quits."),
    ]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Updates, lazy(f"{_HERE}.updater:Updater"))]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    about = "Install the newest release of DeepCode, or another."
    return [Subcommand("upgrade", about, lazy(f"{_HERE}.command:load"))]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    return [
        SlashCommand(
            "upgrade",
            _("Install the newest release of DeepCode."),
            lazy(f"{_HERE}.slash:upgrade"),
            _("[channel | version]"),
            rank=70,
        ),
        SlashCommand(
            "release-notes",
            _("Show what is new."),
            lazy(f"{_HERE}.slash:notes"),
            _("[version]"),
            immediate=True,
            rank=70,
        ),
        SlashCommand(
            "migrate-installer",
            _("Give DeepCode an installation of its own, which it can upgrade."),
            lazy(f"{_HERE}.migration:migrate"),
            rank=80,
        ),
    ]


@hookimpl
def deepcode_contributions() -> list[object]:
    from deepcode_sdk.doctor import Check
    from deepcode_sdk.server import Routes

    check = Check("updates", _("Updates"), lazy(f"{_HERE}.report:findings"))
    return [check, Routes("updates", lazy(f"{_HERE}.routes:build"))]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    terminal = "terminal" in ctx.settings.options and not ctx.parent
    if terminal and ctx.settings.sources("update.repository"):
        ctx.background(_watch(ctx))


async def _watch(ctx: Context) -> None:
    import asyncio

    await asyncio.sleep(2)  # even the imports wait until the start is over
    await lazy(f"{_HERE}.report:watch")(ctx)
