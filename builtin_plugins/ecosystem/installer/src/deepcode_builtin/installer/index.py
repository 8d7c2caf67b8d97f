"""Finds a plugin's best file on the user's package index, with its PEP 740 attestation."""

import configparser
import json
import os
import platform
import subprocess
import sys
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from uv import find_uv_bin

from deepcode_builtin.installer.fetched import Fetched
from deepcode_builtin.installer.job import Job, file_name, shown
from deepcode_builtin.installer.signatures import Signer, expect
from deepcode_builtin.installer.sources import GITHUB, Source
from deepcode_sdk import DeepCodeError, Settings
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_VARIABLES = ("UV_DEFAULT_INDEX", "UV_INDEX_URL", "PIP_INDEX_URL")
_ACCEPT = {"Accept": "application/vnd.pypi.simple.v1+json, text/html;q=0.5"}


def address(settings: Settings) -> str:
    """The index of the setting, or else the one that uv or pip is set up for."""
    named = (settings["plugins.indexUrl"], *map(os.environ.get, _VARIABLES), *_configured())
    return str(next(filter(None, named), None) or _usual()).strip().rstrip("/")


@cache
def _usual() -> str:
    """The index that uv takes when it is told of none."""
    flags = "--emit-index-url", "--offline", "--no-config", "--no-cache", "--no-header"
    argv = [find_uv_bin(), "pip", "compile", *flags, "--python", sys.executable, "-"]
    with suppress(OSError, subprocess.SubprocessError, IndexError):
        done = subprocess.run(argv, input="", capture_output=True, text=True, timeout=30, env={})
        return done.stdout.partition("--index-url")[2].split()[0]
    raise DeepCodeError(_("No package index is known. Name one in the setting plugins.indexUrl."))


def best(names: Iterable[str], versions: str = "") -> str:
    """Of these files the newest that runs here, and a wheel before a source archive."""
    try:
        allowed = SpecifierSet(versions)
    except InvalidSpecifier:
        raise DeepCodeError(_("{text} is not a range of versions.").format(text=versions)) from None
    ranked = {name: rank for name in names if (rank := _rank(name))}
    kept = set(allowed.filter(version for version, _fit in ranked.values()))
    return max((n for n in ranked if ranked[n][0] in kept), key=ranked.__getitem__, default="")


def allows(versions: str, version: str) -> bool:
    """Whether a range that a plugin states holds a version. One that makes no sense holds none."""
    with suppress(InvalidSpecifier):
        return SpecifierSet(versions).contains(version, prereleases=True)
    return False


async def fetch(job: Job, source: Source, release: str) -> Fetched:
    page = f"{address(job.settings)}/{source.at}/"
    job.say(_("Looking up {source}").format(source=source))
    if (content := await job.read(page, _ACCEPT)) is None:
        problem = _("The index {url} has no {name}.")
        raise DeepCodeError(problem.format(url=shown(address(job.settings)), name=source.at))
    try:
        files = {
            file_name(file["url"]): file
            for file in _files(content)
            if release or not file.get("yanked")
            if allows(file.get("requires-python") or "", platform.python_version())
        }
        if not (name := best(files, f"=={release}" if release else source.ref)):
            problem = _("No release of {source} runs on this Python and this system.")
            raise DeepCodeError(problem.format(source=source))
        file, signature, signer = files[name], None, Signer()
        if file.get("provenance"):
            provenance = await job.download(urljoin(page, file["provenance"]), "provenance.json")
            signature, signer = _attestation(json.loads(provenance.read_bytes()))
        sha256 = file.get("hashes", {}).get("sha256", "")
    except (ValueError, LookupError, TypeError, AttributeError):
        problem = _("{url} did not answer as a package index does.")
        raise DeepCodeError(problem.format(url=shown(page))) from None
    path = await job.download(urljoin(page, file["url"]))
    version = str((_rank(name) or [""])[0])
    return Fetched(path, None, "", version, signature, signer, version=version, sha256=sha256)


def _attestation(provenance: Any) -> tuple[bytes, Signer]:
    """The first attestation, and the publisher that the index says must have made it."""
    group = provenance["attestation_bundles"][0]
    publisher = group["publisher"]
    if host := {"GitHub": GITHUB, "GitLab": "https://gitlab.com"}.get(publisher["kind"]):
        signer = expect(f"{host}/{publisher['repository']}")
    elif publisher["kind"] == "Google":
        signer = Signer(publisher["email"], "https://accounts.google.com")
    else:
        signer = Signer()
    return json.dumps(group["attestations"][0]).encode(), signer


def _rank(name: str) -> tuple[Version, int] | None:
    with suppress(ValueError):
        if not name.endswith(".whl"):
            return parse_sdist_filename(name)[1], 0
        _name, version, _build, offered = parse_wheel_filename(name)
        return version, max(_fits()[tag] for tag in offered if tag in _fits())
    return None


@cache
def _fits() -> dict[tags.Tag, int]:
    return {tag: fit for fit, tag in enumerate(reversed(list(tags.sys_tags())), 1)}


def _files(content: bytes) -> list[dict[str, Any]]:
    """Most mirrors answer only in HTML."""
    if content.lstrip().startswith(b"{"):
        return list(json.loads(content)["files"])
    files: list[dict[str, Any]] = []

    class Links(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            link: dict[str, Any] = {key.removeprefix("data-"): value for key, value in attrs}
            if tag == "a" and link.get("href"):
                url, _mark, sha256 = link["href"].partition("#sha256=")
                more = {"url": url, "hashes": {"sha256": sha256}, "yanked": "yanked" in link}
                files.append(link | more)

    Links().feed(content.decode(errors="replace"))
    return files


def _configured() -> Iterator[str | None]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    for path in config / "uv/uv.toml", Path("/etc/uv/uv.toml"):
        with suppress(OSError, ValueError, LookupError, AttributeError):
            uv = tomllib.loads(path.read_text("utf-8-sig"))
            yield from (index["url"] for index in uv.get("index", ()) if index.get("default"))
            yield uv.get("index-url") or uv.get("pip", {}).get("index-url")
    homes = (".pip", "Library/Application Support/pip", config / "pip")
    files = ["/etc/pip.conf", *(f"{Path.home() / folder}/pip.conf" for folder in homes)]
    with suppress(configparser.Error, ValueError):
        pip = configparser.RawConfigParser(strict=False)
        pip.read([*files, os.environ.get("PIP_CONFIG_FILE", "")], "utf-8-sig")
        for section in "install", "global":
            yield from (pip.get(section, key, fallback=None) for key in ("index-url", "index_url"))
