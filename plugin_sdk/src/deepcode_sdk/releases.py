"""The service that reads GitHub Releases, and verifies their files with sigstore."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

__all__ = ["Release", "Releases"]


class Release(NamedTuple):
    """A published release of `repository`, which is `owner/name`. `assets` has the id of each
    file, by its name."""

    repository: str
    tag: str
    assets: Mapping[str, int]
    notes: str = ""
    published: str = ""


class Releases(Protocol):
    """It obeys `plugins.githubUrl` and `plugins.trustRoot`. Failures raise `DeepCodeError`."""

    async def recent(self, repository: str) -> Sequence[Release]:
        """The last 100 releases, and the one that is marked as the latest."""

    async def tagged(self, repository: str, tag: str) -> Release | None:
        """The release of one tag."""

    async def fetch(
        self, release: Release, path: Path, workflow: str, progress: Callable[[float], None]
    ) -> str:
        """Save the file that has the name of `path` there, and return the commit it was made from.

        It must be signed by the repository's `workflow`, as `release.yml`, in a run for the
        release's tag. A file that is there already is verified again, and not downloaded.
        """

    async def fetch_tag(self, release: Release, checkout: Path) -> str:
        """Bring the release's tag into a git repository, and return its commit."""
