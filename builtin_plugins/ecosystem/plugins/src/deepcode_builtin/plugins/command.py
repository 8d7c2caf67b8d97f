"""Runs the same sub-commands from the command line and inside a session."""

import asyncio
import shlex
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import click

from deepcode_sdk import (
    App,
    Context,
    DeepCodeError,
    Display,
    Settings,
    i18n,
    trust,
)
from deepcode_sdk.installed import Action, Confirm, PluginCommand, confirm_in
from deepcode_sdk.protocol import Event, Notice
from deepcode_sdk.text import plain_text, printable

_ = i18n.translator(__file__)
_ALIASES = {"add": "install", "i": "install", "uninstall": "remove", "rm": "remove", "ls": "list"}
_HELP = ("-h", "--help", "help")


class _Commands(click.Group):
    """Loads only the command that is run."""

    def __init__(self, declared: Mapping[str, PluginCommand] | None = None) -> None:
        super().__init__("plugin", help="Install, list, configure and write plugins.")
        self._given = declared

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._declared(ctx))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        declared = self._declared(ctx).get(_ALIASES.get(cmd_name, cmd_name))
        return declared.load() if declared else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(sorted((c.name, c.help) for c in self._declared(ctx).values()))

    def _declared(self, ctx: click.Context) -> Mapping[str, PluginCommand]:
        if self._given is None:
            i18n.follow(settings := ctx.obj.settings())
            self._given = ctx.obj.registry(settings).all(PluginCommand)
        return self._given


def load() -> click.Command:
    group = _Commands()
    group.result_callback()(_from_the_shell)
    return group


async def slash(ctx: Context, arguments: str) -> Display | str:
    try:
        words = shlex.split(arguments) or ["list", "--installed"]
    except ValueError as error:
        raise DeepCodeError(f"/plugin: {error}.") from None
    return await in_session(ctx, words, confirm_in(ctx))


async def in_session(ctx: Context, words: list[str], confirm: Confirm | None) -> Display | str:
    group = _Commands({n: c for n, c in ctx.registry.all(PluginCommand).items() if c.in_session})
    if words[0] in _HELP or words[-1] in _HELP[:2]:
        return Display("code", _help(group, words))
    try:
        action = group.main(
            words, "/plugin", standalone_mode=False, obj=ctx.app, help_option_names=[]
        )
    except click.exceptions.NoArgsIsHelpError:
        return Display("code", _help(group, words))
    except click.ClickException as error:
        raise DeepCodeError(f"{error.format_message()} {_('See: /plugin help')}") from None

    try:
        return await _perform(action, ctx, confirm)
    finally:
        trust.refresh(ctx)


def _help(command: click.Command, words: list[str]) -> str:
    context = click.Context(command, info_name="/plugin", help_option_names=[])
    for word in words:
        if isinstance(command, click.Group) and (inner := command.get_command(context, word)):
            command, context = inner, click.Context(inner, context, word)
    return context.get_help()


@click.pass_obj
def _from_the_shell(app: App, /, result: Any) -> Any:
    if not callable(result):
        return result
    settings = app.settings()
    with suppress(DeepCodeError):  # the command may be the one that names a damaged lock
        settings = trust.with_stored_trust(app, settings)
    output = asyncio.run(_outside_a_session(app, settings, result))
    if text := output if isinstance(output, str) else plain_text(output):
        click.echo(printable(text))
    return 0


async def _outside_a_session(app: App, settings: Settings, action: Action) -> Display | str:
    def show(event: Event) -> None:
        if isinstance(event, Notice):
            click.echo(printable(event.text), err=True)

    async with app.context(settings) as ctx:
        ctx.listen(show)
        return await _perform(action, ctx, _confirm if sys.stdin.isatty() else None)


async def _perform(action: Action, ctx: Context, confirm: Confirm | None) -> Display | str:
    try:
        return await action(ctx, confirm)
    except DeepCodeError as error:  # it may quote a stranger's files, or git
        raise DeepCodeError(printable(str(error))) from None


async def _confirm(facts: str, question: str) -> bool:
    """Read through the event loop, so that Ctrl-C works at the prompt."""
    click.echo(f"\n{facts}\n\n{printable(question)} [y/N] ", err=True, nl=False)
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip().lower() in ("y", "yes", "是", "ｙ")
