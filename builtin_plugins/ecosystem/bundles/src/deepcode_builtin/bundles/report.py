"""Readies the bundles when a session starts, and says what is wrong with them."""

from collections.abc import Iterator
from contextlib import suppress

from deepcode_builtin.bundles import chosen
from deepcode_builtin.bundles.loading import Loaded, load_all, unlock
from deepcode_builtin.bundles.manifest import document, listed, table
from deepcode_sdk import Context, DeepCodeError, components, installed, storage
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import printable

_ = translator(__file__)
_UNSUPPORTED = ("workflows", "monitors", "themes", "channels")


async def start(ctx: Context) -> None:
    for each in await _unlocked(ctx):
        name = each.plugin.name
        for problem in each.problems:
            text = _("The plugin {name}: {problem}").format(name=name, problem=problem)
            ctx.notify(printable(text), "warning")
        if not each.bundle:
            continue
        with suppress(OSError):  # in a home that cannot be written, most plugins still work
            storage.private_folder(each.bundle.data)
        if (agent := each.settings.get("agent")) and not ctx.settings.sources("agent"):
            agents = components.find(ctx.settings, "agents", [each.bundle]).loaded
            if (full := f"{name}:{str(agent).removeprefix(f'{name}:')}") in (
                a.name for a in agents
            ):
                ctx.configure("agent", full)


async def check(ctx: Context) -> list[Finding]:
    settings, bundles = ctx.settings, await _unlocked(ctx)
    used = {each.plugin.name: each.plugin for each in bundles}
    findings = [finding for each in bundles for finding in _findings(each, set(used))]
    known = installed.in_claude_code(settings)
    for plugin in (plugin for plugin in known if plugin not in used.values()):
        text = _("Skipped {name}: it is not enabled, or another has its name.")
        findings.append(Finding("ok", text.format(name=plugin.id), source=str(plugin.folder)))
    try:
        known += installed.listed(settings)
        if settings["compat.claude"]:
            document(str(installed.claude_list()))
    except DeepCodeError as error:
        findings.append(Finding("warning", str(error)))
    names = {name for plugin in known for name in (plugin.id, plugin.name)}
    for name, on in settings["enabledPlugins"].items():
        if on and name not in names:
            text = _("{name} is enabled, but not installed for this project.").format(name=name)
            findings.append(Finding("warning", text, f"deepcode plugin install {name}"))
    return findings


async def _unlocked(ctx: Context) -> list[Loaded]:
    plugins = chosen(ctx.settings)
    await unlock(ctx, load_all(ctx.settings, plugins))
    return load_all(ctx.settings, plugins)


def _findings(each: Loaded, names: set[str]) -> Iterator[Finding]:
    name, root, written = each.plugin.id, each.plugin.folder, each.manifest
    if each.bundle:
        yield Finding("ok", f"{name} {each.plugin.version}", source=str(root))
    problems = list(each.problems)
    for wanted in listed(written.get("dependencies")):
        if (other := str(table(wanted).get("name", wanted)).partition("@")[0]) not in names:
            problems.append(_("It needs the plugin {name}.").format(name=other))
    keys = {*written, *table(written.get("experimental"))}
    ignored = [key for key in _UNSUPPORTED if key in keys or (root / key).is_dir()]
    ignored += [key for key in each.settings if key not in ("agent", "statusLine", "$schema")]
    problems += [_("{name} is not supported.").format(name=key) for key in ignored]
    yield from (Finding("warning", f"{name}: {text}", source=str(root)) for text in problems)
