"""The `deepcode setup` command, which asks in plain lines or takes the key from stdin."""

import asyncio
import signal
import sys

import click

from deepcode_builtin.onboarding.dialogue import Dialogue
from deepcode_sdk import App, DeepCodeError, Question, Settings, i18n
from deepcode_sdk.credentials import MAX_KEY_CHARS, tidy_key
from deepcode_sdk.protocol import Answer
from deepcode_sdk.text import printable
from deepcode_sdk.trust import with_stored_trust

_ = i18n.translator(__file__)


def load() -> click.Command:
    return setup


@click.command()
@click.option("--no-check", is_flag=True, help="Save a piped key without asking DeepSeek about it.")
@click.pass_obj
def setup(app: App, no_check: bool) -> None:
    """Enter an API key, and choose a model. A key that is piped in is saved with no questions."""
    settings = with_stored_trust(app, app.settings())
    i18n.follow(settings)
    key = "" if sys.stdin and sys.stdin.isatty() else _piped_key()
    asyncio.run(_run(app, settings, key, check=not no_check))


async def _run(app: App, settings: Settings, key: str, check: bool) -> None:
    async with app.context(settings) as ctx:
        dialogue = Dialogue(ctx, _ask, lambda text: click.echo(printable(text)))
        if key:
            if check:
                await dialogue.check(key)
            await dialogue.save_key(key)
        elif not await dialogue.run():
            raise DeepCodeError(_("Nothing was changed."))


def _piped_key() -> str:
    data = sys.stdin.buffer.read(2 * MAX_KEY_CHARS) if sys.stdin else b""
    if not data.strip():
        raise DeepCodeError(_("No key came on stdin. Pipe one in, or run this in a terminal."))
    return tidy_key(data.decode(errors="replace"))


async def _ask(question: Question) -> Answer | None:
    click.echo(f"\n{printable(question.text)}")
    for number, choice in enumerate(question.choices, 1):
        click.echo(printable(f"  {number}. {choice.label}  {choice.description}".rstrip()))
    # asyncio's own handler would wait for the line to be finished before it let Ctrl+C through.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if question.choices:
            number = click.prompt(
                ">", 1, type=click.IntRange(1, len(question.choices)), prompt_suffix=" "
            )
            return Answer("", (question.choices[number - 1].id,))
        text = click.prompt(
            ">", "", hide_input=question.secret, show_default=False, prompt_suffix=" "
        )
        return Answer("", text=text) if text.strip() else None
    finally:
        signal.signal(signal.SIGINT, handler)
