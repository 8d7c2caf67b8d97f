"""Stages an upgrade of the self-contained app."""

from contextlib import suppress
from pathlib import Path

from deepcode_builtin.updates import trial
from deepcode_builtin.updates.stage import Stage
from deepcode_builtin.updates.versions import Tag
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)


async def prepare(ctx: Context, stage: Stage, tag: Tag, archive: Path) -> None:
    """A Mac's bundle is replaced whole. Elsewhere the app is a plain folder, in which the user may
    stand or keep files, so only what the release brings is replaced."""
    here, problem = stage.installation, _("The app could not be unpacked:")
    bundle = archive.suffix == ".dmg"
    folder = stage.folder(here.root.parent if bundle else here.root)
    new = folder / here.root.name
    ctx.notify(_("Installing {version}").format(version=tag.version))
    if bundle:
        attach = "hdiutil", "attach", "-nobrowse", "-readonly", "-mountpoint", folder / "image"
        try:
            await trial.run(ctx, problem, *attach, archive)
            await trial.run(ctx, problem, "ditto", folder / "image/DeepCode.app", new)
        finally:
            with suppress(DeepCodeError):
                await trial.run(ctx, problem, "hdiutil", "detach", "-force", folder / "image")
    else:
        new.mkdir()
        unpack = "tar", "--no-same-owner", "--strip-components=1", "-xf", archive, "-C", new
        await trial.run(ctx, problem, *unpack)
    ctx.notify(_("Trying it out"))
    python = new / here.prefix.relative_to(here.root) / "bin/python3"
    await trial.try_out(ctx, python, str(tag.version))
    parts = [new] if bundle else sorted(new.iterdir())
    stage.moves = [(part, here.root / part.relative_to(new)) for part in parts]
