"""Reads what a Python plugin says of itself, from a wheel or a pyproject.toml, and checks it."""

import platform
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from email import message_from_bytes
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from deepcode_builtin.installer import index, trees
from deepcode_builtin.installer.fetched import Draft
from deepcode_sdk import DeepCodeError, __version__, capabilities, storage
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)
MAX_METADATA_BYTES = 10_000_000
OWN = ("deepcode", "deepcode-cli", "deepcode-sdk", "deepcode-kernel")
Points = Mapping[str, Mapping[str, str]]


def is_own(name: str) -> bool:
    """Whether a distribution is DeepCode's. These are on no index, where anyone could take them."""
    name = canonicalize_name(name)
    return name in OWN or name.startswith("deepcode-builtin-")


def from_wheel(path: Path) -> Draft:
    if not index.best([path.name]):
        problem = _("{name} is not named as a wheel for this Python and this system is.")
        raise DeepCodeError(problem.format(name=path.name))
    with trees.open_zip(path) as wheel:

        def read(file: str) -> bytes:
            found = [n for n in wheel.namelist() if re.fullmatch(rf"[^/]+\.dist-info/{file}", n)]
            if len(found) != 1:
                return b""
            with wheel.open(found[0]) as content:
                return content.read(MAX_METADATA_BYTES)

        fields, listed = message_from_bytes(read("METADATA")), read("entry_points.txt").decode()
    points: dict[str, dict[str, str]] = {}
    group: dict[str, str] = {}
    for key, _equals, target in (line.strip().partition("=") for line in listed.splitlines()):
        if key.startswith("["):
            group = points.setdefault(key.strip("[]"), {})
        elif target and not key.startswith("#"):
            group[key.strip()] = target.strip()
    summary = next((v for k, v in fields.raw_items() if k.lower() == "summary"), "")
    project = {key: str(fields.get(key, "")) for key in ("name", "version", "requires-python")}
    project["description"] = summary.encode(errors="surrogateescape").decode(errors="replace")
    return _draft(path, project, map(str, fields.get_all("Requires-Dist", [])), points)


def pyproject(folder: Path) -> dict[str, Any]:
    text = storage.read_text(folder / "pyproject.toml") or ""
    return storage.parse(text, "pyproject.toml")


def points_of(folder: Path) -> Points:
    project = pyproject(folder).get("project")
    points = project.get("entry-points") if isinstance(project, dict) else None
    groups = points.items() if isinstance(points, dict) else ()
    return {name: group for name, group in groups if isinstance(group, dict)}


def from_project(folder: Path) -> Draft:
    """A version that only the build can tell is 0 until then."""
    project = pyproject(folder).get("project")
    project = {"version": "0", **(project if isinstance(project, dict) else {})}
    if not isinstance(needed := project.get("dependencies", []), list):
        raise DeepCodeError(_("pyproject.toml: dependencies must be a list."))
    return _draft(folder, project, map(str, needed), points_of(folder))


def requirement(text: str) -> Requirement:
    with suppress(InvalidRequirement):
        if str(needed := Requirement(text)).isprintable():
            return needed
    raise DeepCodeError(_("{text} is not a requirement.").format(text=repr(text)))


def _draft(path: Path, project: Mapping[str, Any], needs: Iterable[str], points: Points) -> Draft:
    distribution = canonicalize_name(str(project.get("name", "")))
    if len(own := points.get("deepcode", {})) != 1 or not distribution:
        problem = _(
            "{name} is not a DeepCode plugin: its pyproject.toml needs a [project] with a name,"
            " and exactly one line under [project.entry-points.deepcode]."
        )
        raise DeepCodeError(problem.format(name=distribution or path.name))
    if is_own(distribution):
        raise DeepCodeError(_("The name {name} is DeepCode's own.").format(name=distribution))
    ((name, target),) = own.items()
    try:
        version = str(Version(str(project["version"])))
    except InvalidVersion:
        problem = _("{name} has no usable version.")
        raise DeepCodeError(problem.format(name=distribution)) from None
    _check_range(name, "Python", project.get("requires-python", ""), platform.python_version())
    requirements = []
    for needed in map(requirement, needs):
        applies = not needed.marker or needed.marker.evaluate({"extra": ""})
        if is_own(needed.name):
            _check_range(name, "DeepCode", needed.specifier if applies else "", __version__)
        elif applies or "extra" not in str(needed.marker):
            requirements.append(str(needed))
    wanted = tuple(sorted(points.get(capabilities.GROUP, ())))
    for capability in wanted:
        capabilities.describe(capability)
    guards = (key.partition(".") for key in points.get("deepcode.guards", ()))
    plugin = Installed(
        name,
        version,
        description=str(project.get("description", "")),
        distribution=distribution,
        entry_point=str(target).partition("[")[0].strip(),
        capabilities=wanted,
        guards=tuple(tool or "*" for owner, _dot, tool in guards if owner == name),
    )
    return Draft(plugin, path, tuple(requirements))


def _check_range(name: str, what: str, versions: object, present: str) -> None:
    if not index.allows(str(versions), present):
        problem = _("{name} needs {what} {versions}, and this is {present}.")
        raise DeepCodeError(
            problem.format(name=name, what=what, versions=versions, present=present)
        )
