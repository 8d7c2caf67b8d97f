"""Gets the file or the folder that a source names: the newest, or the one that a lock pins."""

from difflib import get_close_matches
from pathlib import Path

from deepcode_builtin.installer import catalogues, git, github, index, marketplaces, policy
from deepcode_builtin.installer.fetched import Fetched
from deepcode_builtin.installer.job import Job
from deepcode_builtin.installer.signatures import beside, expect
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed

_ = translator(__file__)
_NOT_MANIFEST = ("source", "category", "tags")


async def fetch(job: Job, source: Source, pinned: Installed | None) -> Fetched:
    policy.check_source(job.settings, source)
    release = pinned.release if pinned else ""
    if source.kind == "index":
        return await index.fetch(job, source, release)
    if source.kind == "marketplace":
        return await _entry(job, source._replace(ref=f"=={release}") if release else source, pinned)
    if source.kind == "github" and (release or not pinned):
        wanted = source._replace(ref=release or source.ref)
        if found := await github.release(job, wanted):
            return found
    return await _plain(job, source, pinned.commit if pinned else "")


async def _plain(job: Job, source: Source, commit: str) -> Fetched:
    if source.kind in ("github", "git"):
        root, commit = await git.checkout(job, source._replace(ref=commit or source.ref))
        return Fetched(root / source.subdir, root, commit)
    url = source.at
    if source.kind != "url":
        if (path := Path(source.at)).is_dir():
            return Fetched(path, path)
        if not path.is_file():
            raise DeepCodeError(_("There is nothing at {url}.").format(url=path))
        url = path.as_uri()
    path = await job.download(url)
    return Fetched(path, signature=await beside(job, url), signer=expect(source.repository))


async def _entry(job: Job, source: Source, pinned: Installed | None) -> Fetched:
    policy.check_entry(job.settings, source.at, source.marketplace)
    market, catalogue, root, base = await marketplaces.open_(job, source.marketplace)
    if (entry := catalogue.entries.get(source.at)) is None:
        problem = _("The marketplace {marketplace} has no plugin {name}.")
        similar = get_close_matches(source.at, catalogue.entries, 1)
        hint = _("Did you mean {name}?").format(name=similar[0]) if similar else ""
        problem = problem.format(marketplace=market.name, name=source.at)
        raise DeepCodeError(f"{problem} {hint}".strip())
    if catalogue.signed:
        return await catalogues.release(job, catalogue, base, source)
    commit, place = pinned.commit if pinned else "", catalogues.location(catalogue, source.at, root)
    if isinstance(place, str):
        if commit and commit != market.commit:
            earlier = await _plain(job, policy.read(job.settings, market.source), commit)
            root = earlier.path
        if not (root / place).is_dir():
            raise DeepCodeError(
                _("{url} has no folder {subdir}.").format(url=market.name, subdir=place)
            )
        found = Fetched(root / place, root, commit or market.commit)
    elif place.kind == "path":  # a marketplace has no business naming the user's own folders
        raise DeepCodeError(_("Sources of the kind {kind} are not supported.").format(kind="path"))
    else:
        policy.check_source(job.settings, place)
        found = await _plain(job, place, commit)
        found = found._replace(sha256=str(entry["source"].get("sha256") or ""))
    manifest = {key: value for key, value in entry.items() if key not in _NOT_MANIFEST}
    return found._replace(name=source.at, manifest=manifest)
