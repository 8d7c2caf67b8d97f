"""Runs the programs that an upgrade needs, and tries the new version out."""

import json
import tempfile
from pathlib import Path

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell, without_colours

_ = translator(__file__)
PROGRAM_SECONDS = 1800
# They would point the installer or git at another environment or repository.
UNSET = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


async def run(ctx: Context, problem: str, *argv: str | Path, **env: str) -> str:
    """The output. Never in the project, whose uv.toml could name another index."""
    command = Command(list(map(str, argv)), Path("/"), {**dict.fromkeys(UNSET), **env})
    done = await ctx.get(Shell).run(command, timeout=PROGRAM_SECONDS)
    if done.stopped:
        late = _("It did not finish in {seconds} seconds.").format(seconds=PROGRAM_SECONDS)
        raise DeepCodeError(f"{problem}\n{late}")
    if done.code:
        last = without_colours(done.stderr.strip() or done.stdout.strip()).splitlines()[-12:]
        raise DeepCodeError("\n".join([problem, *last]))
    return done.stdout


async def install(ctx: Context, *argv: str | Path, **env: str) -> None:
    """Run pip or uv, with the user's mirror and the system's certificates."""
    if index := ctx.settings["plugins.indexUrl"]:  # not as a flag: it may hold a password
        env |= dict.fromkeys(("UV_DEFAULT_INDEX", "PIP_INDEX_URL"), index)
    await run(ctx, _("The installer failed:"), *argv, UV_SYSTEM_CERTS="1", **env)


async def try_out(ctx: Context, python: Path, version: str = "") -> None:
    """It must start, be `version` if that is given, and load every built-in plugin."""
    problem = _("The new version does not start:")
    with tempfile.TemporaryDirectory() as home:
        command = python, "-I", "-m", "deepcode"
        env = {"HOME": home, "DEEPCODE_HOME": home, "DEEPCODE_OFFLINE": "1"}
        said = await run(ctx, problem, *command, "--version", **env)
        if version and said.split()[:1] != [version]:
            problem = _("The release {version} holds another version: {said}")
            raise DeepCodeError(problem.format(version=version, said=said.strip()))
        listed = await run(ctx, problem, *command, "plugin", "list", "--json", **env)
    try:
        failed = [p for p in json.loads(listed) if p["builtin"] and p["status"] == "failed"]
        faults = [f"{plugin['name']}: {plugin['problem']}" for plugin in failed]
    except (ValueError, LookupError, TypeError):
        faults = [listed[:200]]
    if faults:
        raise DeepCodeError("\n".join([problem, *faults[:12]]))
