"""Lists plugins, and turns them on or off in the user's settings."""

import json
from contextlib import nullcontext
from difflib import get_close_matches
from functools import partial
from typing import Any

import click

from deepcode_sdk import Context, DeepCodeError, Display, i18n
from deepcode_sdk.installed import Action, Confirm, Installed, listed
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.trust import own_change

_ = i18n.translator(__file__)
_KEY = "disabledPlugins"


def load(name: str) -> click.Command:
    return {"list": list_plugins, "enable": enable, "disable": disable}[name]


@click.command("list")
@click.option("--installed", is_flag=True, help="Leave out the built-in ones.")
@click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
def list_plugins(installed: bool, as_json: bool) -> Action:
    """List every plugin: the built-in ones, and then those that you installed."""
    return partial(_list, installed, as_json)


@click.command()
@click.argument("name")
def enable(name: str) -> Action:
    """Load a plugin again."""
    return partial(_enable, name.partition("@")[0])


@click.command()
@click.argument("name")
def disable(name: str) -> Action:
    """Stop loading a plugin."""
    return partial(_disable, name.partition("@")[0])


async def _list(
    installed: bool, as_json: bool, ctx: Context, _ask: Confirm | None
) -> Display | str:
    found = {name: info._asdict() for name, info in ctx.app.plugins.info.items()}
    try:
        ours = [_described(ctx, plugin) for plugin in listed(ctx.settings)]
    except DeepCodeError as error:
        ctx.notify(str(error), "warning")
        ours = []
    names = {item["name"] for item in ours}
    plugins = [i for i in found.values() if i["builtin"] or i["name"] not in names] + ours
    plugins = [item for item in plugins if not (installed and item["builtin"])]
    if as_json:
        return json.dumps(plugins, indent=2)
    if not plugins:
        return _("No plugins are installed. To get one: /plugin install gh:user/repo")
    words = {
        "enabled": _("enabled"),
        "disabled": _("disabled"),
        "failed": _("failed"),
        "revoked": _("revoked"),
        "missing": _("missing"),
    }
    rows = (
        (
            item["name"],
            _("built-in") if item["builtin"] else item["version"],
            words[item["status"]],
            " ".join((item["problem"] or item["description"]).split()),
        )
        for item in plugins
    )
    return Display("table", rows=((_("Plugin"), _("Version"), _("State"), ""), *rows))


def _described(ctx: Context, plugin: Installed) -> dict[str, Any]:
    info = ctx.app.plugins.info.get(plugin.name)
    status, problem = "enabled", ""
    if plugin.revoked:
        status, problem = "revoked", plugin.revoked
    elif plugin.name in ctx.settings[_KEY]:
        status = "disabled"
    elif not plugin.folder.is_dir():
        status, problem = "missing", _("Run: deepcode plugin sync")
    elif info and info.status == "failed":
        status, problem = "failed", info.problem
    record = {**plugin._asdict(), "folder": str(plugin.folder)}
    return {**record, "status": status, "builtin": False, "problem": problem}


async def _enable(name: str, ctx: Context, _ask: Confirm | None) -> str:
    if name not in ctx.settings[_KEY]:
        _check_known(ctx, name)
    for plugin in listed(ctx.settings):
        if plugin.name == name and plugin.revoked:
            raise DeepCodeError(f"{plugin.revocation}\n{_('See: deepcode plugin update')}")
    for names, layer in ctx.settings.sources(_KEY):
        if name in names and layer.path:
            with own_change(ctx.app, ctx.settings) if layer.in_project else nullcontext():
                change_setting(layer.path, _KEY, lambda old: [n for n in old if n != name] or None)
    return _("{name} is enabled.").format(name=name)


async def _disable(name: str, ctx: Context, _ask: Confirm | None) -> str:
    _check_known(ctx, name)
    if name == "plugins":
        raise DeepCodeError(_("That plugin is this command, which you would need to enable it."))
    path = settings_file(ctx.settings)
    change_setting(path, _KEY, lambda old: list(dict.fromkeys([*(old or ()), name])))
    for problem in ctx.app.registry(ctx.settings.reread(keep_project=True)).problems:
        ctx.notify(problem, "warning")
    return _("{name} is disabled. To undo: deepcode plugin enable {name}").format(name=name)


def _check_known(ctx: Context, name: str) -> None:
    if name in ctx.app.plugins.info:
        return
    names = [*ctx.app.plugins.info, *(plugin.name for plugin in listed(ctx.settings))]
    if name not in names:
        similar = get_close_matches(name.lower(), names, 1)
        hint = _("Did you mean {name}?") if similar else _("See: deepcode plugin list")
        problem = _("There is no plugin {name}.").format(name=name)
        raise DeepCodeError(f"{problem} {hint.format(name=''.join(similar))}")
