"""Reads GitHub's releases, and finds a plugin's wheel and the signature beside it."""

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
from deepcode_sdk.releases import Release

_ = translator(__file__)


class Repository:
    """The releases of `owner/name`."""

    def __init__(self, job: Job, name: str) -> None:
        base = job.settings["plugins.githubUrl"].rstrip("/")
        api = job.settings["plugins.githubApiUrl"].rstrip("/")
        api = api or ("https://api.github.com" if base == GITHUB else f"{base}/api/v3")
        token = os.environ.get("GH_TOKEN") or os.environ.get("GITHUB_TOKEN")
        # A mirror must not see the token, nor a server that only a project's settings name.
        named = job.settings.sources("plugins.githubApiUrl")
        own = bool(named and named[-1][0] and not named[-1][1].in_project)
        private = bool(token) and (own or api == "https://api.github.com")
        self._headers = {"Authorization": f"Bearer {token}"} if private else {}
        self._job, self._name, self._api = job, name, f"{api}/repos/{name}/releases"
        self.url = f"{base}/{name}"

    async def one(self, tag: str = "") -> Release | None:
        """The release of a tag, or the latest."""
        found = await self._ask(f"/tags/{quote(tag)}" if tag else "/latest", many=False)
        return found[0] if found else None

    async def page(self) -> list[Release] | None:
        """The last 100, which is the most that GitHub gives at once."""
        return await self._ask("?per_page=100", many=True)

    async def download(self, release: Release, name: str) -> Path:
        if not self._headers:
            url = f"{self.url}/releases/download/{quote(release.tag)}/{quote(name)}"
            return await self._job.download(url, name)
        binary = {**self._headers, "Accept": "application/octet-stream"}
        return await self._job.download(f"{self._api}/assets/{release.assets[name]}", name, binary)

    async def signature(self, release: Release, name: str) -> bytes | None:
        signed = (name + end for end in signatures.SUFFIXES if name + end in release.assets)
        found = next(signed, "")
        return (await self.download(release, found)).read_bytes() if found else None

    async def _ask(self, path: str, many: bool) -> list[Release] | None:
        try:
            if (content := await self._job.read(self._api + path, self._headers)) is None:
                return None
            found = json.loads(content)
            return [
                Release(
                    self._name,
                    str(item["tag_name"]),
                    {str(asset["name"]): int(asset["id"]) for asset in item["assets"]},
                    str(item.get("body") or ""),
                    str(item.get("published_at") or ""),
                )
                for item in (found if many else [found])
                if not item.get("draft")
            ]
        except DeepCodeError as error:
            cause = str(error)
        except (ValueError, LookupError, TypeError, AttributeError):
            cause = _("The answer is no release.")
        advice = _("GH_TOKEN lifts GitHub's rate limit, and plugins.githubUrl names a mirror.")
        raise DeepCodeError(f"{cause} {advice}")


async def release(job: Job, source: Source) -> Fetched | None:
    """From the release that `source.ref` tags, or the latest. `None` if it has no fitting wheel."""
    job.say(_("Looking for a release of {source}").format(source=source))
    repository = Repository(job, source.at)
    if (found := await repository.one(source.ref)) is None:
        return None
    wheels = [name for name in found.assets if name.endswith(".whl")]
    if wheels and (source.subdir or len(set(map(_project, wheels))) > 1):
        wanted = await _declared(job, source._replace(ref=found.tag))
        wheels = [name for name in wheels if _project(name) == wanted]
    if not (wheel := index.best(wheels)):
        return None
    return Fetched(
        await repository.download(found, wheel),
        release=found.tag,
        signature=await repository.signature(found, wheel),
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
