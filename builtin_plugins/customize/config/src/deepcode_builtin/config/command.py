"""The `deepcode config` command."""

import asyncio
import json
import os
from pathlib import Path
from typing import Any

import click

from deepcode_builtin.config import changing, reference, showing, vetting
from deepcode_sdk import App, DeepCodeError, Layer, Settings, i18n
from deepcode_sdk.settings_files import settings_file
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import plain_text, printable
from deepcode_sdk.trust import with_stored_trust

_ = i18n.translator(__file__)
_DASHED_VALUES = {"ignore_unknown_options": True}


def _keys(ctx: click.Context, parameter: click.Parameter, start: str) -> list[str]:
    return sorted(key for key in _settings(ctx.obj).declared if key.startswith(start))


_key = click.argument("key", shell_complete=_keys)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_scope = click.option(
    "-s",
    "--scope",
    type=click.Choice(changing.SCOPES),
    help="Whose file: yours (the default), the project's, or yours for this project.",
)


def load() -> click.Command:
    return config


@click.group()
@click.pass_obj
def config(app: App) -> None:
    """Show and change settings."""
    i18n.follow(_settings(app))


@config.command("list")
@click.option("-a", "--all", "everything", is_flag=True, help="Include those at their default.")
@_as_json
@click.pass_obj
def list_settings(app: App, everything: bool, as_json: bool) -> None:
    """List the settings in effect, and where each comes from."""
    settings = _effective(app)
    keys = sorted(key for key in settings.declared if everything or settings.sources(key))
    if keys or as_json:
        _print(settings, keys, as_json)
    else:
        click.echo(_("Every setting is at its default. See them with --all."))
    if waiting := ", ".join(dict.fromkeys(key for key, _layer in settings.withheld())):
        _remark(_("Not in effect until you run deepcode trust: {keys}").format(keys=waiting))


@config.command()
@_key
@_as_json
@click.pass_obj
def get(app: App, key: str, as_json: bool) -> None:
    """Print a value, and on stderr where it comes from."""
    settings = _effective(app)
    if group := [name for name in settings.declared if name.startswith(f"{key}.")]:
        return _print(settings, group, as_json)
    name = changing.owner(settings, key).key
    value = Layer("", "", {"setting": showing.value_of(settings, name)}).find(
        f"setting{key.removeprefix(name)}"
    )
    if as_json:
        return _print_json(_entry(settings, name, value))
    click.echo(printable("" if value is None else showing.spelled(value, indent=2)))
    return _remark(_("From: {source}").format(source=showing.origin(settings, name)))


@config.command("set", context_settings=_DASHED_VALUES)
@_key
@click.argument("value", nargs=-1, required=True)
@click.option("--add", is_flag=True, help="Add to a list, and keep what it has.")
@_scope
@click.pass_obj
def set_value(app: App, key: str, value: tuple[str, ...], add: bool, scope: str | None) -> None:
    """Save a value. A list takes several, and an object takes JSON."""
    if stray := next((word for word in value if word.startswith("--") and " " not in word), None):
        raise click.NoSuchOption(stray, ctx=click.get_current_context())
    settings, scope = _settings(app), scope or "user"
    checked = changing.parsed(app, settings, key, value)
    if key.startswith("permissions."):
        asyncio.run(vetting.vet_rules(app, settings, settings.overlay({key: checked})))
    click.echo(printable(changing.assign(app, settings, scope, key, checked, add)))
    _remark(changing.obstacle(_effective(app), scope, key))


@config.command()
@_key
@click.argument("items", nargs=-1)
@_scope
@click.pass_obj
def unset(app: App, key: str, items: tuple[str, ...], scope: str | None) -> None:
    """Remove a setting from a file, or only these ITEMS from its list."""
    settings, scope = _settings(app), scope or "user"
    name = showing.place(settings, settings_file(settings, scope))

    def change(old: Any) -> Any:
        if old is None:
            known = changing.owner(settings, key).key
            text = _("{path} does not set {key}. Its value comes from: {source}")
            source = showing.origin(with_stored_trust(app, settings), known)
            raise DeepCodeError(text.format(path=name, key=key, source=source))
        if absent := [item for item in items if not isinstance(old, list) or item not in old]:
            text = _("{key} in {path} has no item {item!r}.")
            raise DeepCodeError(text.format(key=key, path=name, item=absent[0]))
        return [item for item in old if item not in items] if items else None

    changing.save(app, settings, scope, key, change)
    click.echo(printable(_("Removed from {path}.").format(path=name)))


@config.command()
@_scope
@click.pass_obj
def edit(app: App, scope: str | None) -> None:
    """Open a settings file in $EDITOR, and check it afterwards. By default, the broken one."""
    settings = _settings(app)
    named = (Path(error.partition(":")[0]) for error in settings.errors if scope is None)
    path = next(filter(Path.is_file, named), None) or settings_file(settings, scope or "user")
    if not os.path.lexists(path):
        write_atomically(path, b"{\n}\n")
    for error in settings.errors:
        _remark(error)
    click.edit(filename=str(path))
    app.settings()
    click.echo(printable(_("{path} is valid.").format(path=showing.place(settings, path))))


@config.command()
@click.pass_obj
def schema(app: App) -> None:
    """Print a JSON Schema of the settings, for editors."""
    _print_json(reference.schema(_settings(app).declared.values()))


@config.command("reference")
@click.pass_obj
def print_reference(app: App) -> None:
    """Print a Markdown table of every setting."""
    click.echo(reference.markdown(_settings(app).declared.values()))


def _settings(app: App) -> Settings:
    """This command is how broken settings get mended, so they must not stop it."""
    return app.settings(options={"tolerant": True})


def _effective(app: App) -> Settings:
    settings = with_stored_trust(app, _settings(app))
    for error in settings.errors:
        _remark(f"deepcode: {error}")
    return settings


def _print(settings: Settings, keys: list[str], as_json: bool) -> None:
    if as_json:
        _print_json({key: _entry(settings, key, showing.value_of(settings, key)) for key in keys})
    else:
        click.echo(printable(plain_text(showing.table(settings, keys))))


def _entry(settings: Settings, key: str, value: Any) -> dict[str, Any]:
    layers = showing.origins(settings, key)
    return {"value": value, "sources": [{"scope": x.scope, "name": x.name} for x in layers]}


def _print_json(data: object) -> None:
    click.echo(json.dumps(data, indent=2, default=str))


def _remark(text: str) -> None:
    if text:
        click.echo(printable(text), err=True)
