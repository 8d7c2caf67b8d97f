"""Keeps what the last check found, and the downloads, in `updates/` of DeepCode's home."""

import json
import shutil
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from deepcode_builtin.updates import versions
from deepcode_builtin.updates.versions import Tag
from deepcode_sdk.releases import Release
from deepcode_sdk.storage import write_atomically

FORMAT = 1
MAX_NOTES_CHARACTERS = 20_000
KEPT_DOWNLOADS = 2


class Record(NamedTuple):
    """`declined` is the newest tag at the time when the user chose an older one."""

    repository: str
    checked: float = 0
    problem: str = ""
    declined: str = ""
    releases: tuple[Release, ...] = ()

    def by_tag(self) -> dict[Tag, Release]:
        """Newest first."""
        found = {tag: each for each in self.releases if (tag := versions.parse(each.tag))}
        return {tag: found[tag] for tag in sorted(found, reverse=True)}


def read(home: Path, repository: str) -> Record:
    """It is a cache, so one that is damaged or of another format counts as none."""
    path = home / "updates" / "releases.json"
    with suppress(OSError, ValueError, LookupError, TypeError, RecursionError):
        status = path.stat()
        if (found := _parse(path, status.st_ino, status.st_mtime_ns)).repository == repository:
            return found
    return Record(repository)


def write(home: Path, record: Record) -> None:
    releases = [
        {**release._asdict(), "notes": release.notes[:MAX_NOTES_CHARACTERS]}
        for release in record.releases
    ]
    document = {"version": FORMAT, **record._asdict(), "releases": releases}
    write_atomically(home / "updates" / "releases.json", json.dumps(document).encode())


def download_path(home: Path, tag: Tag, name: str) -> Path:
    return home / "updates" / tag.name / name


def prune(home: Path, needed: Collection[Tag | None]) -> None:
    """The wheel of an installed version stays, because uv and pipx reinstall from it."""
    folders = (each for each in (home / "updates").iterdir() if versions.parse(each.name))
    for folder in sorted(folders, key=lambda each: -each.stat().st_mtime)[KEPT_DOWNLOADS:]:
        if versions.parse(folder.name) not in needed:
            shutil.rmtree(folder, ignore_errors=True)


@lru_cache(1)
def _parse(path: Path, *_stamp: int) -> Record:
    document = json.loads(path.read_bytes())
    if document["version"] != FORMAT:
        raise ValueError("another format")
    repository = str(document["repository"])
    releases = tuple(
        Release(repository, str(r["tag"]), dict(r["assets"]), str(r["notes"]), str(r["published"]))
        for r in document["releases"]
    )
    problem, declined = str(document["problem"]), str(document["declined"])
    return Record(repository, float(document["checked"]), problem, declined, releases)
