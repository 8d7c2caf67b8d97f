"""The sub-commands that change what is installed, and which marketplaces there are."""

import shutil
from collections.abc import Awaitable, Callable, Sequence
from difflib import get_close_matches
from typing import TypeVar

from deepcode_builtin.installer import health, marketplaces, pipeline, policy, sources, store
from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.pipeline import Outcome
from deepcode_sdk import DeepCodeError, Settings, trust
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed, in_claude_code, is_enabled, listed, read_lock

_ = translator(__file__)
T = TypeVar("T")


async def install(job: Job, texts: Sequence[str]) -> str:
    if job.choices.editable and job.choices.scope == "project":
        raise DeepCodeError(_("A link works on this machine only, so a project's lock takes none."))

    async def one(text: str) -> str:
        return _told(
            job, await pipeline.install(job, sources.parse(text, job.ctx.project, typed=True))
        )

    return await _each(job, texts, one) + _trust_hint(job, job.choices.scope == "project")


async def update(job: Job, names: Sequence[str], scope: str | None) -> str:
    given = job.choices

    async def one(plugin: Installed) -> str:
        check_trusted(job.settings, plugin)
        job.choices = given._replace(scope=plugin.scope, editable=bool(plugin.editable))
        source = sources.parse(plugin.source, job.ctx.project)
        return _told(job, await pipeline.install(job, source, name=plugin.name))

    plugins = [find(job.settings, name, scope) for name in names] or _locked(job.settings, scope)
    return await _each(job, plugins, one) or _("No plugins are installed.")


async def remove(job: Job, names: Sequence[str], scope: str | None) -> str:
    async def one(plugin: Installed) -> str:
        if job.choices.dry_run:
            return _("Would remove {name} {version}.").format_map(plugin._asdict())
        store.switch(job.ctx, plugin.scope, plugin.name, None)
        shutil.rmtree(job.ctx.home / "plugins" / "declarations" / plugin.name, ignore_errors=True)
        return _("Removed {name} {version}.").format_map(plugin._asdict())

    return await _each(job, [find(job.settings, name, scope) for name in names], one)


async def sync(job: Job) -> str:
    given, plugins = job.choices, _locked(job.settings, None)
    if (shared := any(plugin.scope == "project" for plugin in plugins)) and not given.dry_run:
        store.remember_project(job.ctx)

    async def one(plugin: Installed) -> str:
        # The user's own lock records their consent; a project's records somebody else's.
        agreed = given._replace(allow_unsigned=True, yes=True) if plugin.scope == "user" else given
        job.choices = agreed._replace(editable=bool(plugin.editable))
        source = sources.parse(plugin.source, job.ctx.project)
        if health.altered(plugin) and not given.dry_run:
            store.discard(job.ctx.home, plugin.folder)
        return _told(job, await pipeline.install(job, source, plugin))

    wanting = [p for p in plugins if not p.folder.is_dir() or health.altered(p)]
    told = await _each(job, wanting, one) or _("All that the locks list is installed.")
    return told + _trust_hint(job, shared)


async def add_marketplace(job: Job, text: str) -> str:
    market = await marketplaces.add(job, sources.parse(text, job.ctx.project, typed=True))
    count = len((await marketplaces.open_(job, market.name)).catalogue.entries)
    text = _("Added the marketplace {name}. Plugins in it: {count}. See: deepcode plugin search")
    return text.format(name=market.name, count=count) + _revocations(job.settings)


async def update_marketplaces(job: Job, names: Sequence[str]) -> str:
    async def one(name: str) -> str:
        count = len((await marketplaces.open_(job, name)).catalogue.entries)
        return _("Fetched {name}. Plugins in it: {count}.").format(name=name, count=count)

    told = await _each(job, names or marketplaces.names(job.settings), one)
    return (told or marketplaces.none_yet()) + _revocations(job.settings)


