"""Lists and finds sessions, from the ends of their logs and a cache of those."""

import json
import os
import shlex
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.store import about, lines
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved
from deepcode_sdk.storage import write_atomically

_ = translator(__file__)
CACHE = "list.json"
STALE_ENTRIES = 20  # fewer are read again sooner than the cache is written
SHORTEST_PREFIX = 4
_CACHE_VERSION = 1


def folders(home: Path) -> list[Path]:
    return sorted(home.glob("projects/*/sessions"))


def logs(folder: Path) -> dict[str, os.stat_result]:
    """The folder's logs by id."""
    found = {}
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(".jsonl") and entry.is_file():
                with suppress(OSError):
                    found[entry.name[:-6]] = entry.stat()
    return found


def described(path: Path) -> Saved:
    return _described(str(path.parent), path.stem, path.stat())


def sessions(*places: Path) -> list[Saved]:
    found = [session for folder in places for session in _listed(folder)]
    return sorted(found, key=lambda session: session.updated, reverse=True)


def find(home: Path, folder: Path, name: str) -> Saved:
    """The latest session in `folder`, or the one that `name` means: there, or else anywhere."""
    here = logs(folder)
    if not name and not here:
        raise DeepCodeError(_("This project has no session to continue or show yet."))
    name = name or max(here, key=lambda key: here[key].st_mtime_ns)
    if name in here:
        return described(folder / f"{name}.jsonl")
    for places in [folder], folders(home):
        known, long_enough = sessions(*places), len(name) >= SHORTEST_PREFIX
        matches = [s for s in known if s.id == name or (long_enough and s.id.startswith(name))]
        matches = matches or [s for s in known if s.title.casefold() == name.casefold()]
        if len(matches) == 1:
            return matches[0]
        if matches:
            text = _("{n} sessions go by {name}. Give an id, as: {ids}")
            ids = ", ".join(session.id for session in matches[:3])
            raise DeepCodeError(text.format(n=len(matches), name=name, ids=ids))
    raise DeepCodeError(
        _("There is no session {name}. See: deepcode sessions list").format(name=name)
    )


def check_project(session: Saved, folder: Path) -> None:
    if session.folder != str(folder):
        command = f"cd {shlex.quote(session.project)} && deepcode --resume {session.id}"
        text = _("That session belongs to another project. To go on with it: {command}")
        raise DeepCodeError(text.format(command=command))


def _described(folder: str, name: str, status: os.stat_result) -> Saved:
    """Without `Path` or file objects, which for thousands of logs cost more than the reading."""
    file = os.open(f"{folder}/{name}.jsonl", os.O_RDONLY)
    try:
        project = str(lines.header_in(file)[0].get("project", ""))
        facts = about.read(file, status.st_size)
    finally:
        os.close(file)
    return Saved(name, project, folder, status.st_mtime, status.st_size, **facts)


def _listed(folder: Path) -> list[Saved]:
    cached, found, stale = _cached(folder), [], 0
    for name, status in logs(folder).items():
        known = cached.pop(name, None)
        if known and (known.updated, known.size) == (status.st_mtime, status.st_size):
            found.append(known)
            continue
        with suppress(OSError):  # it has just been deleted, or is not ours to read
            found.append(_described(str(folder), name, status))
            stale += 1
    if stale > STALE_ENTRIES or cached:  # what is left in it has been deleted
        rows = [(s.id, s.project, *s[3:]) for s in found]
        with suppress(DeepCodeError):
            data = json.dumps({"version": _CACHE_VERSION, "sessions": rows})
            write_atomically(folder / CACHE, data.encode())
    return found


def _cached(folder: Path) -> dict[str, Saved]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        cache, place = json.loads((folder / CACHE).read_bytes()), str(folder)
        if cache["version"] == _CACHE_VERSION:
            return {row[0]: Saved(row[0], row[1], place, *row[2:]) for row in cache["sessions"]}
    return {}
