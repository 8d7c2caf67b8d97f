"""The first run, `/login` and `/logout`."""

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.credentials import DEEPSEEK_KEY, Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)


async def first_run(ctx: Context) -> None:
    """Whatever goes wrong here, the session opens: most commands need no key."""
    try:
        if _provider(ctx) != "deepseek" or await ctx.get(Credentials).key():
            return
        if not await _converse(ctx):
            ctx.notify(_("There is no key yet. Add one with /login."))
    except DeepCodeError as error:
        ctx.notify(str(error), "warning")


async def login(ctx: Context, arguments: str) -> str | None:
    if arguments.strip():
        raise DeepCodeError(_("Type /login alone. It asks for the key, and does not show it."))
    if not ctx.interactive:
        raise DeepCodeError(_("Nobody is there to ask. Pipe the key to: deepcode setup"))
    return None if await _converse(ctx) else _("Nothing was changed.")


async def logout(ctx: Context, arguments: str) -> str:
    credentials, provider = ctx.get(Credentials), _provider(ctx)
    name = DEEPSEEK_KEY if provider == "deepseek" else f"provider:{provider}"
    if await credentials.delete(name):
        text = _("The saved key for {provider} is deleted. /login adds one.")
    else:
        text = _("No key is saved for {provider}.")
    lines = [text.format(provider=provider)]
    if name == DEEPSEEK_KEY and (key := await credentials.key()):
        lines.append(_("The key from {source} is still in use.").format(source=key.source))
    return "\n".join(lines)


def _provider(ctx: Context) -> str:
    return ctx.get(Models).choose().provider


async def _converse(ctx: Context) -> bool:
    from deepcode_builtin.onboarding.dialogue import Dialogue

    return await Dialogue(ctx, ctx.ask, ctx.notify).run()