async def remove_marketplace(job: Job, name: str) -> str:
    marketplaces.check_known(job.settings, name)
    marketplaces.save(job.settings, name, None)
    lines = [_("Removed the marketplace {name}.").format(name=name)]
    if name in policy.declared(job.settings):
        lines.append(_("Your settings name it, so it will be fetched again when it is needed."))
    elif left := [plugin.name for plugin in listed(job.settings) if plugin.marketplace == name]:
        text = _("These stay installed, and get no more updates or revocations: {names}")
        lines.append(text.format(names=", ".join(left)))
    return "\n".join(lines)


def find(settings: Settings, name: str, scope: str | None = None) -> Installed:
    """By its name, or as it was installed. The project's wins, as it does in a session."""
    plugins = _locked(settings, scope)
    for plugin in reversed(plugins):
        if name in (plugin.name, plugin.id, plugin.distribution, plugin.source):
            return plugin
    if any(name in (plugin.name, plugin.id) for plugin in in_claude_code(settings)):
        text = _(
            "Claude Code has installed {name}; manage it there, or: deepcode plugin disable {name}"
        )
        raise DeepCodeError(text.format(name=name))
    similar = get_close_matches(name, [plugin.name for plugin in plugins], 1)
    hint = _("Did you mean {name}?") if similar else _("See: deepcode plugin list --installed")
    problem = _("No plugin {name} was installed by `plugin install`.").format(name=name)
    raise DeepCodeError(f"{problem} {hint.format(name=''.join(similar))}")


def check_trusted(settings: Settings, plugin: Installed) -> None:
    """Changing a record of the project's also accepts it, so the user must have seen it."""
    if plugin.scope == "project" and not settings.trusted:
        raise DeepCodeError(_("This project's plugins wait for your trust. Run: deepcode trust"))


def _locked(settings: Settings, scope: str | None) -> list[Installed]:
    scopes = [scope] if scope else ["user", "project"]
    return [plugin for each in scopes for plugin in read_lock(settings, each)]


async def _each(job: Job, items: Sequence[T], work: Callable[[T], Awaitable[str]]) -> str:
    """One failure does not stop the others, and fails the command in the end."""
    done, failed = [], []
    for item in items:
        try:
            done.append(await work(item))
        except DeepCodeError as error:
            label = f"{item.name if isinstance(item, Installed) else item}: "
            failed.append(f"{label if len(items) > 1 else ''}{error}")
    if failed:
        for line in done:
            job.say(line)
        raise DeepCodeError("\n".join(failed))
    return "\n".join(done)


def _told(job: Job, outcome: Outcome) -> str:
    plugin, before, changed, offers = outcome
    if not changed:
        return _("{name} {version} is up to date.").format_map(plugin._asdict())
    if job.choices.dry_run:
        return f"{offers}\n{_('This was a dry run: nothing was installed.')}"
    old, new = before.version if before else "", plugin.version
    if before and old == new:
        old, new = (f"{p.version} ({(p.commit or p.sha256)[:7]})" for p in (before, plugin))
    text = _("Updated {name} from {old} to {new}") if before else _("Installed {name} {new}")
    text = text.format(name=plugin.name, old=old, new=new) + (offers and f" ({offers})")
    if not is_enabled(job.settings, plugin):
        name = plugin.id if plugin.kind == "bundle" else plugin.name
        hint = _("It is disabled. See: deepcode plugin enable {name}").format(name=name)
        return f"{text}\n{hint}"
    if before and before.trusted and job.ctx.interactive:
        return f"{text}\n{_('The new version loads when DeepCode is started again.')}"
    return text


def _trust_hint(job: Job, needed: bool) -> str:
    if not needed or job.choices.dry_run:
        return ""
    if not trust.unaccepted(job.settings, trust.inventory(job.ctx.app, job.settings)):
        return ""
    return "\n" + _("This project's plugins wait for your trust. Run: deepcode trust")


def _revocations(settings: Settings) -> str:
    return "".join(f"\n{plugin.revocation}" for plugin in listed(settings) if plugin.revoked)
