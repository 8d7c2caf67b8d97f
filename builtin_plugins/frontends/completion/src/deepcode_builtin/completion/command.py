"""Prints a shell's script, and answers its questions, so that completion follows the plugins."""

from pathlib import Path

import click
from click.shell_completion import CompletionItem, ShellComplete

from deepcode_sdk import App, Mode, Provider, Subcommand
from deepcode_sdk.permissions import MODE


def load() -> click.Command:
    return completion


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.argument("words", nargs=-1, metavar="")
@click.pass_obj
def completion(app: App, shell: str, words: tuple[str, ...]) -> None:
    """Print the Tab completion script for a shell. Add one line to its start-up file:

    \b
    ~/.bashrc                   eval "$(deepcode completion bash)"
    ~/.zshrc, after compinit    eval "$(deepcode completion zsh)"
    ~/.config/fish/config.fish  deepcode completion fish | source
    """
    if not words:
        click.echo(Path(__file__).with_name(f"deepcode.{shell}").read_text("utf-8"), nl=False)
        return
    *before, start = words[1:] or ("",)
    flag = f"{start.partition('=')[0]}=" if start.startswith("--") and "=" in start else ""
    for item in _candidates(app, [*before, flag[:-1]] if flag else before, start[len(flag) :]):
        if item.type == "plain" and item.value.isprintable():
            about = " ".join((item.help or "").split())
            click.echo(_line(shell, item.value, about, flag))


def _line(shell: str, value: str, about: str, flag: str) -> str:
    if shell == "bash":
        return value  # bash takes what follows `=` for a word of its own
    if shell == "zsh":
        return (flag + value).replace(":", "\\:") + (about and f":{about}")
    return f"{flag}{value}\t{about}"


def _candidates(app: App, before: list[str], start: str) -> list[CompletionItem]:
    declared = reversed(app.hooks.declared("deepcode_cli"))
    commands = {item.name: item for _plugin, item in declared if isinstance(item, Subcommand)}
    if not before and not start.startswith("-"):
        found = (command for name, command in sorted(commands.items()) if name.startswith(start))
        return [CompletionItem(command.name, help=command.help) for command in found]
    if before and before[0] in commands and before[0] != "run":
        command, before = commands[before[0]].load(), before[1:]
    elif before and (values := _values(app, before[-1])):
        return [CompletionItem(value) for value in values if value.startswith(start)]
    else:
        command = app.command()
    extras = {"obj": app, "help_option_names": ["-h", "--help"]}
    return ShellComplete(command, extras, "deepcode", "").get_completions(before, start)


def _values(app: App, flag: str) -> list[str]:
    """What a flag of the main command takes, going by the setting behind it."""
    options = (item for _plugin, item in app.hooks.declared("deepcode_cli"))
    option = next((item for item in options if flag in getattr(item, "flags", ())), None)
    if option is None or option.kind != "text" or not option.setting:
        return []
    settings = app.settings(options={"tolerant": True})
    if option.setting == MODE:
        return list(app.registry(settings).all(Mode))
    if option.setting == "model":
        providers = app.registry(settings).all(Provider).values()
        return [model.id for provider in providers for model in provider.models]
    setting = settings.declared.get(option.setting)
    return list(setting.choices) if setting else []
