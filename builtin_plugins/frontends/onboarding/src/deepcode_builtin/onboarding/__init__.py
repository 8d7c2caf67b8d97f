"""Asks for the API key on the first run, and changes or forgets it later."""

from deepcode_sdk import Context, SlashCommand, Subcommand, hookimpl, lazy
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_KEY_SETTINGS = ("apiKey", "apiKeyHelper", "longToken")


@hookimpl(trylast=True)  # after the question of trust: the project's settings may bring a key
async def deepcode_session_start(ctx: Context) -> None:
    if ctx.interactive and not ctx.parent and not any(ctx.settings[k] for k in _KEY_SETTINGS):
        from deepcode_builtin.onboarding.session import first_run

        await first_run(ctx)


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    module = "deepcode_builtin.onboarding.session"
    return [
        SlashCommand("login", _("Enter an API key, or add a provider."), lazy(f"{module}:login")),
        SlashCommand("logout", _("Forget the saved API key."), lazy(f"{module}:logout")),
    ]


@hookimpl
def deepcode_cli() -> list[Subcommand]:
    load = lazy("deepcode_builtin.onboarding.command:load")
    return [Subcommand("setup", "Enter an API key, and choose a model.", load)]
