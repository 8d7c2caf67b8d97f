"""Shows what a plugin is and would be able to do, and gets the user's agreement."""

from collections.abc import Iterable, Iterator

from deepcode_builtin.installer.fetched import Draft
from deepcode_builtin.installer.job import Job
from deepcode_sdk import DeepCodeError, Display, capabilities
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed
from deepcode_sdk.text import plain_text, printable

_ = translator(__file__)


def facts(job: Job, draft: Draft, before: Installed | None) -> str:
    return table(rows(job, draft, before))


def table(lines: Iterable[tuple[str, ...]]) -> str:
    """One line a row, so that a plugin's own words cannot pass for a row of ours."""
    cells = tuple(tuple(printable(" ".join(cell.split())) for cell in row) for row in lines)
    return plain_text(Display("table", rows=cells))


async def obtain(job: Job, draft: Draft, before: Installed | None, vouched: bool) -> None:
    """`vouched`: the signer is the one that the source, the user or an earlier version named."""
    plugin, choices = draft.plugin, job.choices
    more = set(plugin.capabilities) - set(before.capabilities if before else ())
    unconfined = plugin.trusted and not choices.trusted and not (before and before.trusted)
    flags = ["--allow-unsigned"] if not vouched and not choices.allow_unsigned else []
    if (more or unconfined or draft.runs) and not choices.yes:
        # For a bundle, agreeing that it is unsigned is agreeing to what it runs.
        flags += ["--yes"] if vouched or plugin.kind == "python" else []
    if choices.scope == "run":
        flags = flags and ["--allow-unsigned"]
    first = not before and not choices.yes and not choices.allow_unsigned
    question = _("Use {name} for this run?") if choices.scope == "run" else _("Install {name}?")
    await agree(job, facts(job, draft, before), question.format(name=plugin.name), flags, first)


async def agree(job: Job, shown: str, question: str, flags: list[str], ask: bool = False) -> None:
    """`flags` would give the consent that is lacking. With `ask`, a terminal asks anyway."""
    if job.confirm and (flags or ask):
        if not await job.confirm(shown, question):
            raise DeepCodeError(_("Nothing was changed."))
    elif flags:
        problem = _("This needs your consent, and there is no terminal to ask on. To give it, add:")
        raise DeepCodeError(f"{problem} {' '.join(flags)}\n{shown}")
    else:
        job.say(shown)


def rows(job: Job, draft: Draft, before: Installed | None) -> Iterator[tuple[str, str]]:
    plugin = draft.plugin
    yield _("Plugin"), f"{plugin.name} {plugin.version}"
    if plugin.description:
        yield "", plugin.description
    yield _("Source"), f"{plugin.source} {plugin.commit[:12]}"
    if plugin.signer:
        yield _("Signed by"), plugin.signer
        yield _("Issuer"), plugin.issuer
    else:
        yield _("Signed by"), _("NOBODY: nothing proves who made it")
    if draft.offers:
        yield _("Has"), draft.offers
    if plugin.kind == "bundle":
        yield _("Runs"), _("outside the sandbox, as you:") if draft.runs else _("no programs")
        yield from (("", command) for command in draft.runs)
    elif plugin.trusted:
        yield _("Runs"), _("inside DeepCode, with all your rights and keys")
    else:
        yield _("Runs"), _("in a sandbox")
        for capability in plugin.capabilities:
            new = before is not None and capability not in before.capabilities
            yield _("May (new)") if new else _("May"), capabilities.describe(capability)
    if plugin.guards:
        yield _("Guards"), ", ".join(plugin.guards)
    if needs := [
        line.partition(" --hash")[0] for line in plugin.dependencies or draft.requirements
    ]:
        yield _("Libraries"), ", ".join(needs)
    if plugin.marketplace and (message := job.settings["pluginTrustMessage"]):
        yield _("Note"), message
