"""`deepcode setup-token`."""

import asyncio
import sys

import click

from deepcode_builtin.credentials.long_token import wrap
from deepcode_sdk import App, DeepCodeError, Settings, i18n
from deepcode_sdk.credentials import Credentials, Key

_ = i18n.translator(__file__)


@click.command()
@click.pass_obj
def setup_token(app: App) -> None:
    """Print a token for CI, to use as DEEPCODE_LONG_TOKEN. It is as secret as your API key."""
    i18n.follow(settings := app.settings())
    key = asyncio.run(_key_in_use(app, settings))
    if key is None and sys.stdin.isatty():
        typed = click.prompt(_("DeepSeek API key"), hide_input=True, err=True)
        key = Key(typed.strip(), _("your input"))
    if key is None:
        text = _("There is no API key to make a token from. Run `deepcode setup` first.")
        raise DeepCodeError(text, "bad_key")
    click.echo(wrap(key.value))
    note = _(
        "Store this token as the secret DEEPCODE_LONG_TOKEN. It holds the API key from {source},"
        " and is as secret as that key. It works until you revoke the key."
    )
    click.echo(note.format(source=key.source), err=True)


def command() -> click.Command:
    return setup_token


async def _key_in_use(app: App, settings: Settings) -> Key | None:
    async with app.session(settings) as session:
        return await session.ctx.get(Credentials).key()
