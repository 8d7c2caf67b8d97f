"""Lists plugins, and turns them on or off in the user's settings."""

import json
from difflib import get_close_matches

import click

from deepcode_sdk import App, DeepCodeError, Display, i18n
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.text import plain_text, printable

_ = i18n.translator(__file__)
_KEY = "disabledPlugins"


def load() -> click.Command:
    return plugin


@click.group()
@click.pass_obj
def plugin(app: App) -> None:
    """List plugins, and turn them on or off."""
    i18n.follow(app.settings())


@plugin.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
@click.pass_obj
def list_plugins(app: App, as_json: bool) -> None:
    """List every plugin, built-in ones included."""
    plugins = list(app.plugins.info.values())
    if as_json:
        click.echo(json.dumps([info._asdict() for info in plugins], indent=2))
        return
    words = {"enabled": _("enabled"), "disabled": _("disabled"), "failed": _("failed")}
    rows = tuple(
        (
            info.name,
            _("built-in") if info.builtin else info.version,
            words[info.status],
            info.problem or info.description,
        )
        for info in plugins
    )
    click.echo(printable(plain_text(Display("table", rows=rows))))


@plugin.command()
@click.argument("name")
@click.pass_obj
def enable(app: App, name: str) -> None:
    """Load a plugin again."""
    settings = app.settings()
    if name not in settings[_KEY]:
        _check_known(app, name)
    for names, layer in settings.sources(_KEY):
        if name in names and layer.path:
            change_setting(layer.path, _KEY, lambda old: [n for n in old if n != name] or None)
    click.echo(_("{name} is enabled.").format(name=name))


@plugin.command()
@click.argument("name")
@click.pass_obj
def disable(app: App, name: str) -> None:
    """Stop loading a plugin."""
    _check_known(app, name)
    if name == "plugins":
        raise DeepCodeError(_("That plugin is this command, which you would need to enable it."))
    path = settings_file(app.settings())
    change_setting(path, _KEY, lambda old: list(dict.fromkeys([*(old or ()), name])))
    click.echo(_("{name} is disabled. To undo: deepcode plugin enable {name}").format(name=name))
    for problem in app.registry(app.settings()).problems:
        click.echo(f"deepcode: {printable(problem)}", err=True)


def _check_known(app: App, name: str) -> None:
    if name not in app.plugins.info:
        similar = get_close_matches(name.lower(), app.plugins.info, 1)
        hint = _("Did you mean {name}?") if similar else _("See: deepcode plugin list")
        problem = _("There is no plugin {name}.").format(name=printable(name))
        raise DeepCodeError(f"{problem} {hint.format(name=''.join(similar))}")
