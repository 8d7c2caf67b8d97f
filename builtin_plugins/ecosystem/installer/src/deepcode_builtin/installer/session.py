"""Mounts plugins for one run, and looks for revocations once a day."""

import time
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.installer import marketplaces, pipeline, sources
from deepcode_builtin.installer.job import Choices, working
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question, trust
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import MOUNTED, listed
from deepcode_sdk.text import printable

_ = translator(__file__)
CHECK_SECONDS = 24 * 3600


async def mount(ctx: Context) -> None:
    """Naming a local folder is consent to load it. Anything else is asked about, as at install."""

    async def confirm(facts: str, question: str) -> bool:
        choices = Choice("no", _("No")), Choice("yes", _("Yes"))
        answer = await ctx.ask(Question(question, choices, display=Display("code", facts)))
        return bool(answer and answer.choices == ("yes",))

    options, here, records = ctx.settings.options, Path.cwd(), []
    allowed = bool(options.get("allow_unsigned"))
    places = (place for text in options.get("plugin_dir", ()) for place in _places(here, text))
    wanted = [(Source("path", str(p)), Choices(True, True, editable=p.is_dir())) for p in places]
    wanted += [
        (sources.parse(t, here), Choices(allowed, allowed)) for t in options.get("plugin_url", ())
    ]
    for source, choices in wanted:
        asking = confirm if ctx.interactive else None
        async with working(ctx, asking, choices._replace(scope="run")) as job:
            job.quiet = source.kind == "path" or not ctx.interactive
            try:
                records.append((await pipeline.install(job, source)).plugin.stored())
            except DeepCodeError as error:
                raise DeepCodeError(printable(f"{source}: {error}")) from None
    ctx.configure(MOUNTED, records)


async def watch_revocations(ctx: Context) -> None:
    used = {plugin.marketplace for plugin in listed(ctx.settings) if not plugin.revoked}
    before = {plugin.name for plugin in listed(ctx.settings) if plugin.revoked}
    async with working(ctx, None, Choices()) as job:
        job.quiet = True
        for name, market in marketplaces.known(ctx.settings).items():
            if (
                name in used
                and market.signed_plugins
                and time.time() > market.checked + CHECK_SECONDS
            ):
                with suppress(DeepCodeError):  # `plugin doctor` reports a marketplace gone stale
                    await marketplaces.open_(job, name)
    for plugin in listed(ctx.settings):
        if plugin.revoked and plugin.name not in before:
            text = _("{name} {version} is revoked by {reason}")
            text = text.format(name=plugin.name, version=plugin.version, reason=plugin.revoked)
            ctx.notify(text, "warning")
            trust.refresh(ctx)


def _places(here: Path, text: str) -> list[Path]:
    """A plugin, or a folder of plugins."""
    path = (here / Path(text).expanduser()).resolve()
    if not path.is_dir() or pipeline.is_plugin(path):
        return [path]
    return [inner for inner in sorted(path.iterdir()) if pipeline.is_plugin(inner)] or [path]
