"""Loads plugins for one run, without changing any lock."""

from pathlib import Path

from deepcode_builtin.installer import metadata, pipeline, sources
from deepcode_builtin.installer.job import Choices, working
from deepcode_builtin.installer.pipeline import Outcome
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import MOUNTED, Installed, Trial, confirm_in
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.text import printable

_ = translator(__file__)


class Stage:
    """The `Staging` service."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def stage(self, folder: Path, trusted: bool = False) -> tuple[Installed, str]:
        plugin, _before, _changed, offers = await _local(self._ctx, folder.resolve(), trusted)
        if not offers and plugin.kind == "python":
            offers = await self._ctx.get(Trial).load(plugin)
        return plugin, offers


async def mount(ctx: Context) -> None:
    """Naming a local folder is consent to load it. Anything else is asked about, as at install."""
    options, here, outcomes = ctx.settings.options, Path.cwd(), []
    allowed, text = bool(options.get("allow_unsigned")), ""
    try:
        for text in options.get("plugin_dir", ()):
            for path in _places((here / Path(text).expanduser()).resolve()):
                outcomes.append(await _local(ctx, path, await _lacks_sandbox(ctx, path)))
        for text in options.get("plugin_url", ()):
            choices = Choices(allow_unsigned=allowed, yes=allowed, scope="run")
            async with working(ctx, confirm_in(ctx), choices) as job:
                job.quiet = not ctx.interactive
                outcomes.append(await pipeline.install(job, sources.parse(text, here)))
    except DeepCodeError as error:
        raise DeepCodeError(printable(f"{text}: {error}")) from None
    ctx.configure(MOUNTED, [outcome.plugin.stored() for outcome in outcomes])


async def _local(ctx: Context, path: Path, trusted: bool) -> Outcome:
    choices = Choices(True, True, trusted=trusted, editable=path.is_dir(), scope="run")
    async with working(ctx, None, choices) as job:
        job.quiet = True
        return await pipeline.install(job, Source("path", str(path)))


async def _lacks_sandbox(ctx: Context, path: Path) -> bool:
    """Whether a Python plugin can only be loaded in this process, which the user is then told."""
    if "deepcode" not in metadata.points_of(path) or ctx.settings["sandbox.failIfUnavailable"]:
        return False
    if (sandbox := ctx.find(Sandbox)) and await sandbox.strength() == "strong":
        return False
    warning = _("There is no sandbox, so {path} runs with all your rights.")
    ctx.notify(warning.format(path=path), "warning")
    return True


def _places(path: Path) -> list[Path]:
    """A plugin, or a folder of plugins."""
    if not path.is_dir() or pipeline.is_plugin(path):
        return [path]
    return [inner for inner in sorted(path.iterdir()) if pipeline.is_plugin(inner)] or [path]
