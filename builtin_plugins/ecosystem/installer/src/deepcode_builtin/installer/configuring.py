"""`plugin configure`: the settings that a plugin declares, and the rights that it has."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from deepcode_builtin.installer import changing, consent, store
from deepcode_builtin.installer.job import Job
from deepcode_sdk import DeepCodeError, Display, Layer, Setting, Settings, capabilities
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import BundleOptions, Installed, Trial, in_claude_code, listed
from deepcode_sdk.settings_files import change_setting, settings_file

_ = translator(__file__)
_Row = tuple[str, str, str]


class Rights(NamedTuple):
    grant: Sequence[str]
    revoke: Sequence[str]
    trusted: bool | None


async def configure(
    job: Job, name: str, values: Sequence[str], rights: Rights, as_json: bool
) -> Display | str:
    changes = bool(rights.grant or rights.revoke) or rights.trusted is not None
    known = [*listed(job.settings), *in_claude_code(job.settings)]
    builtin = name in job.ctx.app.plugins.info
    named = (
        p
        for p in known
        if name == p.id or (name == p.name and not (builtin and p.kind == "bundle"))
    )
    plugin = next(named, None)
    if plugin and plugin.kind == "bundle" and not changes:
        return _shown(name, await job.ctx.get(BundleOptions).configure(plugin, values), [], as_json)
    if changes or not (plugin or builtin):
        plugin = changing.find(job.settings, name)
    owned = job.ctx.registry.hooks.declared("deepcode_settings")
    declared = {s.key: s for owner, s in owned if owner == name and isinstance(s, Setting)}
    parsed = dict(_parse(job, name, declared, text) for text in values)
    if plugin and changes:
        plugin = await _change(job, plugin, rights)
    for key, value in parsed.items():
        change_setting(settings_file(job.settings), key, lambda _old, new=value: new)  # type: ignore[misc]
    settings, rows = job.settings.reread(keep_project=True), []
    for key, setting in declared.items():
        value = setting.default if settings[key] is None else settings[key]
        text = "***" if setting.secret and value else json.dumps(value, ensure_ascii=False)
        rows.append((key, text, setting.description))
    powers = []
    if plugin and plugin.trusted:
        powers = [(_("Runs"), "trusted", _("inside DeepCode, with all your rights and keys"))]
    elif plugin:
        powers = [(_("May"), each, capabilities.describe(each)) for each in plugin.capabilities]
    return _shown(name, rows, powers, as_json)


def _shown(name: str, settings: list[_Row], powers: list[_Row], as_json: bool) -> Display | str:
    if as_json:
        values = [dict(zip(("key", "value", "description"), row, strict=True)) for row in settings]
        rights = [{"name": right, "description": about} for _label, right, about in powers]
        return json.dumps({"settings": values, "rights": rights}, indent=2)
    rows = [*settings, *powers]
    nothing = _("{name} has no settings and no capabilities.").format(name=name)
    return Display("code", consent.table(rows)) if rows else Display("text", nothing)


def _parse(job: Job, name: str, declared: dict[str, Setting], text: str) -> tuple[str, Any]:
    key, equals, given = text.partition("=")
    if not equals or not (setting := declared.get(key) or declared.get(f"{name}.{key}")):
        problem = _("{text} is not KEY=VALUE for a setting of {name}. It has: {keys}")
        raise DeepCodeError(problem.format(text=key, name=name, keys=", ".join(declared) or "-"))
    try:
        value = json.loads(given) if setting.kind is not str else given or None
    except ValueError:
        value = given or None
    known = {**job.settings.declared, setting.key: setting}
    Settings(known, None, (Layer("flag", name, {setting.key: value}),), files=())  # checks its kind
    return setting.key, value


async def _change(job: Job, plugin: Installed, rights: Rights) -> Installed:
    changing.check_trusted(job.settings, plugin)
    if plugin.kind != "python":
        raise DeepCodeError(_("{name} is a bundle, which has no sandbox.").format(name=plugin.name))
    for capability in rights.grant:
        capabilities.describe(capability)
    if lacking := sorted(set(rights.revoke) - set(plugin.capabilities)):
        problem = _("{name} does not have {capability}.")
        raise DeepCodeError(problem.format(name=plugin.name, capability=lacking[0]))
    changed = plugin._replace(
        capabilities=tuple(sorted({*plugin.capabilities, *rights.grant} - set(rights.revoke))),
        trusted=plugin.trusted if rights.trusted is None else rights.trusted,
    )
    if plugin.trusted and not changed.trusted and (trial := job.ctx.find(Trial)):
        await trial.load(changed)
    store.switch(job.ctx, plugin.scope, plugin.name, changed)
    return changed
