"""Finds the wheel of a GitHub release, and the signature beside it."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from packaging.utils import canonicalize_name

from deepcode_builtin.installer import git, index, signatures
from deepcode_builtin.installer.fetched import Fetched
from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.sources import GITHUB, Source
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)


async def release(job: Job, source: Source) -> Fetched | None:
    """From the release that `source.ref` tags, or the latest. `None` if it has no fitting wheel."""
    base, api = job.settings["plugins.githubUrl"].rstrip("/"), job.settings["plugins.githubApiUrl"]
    api = api.rstrip("/") or ("https://api.github.com" if base == GITHUB else f"{base}/api/v3")
    token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
    # A mirror must not see the token, nor a server that only a project's settings name.
    named = job.settings.sources("plugins.githubApiUrl")
    own = bool(named and named[-1][0] and not named[-1][1].in_project)
    private = bool(token) and (own or api == "https://api.github.com")
    headers = {"Authorization": f"Bearer {token}"} if private else {}
    releases = f"{api}/repos/{source.at}/releases"
    job.say(_("Looking for a release of {source}").format(source=source))
    try:
        which = f"tags/{quote(source.ref)}" if source.ref else "latest"
        if (content := await job.read(f"{releases}/{which}", headers)) is None:
            return None
        found = json.loads(content)
        tag, assets = str(found["tag_name"]), {str(a["name"]): a["id"] for a in found["assets"]}
    except (DeepCodeError, ValueError, LookupError, TypeError) as error:
        cause = str(error) if isinstance(error, DeepCodeError) else _("The answer is no release.")
        advice = _("GH_TOKEN lifts GitHub's rate limit, and plugins.githubUrl names a mirror.")
        raise DeepCodeError(f"{cause} {advice}") from None

    async def download(name: str) -> Path:
        if not private:
            url = f"{base}/{source.at}/releases/download/{quote(tag)}/{quote(name)}"
            return await job.download(url, name)
        binary = {**headers, "Accept": "application/octet-stream"}
        return await job.download(f"{releases}/assets/{assets[name]}", name, binary)

    wheels = [name for name in assets if name.endswith(".whl")]
    if wheels and (source.subdir or len(set(map(_project, wheels))) > 1):
        wanted = await _declared(job, source._replace(ref=tag))
        wheels = [name for name in wheels if _project(name) == wanted]
    if not (wheel := index.best(wheels)):
        return None
    signed = next((wheel + end for end in signatures.SUFFIXES if wheel + end in assets), "")
    return Fetched(
        await download(wheel),
        release=tag,
        signature=(await download(signed)).read_bytes() if signed else None,
        signer=signatures.expect(source.repository),
    )


def _project(wheel: str) -> str:
    return canonicalize_name(wheel.partition("-")[0])


async def _declared(job: Job, source: Source) -> str:
    """The project in one folder of a repository, whose release may have the wheels of several."""
    root, _commit = await git.checkout(job, source)
    with suppress(OSError, ValueError, LookupError, TypeError):
        document = tomllib.loads((root / source.subdir / "pyproject.toml").read_text("utf-8-sig"))
        return canonicalize_name(document["project"]["name"])
    return ""
