"""`/migrate-installer`: installs this DeepCode again as a uv tool, or links the app's command."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

from deepcode_builtin.updates import installation, trial
from deepcode_builtin.updates.installation import DISTRIBUTION, Installation, Packages
from deepcode_builtin.updates.updater import own_settings
from deepcode_sdk import Choice, Context, DeepCodeError, Question
from deepcode_sdk.i18n import translator

_ = translator(__file__)


async def migrate(ctx: Context, arguments: str) -> str:
    here = installation.find()
    if here.kind in ("uv tool", "pipx"):
        text = _("DeepCode has an installation of its own already, made by {installer}.")
        return text.format(installer=here.kind)
    async with ctx.app.context(own_settings(ctx.app)) as own:
        uv, problem = find_uv_bin(), _("The installer failed:")
        folder = await trial.run(own, problem, uv, "--color=never", "tool", "dir", "--bin")
        command = Path(os.path.normpath(folder.strip()), "deepcode")
        if here.kind == "app":
            text = _("Make {command} start this app's DeepCode?")
        else:
            text = _(
                "Install DeepCode and its added plugins as a uv tool, with the command {command}?"
            )
        text = text.format(command=command)
        if os.path.lexists(command):
            text += " " + _("The one that is there is replaced.")
        choices = Choice("yes", _("Yes")), Choice("no", _("No"))
        if not (answer := await ctx.ask(Question(text, choices))) or "yes" not in answer.choices:
            return _("Nothing was changed.")
        if here.kind == "app":
            _link(here, command)
        else:
            ctx.notify(_("Installing {version}").format(version=DISTRIBUTION))
            await _install(own)
    lines = [_("From now on, start DeepCode with {command}.").format(command=command)]
    if shutil.which("deepcode") != str(command):
        lines.append(_("Put {folder} first in your PATH.").format(folder=command.parent))
    if here.kind != "app":
        lines.append(_("The old installation is still there, for you to remove."))
    return " ".join(lines)


def _link(here: Installation, command: Path) -> None:
    try:
        command.parent.mkdir(parents=True, exist_ok=True)
        command.unlink(missing_ok=True)
        command.symlink_to(here.prefix / "bin/deepcode")
    except OSError as error:
        raise DeepCodeError(f"{command}: {error.strerror}.") from None


async def _install(ctx: Context) -> None:
    present = installation.packages(*filter(None, sys.path))
    if DISTRIBUTION not in present or not (url := installation.origin(present[DISTRIBUTION]).url):
        raise DeepCodeError(_("This copy of DeepCode does not say where it came from."))
    python = getattr(sys, "_base_executable", sys.executable)
    install = [find_uv_bin(), "tool", "install", "--quiet", "--force", "--python", python]
    install += [installation.requirement(present, url), *_added_plugins(present)]
    # First in a scratch folder, because the real thing replaces a command that works.
    with tempfile.TemporaryDirectory() as scratch:
        places = {"UV_TOOL_DIR": f"{scratch}/tools", "UV_TOOL_BIN_DIR": f"{scratch}/bin"}
        await trial.install(ctx, *install, **places)
        await trial.try_out(ctx, Path(scratch, "tools", DISTRIBUTION, "bin/python"))
    await trial.install(ctx, *install, "--compile-bytecode")


def _added_plugins(present: Packages) -> list[str]:
    words = []
    for name, package in present.items():
        if name != DISTRIBUTION and package.entry_points.select(group="deepcode"):
            url, editable = installation.origin(package)
            pinned = f"{name} @ {url}" if url else f"{name}=={package.version}"
            words += ["--with-editable", url] if editable else ["--with", pinned]
    return words
