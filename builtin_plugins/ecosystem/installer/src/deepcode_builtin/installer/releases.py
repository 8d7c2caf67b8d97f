"""The `Releases` service: the installer's way to GitHub and sigstore, for other plugins."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.installer import git, signatures
from deepcode_builtin.installer.github import Repository
from deepcode_builtin.installer.job import Choices, complaint, shown, working
from deepcode_builtin.installer.sources import GITHUB
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.releases import Release
from deepcode_sdk.storage import private_folder, write_atomically

_ = translator(__file__)


class SignedReleases:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def recent(self, repository: str) -> Sequence[Release]:
        async with working(self._ctx, None, Choices()) as job:
            source = Repository(job, repository)
            if (found := await source.page()) is None:
                raise DeepCodeError(_("There is nothing at {url}.").format(url=shown(source.url)))
            # A run of pre-releases can push the latest off the page.
            latest = await source.one() if len(found) > 50 else None
            return [*found, latest] if latest and latest not in found else found

    async def tagged(self, repository: str, tag: str) -> Release | None:
        async with working(self._ctx, None, Choices()) as job:
            return await Repository(job, repository).one(tag)

    async def fetch(
        self, release: Release, path: Path, workflow: str, progress: Callable[[float], None]
    ) -> str:
        signer = signatures.expect(f"{GITHUB}/{release.repository}/.github/workflows/{workflow}")
        ref, kept = f"refs/tags/{release.tag}", path.with_name(path.name + signatures.SUFFIXES[0])
        async with working(self._ctx, None, Choices()) as job:
            if path.is_file() and kept.is_file():
                with suppress(DeepCodeError):  # damaged since: fetch it anew
                    return (await signatures.verify(job, path, kept.read_bytes(), signer, ref))[1]
            path.unlink(missing_ok=True)
            source, job.quiet = Repository(job, release.repository), True
            if (signature := await source.signature(release, path.name)) is None:
                problem = _("{name} has no signature. Nothing was changed.")
                raise DeepCodeError(problem.format(name=path.name))
            job.progress, job.quiet = progress, False
            fetched = await source.download(release, path.name)
            _signer, commit = await signatures.verify(job, fetched, signature, signer, ref)
            write_atomically(kept, signature)
            shutil.move(fetched, private_folder(path.parent) / path.name)
            return commit

    async def fetch_tag(self, release: Release, checkout: Path) -> str:
        async with working(self._ctx, None, Choices()) as job:
            url, ref = f"{Repository(job, release.repository).url}.git", f"refs/tags/{release.tag}"
            done = await git.run(job, checkout, "fetch", "--quiet", "--no-tags", "--", url, ref)
            if not done.code:
                done = await git.run(job, checkout, "rev-parse", "FETCH_HEAD^{commit}")
            if done.code:
                problem = _("git could not fetch {source}:").format(source=release.tag)
                raise DeepCodeError(f"{problem}\n{complaint(done)}")
            return done.stdout.strip()
