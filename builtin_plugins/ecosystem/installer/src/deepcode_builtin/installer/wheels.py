"""Puts a Python plugin into its folder: from a wheel, built from source, or linked."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from deepcode_builtin.installer import libraries, metadata
from deepcode_builtin.installer.fetched import Draft
from deepcode_builtin.installer.job import PROGRAM_SECONDS, Job, complaint
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed
from deepcode_sdk.sandbox import Profile, Sandbox
from deepcode_sdk.shell import Command, Shell

_ = translator(__file__)
_AGREED = ("name", "distribution", "entry_point", "capabilities", "guards")


async def prepare(job: Job, draft: Draft, pinned: Installed | None) -> Draft:
    """Build the wheel if there is none, and pin the libraries."""
    plugin = draft.plugin
    if draft.path.is_dir() and not plugin.editable:
        declared = metadata.from_project(draft.path).plugin
        draft = metadata.from_wheel(await _build(job, plugin, draft.path))
        if any(getattr(draft.plugin, key) != getattr(declared, key) for key in _AGREED):
            problem = _("The wheel built from {name} has other entry points than it declared.")
            raise DeepCodeError(problem.format(name=plugin.name))
        plugin = plugin._replace(version=(pinned or draft.plugin).version)
    if pinned:
        pins = pinned.dependencies
    else:
        pins = await libraries.pin(job, plugin.name, draft.requirements, plugin.trusted)
    return draft._replace(plugin=plugin._replace(dependencies=pins))


async def fill(job: Job, draft: Draft) -> Path:
    plugin, folder = draft.plugin, job.folder()
    await libraries.install(job, plugin.name, plugin.dependencies, folder)
    if not plugin.editable:
        await libraries.unpack(job, plugin.name, folder, str(draft.path))
        return folder
    info = folder / f"{plugin.distribution.replace('-', '_')}-{plugin.version}.dist-info"
    fields = {"Metadata-Version": "2.1", "Name": plugin.distribution, "Version": plugin.version}
    groups = (
        f"[{group}]\n" + "".join(f"{key} = {target}\n" for key, target in points.items())
        for group, points in metadata.points_of(draft.path).items()
    )
    info.mkdir()
    (info / "METADATA").write_text("".join(f"{k}: {v}\n" for k, v in fields.items()), "utf-8")
    (info / "entry_points.txt").write_text("\n".join(groups), "utf-8")
    return folder


async def _build(job: Job, plugin: Installed, project: Path) -> Path:
    """The build's tools are fetched first, so that the build itself needs no network."""
    sandbox = job.ctx.find(Sandbox)
    if not plugin.trusted and (not sandbox or await sandbox.strength() == "none"):
        problem = _("There is no sandbox to build {name} in. If you trust it, add --trusted.")
        raise DeepCodeError(problem.format(name=plugin.name))
    system = metadata.pyproject(project).get("build-system", {})
    needed = system.get("requires", ["setuptools"]) if isinstance(system, dict) else None
    if not isinstance(needed, list):
        raise DeepCodeError(_("pyproject.toml: build-system.requires must be a list."))
    tools, output = job.folder(), job.folder()

    async def call(hook: str, *arguments: str) -> Any:
        request = {
            "backend": system.get("build-backend", "setuptools.build_meta:__legacy__"),
            "paths": [str(project / str(path)) for path in system.get("backend-path", ())],
            "tools": str(tools),
            "hook": hook,
            "arguments": arguments,
            "answer": str(answer := output / f"{hook}.json"),
        }
        script = Path(__file__).with_name("backend.py").read_text("utf-8")
        env = {
            "PATH": f"{tools}/bin:{os.environ.get('PATH', os.defpath)}",
            "PYTHONPATH": str(tools),
        }
        argv = [sys.executable, "-I", "-S", "-c", script, json.dumps(request)]
        command = Command(argv, project, env)
        if sandbox:
            command = await sandbox.confine(command, Profile((tools,), (project, output)))
        done = await job.ctx.get(Shell).run(command, timeout=PROGRAM_SECONDS)
        if done.code or not answer.is_file() or answer.is_symlink():
            problem = _("The build of {name} failed. It has no network and no home folder:")
            raise DeepCodeError(f"{problem.format(name=plugin.name)}\n{complaint(done)}")
        return json.loads(answer.read_bytes())

    job.say(_("Building {name}").format(name=plugin.name))
    await libraries.install_tools(job, plugin.name, list(map(str, needed)), tools)
    if more := await call("get_requires_for_build_wheel"):
        await libraries.install_tools(job, plugin.name, list(map(str, needed + more)), tools)
    return output / Path(str(await call("build_wheel", str(output)))).name
