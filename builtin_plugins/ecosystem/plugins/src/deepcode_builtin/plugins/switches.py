"""Lists plugins, and turns them on or off in the user's settings."""

import json
from contextlib import nullcontext, suppress
from difflib import get_close_matches
from functools import partial
from typing import Any

import click

from deepcode_sdk import Context, DeepCodeError, Display, i18n
from deepcode_sdk.installed import Action, Confirm, Installed, in_claude_code, is_enabled, listed
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.trust import own_change

_ = i18n.translator(__file__)
_KEY, _BUNDLES = "disabledPlugins", "enabledPlugins"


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
    return partial(_enable, name)


@click.command()
@click.argument("name")
def disable(name: str) -> Action:
    """Stop loading a plugin."""
    return partial(_disable, name)


async def _list(
    installed: bool, as_json: bool, ctx: Context, _ask: Confirm | None
) -> Display | str:
    found = {name: info._asdict() for name, info in ctx.app.plugins.info.items()}
    try:
        ours = [_described(ctx, plugin) for plugin in listed(ctx.settings)]
    except DeepCodeError as error:
        ctx.notify(str(error), "warning")
        ours = []
    ours += [_described(ctx, plugin) for plugin in in_claude_code(ctx.settings)]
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
            item.get("id") or item["name"],
            _("built-in") if item["builtin"] else item["version"],
            words[item["status"]],
            " ".join((item["problem"] or item["description"]).split()),
        )
        for item in plugins
    )
    return Display("table", rows=((_("Plugin"), _("Version"), _("State"), ""), *rows))


def _described(ctx: Context, plugin: Installed) -> dict[str, Any]:
    info = ctx.app.plugins.info.get(plugin.name)
    status, problem, theirs = "enabled", "", plugin.scope == "claude"
    if plugin.revoked:
        status, problem = "revoked", plugin.revoked
    elif not is_enabled(ctx.settings, plugin):
        status = "disabled"
    elif not plugin.folder.is_dir():
        status, problem = "missing", "" if theirs else _("Run: deepcode plugin sync")
    elif info and plugin.kind != "bundle" and info.status == "failed":
        status, problem = "failed", info.problem
    record = {**plugin._asdict(), "folder": str(plugin.folder)}
    record |= {"id": plugin.id} if plugin.kind == "bundle" else {}
    record |= {"description": _("Installed in Claude Code")} if theirs else {}
    return {**record, "status": status, "builtin": False, "problem": problem}


async def _enable(name: str, ctx: Context, _ask: Confirm | None) -> str:
    bundle, name = _bundle(ctx, name), name.partition("@")[0]
    if not bundle and name not in ctx.settings[_KEY]:
        _check_known(ctx, name)
    for plugin in listed(ctx.settings):
        if plugin.name == name and plugin.revoked:
            raise DeepCodeError(f"{plugin.revocation}\n{_('See: deepcode plugin update')}")
    if bundle:
        _switch(ctx, bundle, True)
        if name in ctx.app.plugins.info:  # `disabledPlugins` means the other one
            return _("{name} is enabled.").format(name=bundle.id)
    for names, layer in ctx.settings.sources(_KEY):
        if name in names and layer.path:
            with own_change(ctx.app, ctx.settings) if layer.in_project else nullcontext():
                change_setting(layer.path, _KEY, lambda old: [n for n in old if n != name] or None)
    return _("{name} is enabled.").format(name=name)


async def _disable(name: str, ctx: Context, _ask: Confirm | None) -> str:
    done = _("{name} is disabled. To undo: deepcode plugin enable {name}")
    if bundle := _bundle(ctx, name):
        _switch(ctx, bundle, False)
        return done.format(name=bundle.id)
    _check_known(ctx, name := name.partition("@")[0])
    if name == "plugins":
        raise DeepCodeError(_("That plugin is this command, which you would need to enable it."))
    path = settings_file(ctx.settings)
    change_setting(path, _KEY, lambda old: list(dict.fromkeys([*(old or ()), name])))
    for problem in ctx.app.registry(ctx.settings.reread(keep_project=True)).problems:
        ctx.notify(problem, "warning")
    return done.format(name=name)


def _bundle(ctx: Context, name: str) -> Installed | None:
    """The bundle that is meant. A name that means several plugins needs its marketplace."""
    known = in_claude_code(ctx.settings)
    with suppress(DeepCodeError):  # a built-in can be switched though a lock is damaged
        known += [plugin for plugin in listed(ctx.settings) if plugin.kind == "bundle"]
    found = {plugin.id: plugin for plugin in known if name in (plugin.name, plugin.id)}
    others = _("For a bundle of that name, write: {names}").format(names=", ".join(found))
    if found and name in ctx.app.plugins.info:
        ctx.notify(others)
        return None
    if len(found) > 1:
        raise DeepCodeError(others)
    info = ctx.app.plugins.info.get(name.partition("@")[0])
    if not found and info and info.builtin:
        _check_known(ctx, name)  # NAME@MARKETPLACE is never a built-in
    return next(iter(found.values()), None)


def _switch(ctx: Context, bundle: Installed, on: bool) -> None:
    """In the user's settings, unless the project's would override those."""
    layers = (layer for ids, layer in ctx.settings.sources(_BUNDLES) if bundle.id in ids)
    local = any(layer.in_project for layer in layers)
    path = settings_file(ctx.settings, "local" if local else "user")
    with own_change(ctx.app, ctx.settings) if local else nullcontext():
        change_setting(path, _BUNDLES, lambda old: {**(old or {}), bundle.id: on})


def _check_known(ctx: Context, name: str) -> None:
    if name in ctx.app.plugins.info:
        return
    names = [*ctx.app.plugins.info, *(plugin.name for plugin in listed(ctx.settings))]
    if name not in names:
        similar = get_close_matches(name.lower(), names, 1)
        hint = _("Did you mean {name}?") if similar else _("See: deepcode plugin list")
        problem = _("There is no plugin {name}.").format(name=name)
        raise DeepCodeError(f"{problem} {hint.format(name=''.join(similar))}")
