"""Keeps a project's own settings and programs out of use until the user trusts them."""

from deepcode_sdk import Context, Option, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.trust import inventory

_ = translator(__file__)


@hookimpl
def deepcode_cli() -> list[Option | Subcommand]:
    about = "Trust this folder's settings, hooks and servers."
    return [
        Option(("--trust",), "Trust the project folder for this run.", "flag"),
        Subcommand("trust", about, lazy("deepcode_builtin.trust.cli:trust")),
        Subcommand(
            "hooks", "hooks trust: the same as trust.", lazy("deepcode_builtin.trust.cli:hooks")
        ),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Review what this folder would run, and trust it.")
    return [SlashCommand("trust", about, lazy("deepcode_builtin.trust.dialog:review"))]


@hookimpl(tryfirst=True)
async def deepcode_session_start(ctx: Context) -> None:
    if ctx.parent or ctx.settings.trusted:
        return
    if ctx.settings.options.get("trust"):
        ctx.reload(trusted=True)
    elif items := inventory(ctx.app, ctx.settings):
        from deepcode_builtin.trust.dialog import at_start

        await at_start(ctx, items)
