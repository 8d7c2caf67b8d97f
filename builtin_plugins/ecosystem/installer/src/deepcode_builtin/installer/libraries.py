"""Has uv pin and unpack a plugin's libraries. It takes only wheels, so none of their code runs."""

import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from importlib_metadata import PackageNotFoundError, distribution, distributions
from packaging.utils import canonicalize_name

from deepcode_builtin.installer import index, metadata
from deepcode_builtin.installer.job import Job, complaint, file_name
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import listed

_ = translator(__file__)
# The SDK runs in the plugin's process, so both must use one copy of these and of what they need.
_SHARED = ("attrs", "cattrs", "click", "httpx", "jsonschema", "packaging", "pluggy")


async def pin(job: Job, name: str, requirements: Sequence[str], trusted: bool) -> tuple[str, ...]:
    """Each library for any system, with its version and hashes."""
    shared = _shared()
    missing = []
    for needed in map(metadata.requirement, requirements):
        present = shared.get(canonicalize_name(needed.name))
        if not present or needed.extras or not needed.specifier.contains(present, prereleases=True):
            missing.append(str(needed))
    if not missing:
        return ()
    fixed = [f"{library}=={version}" for library, version in shared.items()]
    if trusted:  # it shares a process with all of DeepCode, and with the other trusted plugins
        fixed += [f"{found.name}=={found.version}" for found in distributions() if found.name]
        others = (p for p in listed(job.settings) if p.trusted and p.name != name)
        fixed += [_bare(line) for other in others for line in other.dependencies]
    job.say(_("Resolving the libraries of {name}").format(name=name))
    skipped = (f"--no-emit-package={library}" for library in shared)
    return await _compile(job, name, missing, "--universal", "-c", _file(job, fixed), *skipped)


async def install(job: Job, name: str, pins: Sequence[str], target: Path) -> None:
    """The pins may come from a project's lock, so each must be a plain library with its hashes."""
    for line in pins:
        needed = metadata.requirement(_bare(line))
        if metadata.is_own(needed.name) or not line.isprintable() or line == _bare(line):
            problem = _("{name} cannot have the library {library}.")
            raise DeepCodeError(problem.format(name=name, library=needed))
    if pins:
        job.say(_("Installing libraries: {count}").format(count=len(pins)))
        await unpack(job, name, target, "--require-hashes", "-r", _file(job, pins))


async def install_tools(job: Job, name: str, requirements: Sequence[str], target: Path) -> None:
    """What a build needs."""
    if needed := [str(r) for r in map(metadata.requirement, requirements)]:
        await install(job, name, await _compile(job, name, needed), target)


async def unpack(job: Job, name: str, target: Path, *what: str) -> None:
    options = ("--no-deps", "--link-mode=copy", "--compile-bytecode", "--target", str(target))
    await _uv(job, name, "install", *options, *what)


async def _compile(job: Job, name: str, needed: Sequence[str], *options: str) -> tuple[str, ...]:
    builtin = (plugin for plugin, info in job.ctx.app.plugins.info.items() if info.builtin)
    own = [*metadata.OWN, *(f"deepcode-builtin-{plugin}" for plugin in builtin)]
    needed = [line for line in needed if not metadata.is_own(metadata.requirement(line).name)]
    for url in filter(None, (metadata.requirement(line).url for line in needed)):
        if not file_name(url).endswith(".whl"):
            problem = _("{name} cannot have the library {library}.")
            raise DeepCodeError(f"{problem.format(name=name, library=url)} {_('It is no wheel.')}")
    plain = ("--generate-hashes", "--no-header", "--no-annotate", "--excludes", _file(job, own))
    text = await _uv(job, name, "compile", _file(job, needed), *plain, *options)
    lines = (" ".join(line.split()) for line in text.replace("\\\n", " ").splitlines())
    return tuple(line for line in lines if line[:1].isalnum())


async def _uv(job: Job, name: str, *arguments: str) -> str:
    from uv import find_uv_bin

    common = ("--quiet", "--color=never", "--no-build", "--no-sources", "--python", sys.executable)
    done = await job.run(
        [find_uv_bin(), "pip", *arguments, *common],
        job.folder(),
        UV_DEFAULT_INDEX=index.address(job.settings),  # not a flag: it may hold a password
        UV_INDEX_URL=None,
        UV_SYSTEM_CERTS="1",
        UV_PYTHON_DOWNLOADS="never",
    )
    if done.code:
        problem = _("The libraries of {name} cannot be installed:").format(name=name)
        raise DeepCodeError(f"{problem}\n{complaint(done)}")
    return done.stdout


def _shared() -> dict[str, str]:
    versions: dict[str, str] = {}
    waiting = list(_SHARED)
    while waiting:
        if (name := canonicalize_name(waiting.pop())) not in versions:
            with suppress(PackageNotFoundError):
                versions[name] = (found := distribution(name)).version
                needs = map(metadata.requirement, found.requires or ())
                waiting += (r.name for r in needs if not r.marker or r.marker.evaluate())
    return versions


def _bare(line: str) -> str:
    return re.sub(r"( --hash=\w+:[0-9a-f]+)+$", "", line)


def _file(job: Job, lines: Iterable[str]) -> str:
    """As a URL, because uv splits some paths at their spaces."""
    (path := job.folder() / "requirements.txt").write_text("\n".join(lines), "utf-8")
    return path.as_uri()
