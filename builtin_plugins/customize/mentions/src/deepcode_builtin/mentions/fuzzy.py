"""Completes `@` from a list of the project's files, which is kept fresh in the background."""

import asyncio
import os
import re
import threading
import time
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from deepcode_sdk import Context
from deepcode_sdk.composer import Candidate
from deepcode_sdk.files import Files
from deepcode_sdk.mentions import spelled
from deepcode_sdk.permissions import Permissions

MAX_FILES = 300_000
MAX_CANDIDATES = 30
MAX_QUERY_CHARS = 200
FRESH_SECONDS = 5
WALK_SECONDS = 10


class Index:
    """Files and folders, shallow and short ones first, so that a search can stop early."""

    def __init__(self, files: Iterable[str]) -> None:
        paths = set(files)
        for path in list(paths):
            while (path := path.rpartition("/")[0]) and f"{path}/" not in paths:
                paths.add(f"{path}/")
        self._paths = sorted(paths, key=lambda p: (p.count("/", 0, -1), len(p), p))
        self._wholes = [_folded(path) for path in self._paths]
        self._names = [whole[whole.rfind("/", 0, -1) + 1 :] for whole in self._wholes]

    def search(self, query: str) -> Iterator[str]:
        """The best matches first. A path may come up more than once."""
        query, paths, wholes, names = _folded(query), self._paths, self._wholes, self._names
        if not query or "/" in query:
            start, pairs = len(query), zip(paths, wholes, strict=True)
            inside = (p for p, w in pairs if w.startswith(query) and "/" not in w[start:-1])
            yield from sorted(islice(inside, 50 * MAX_CANDIDATES), key=str.casefold)
        yield from (p for p, name in zip(paths, names, strict=True) if name.startswith(query))
        for texts in names, wholes:
            yield from (p for p, text in zip(paths, texts, strict=True) if query in text)
        # The query's letters in order. Possessive, so that no name makes it backtrack.
        scattered = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, query))).match
        loose = [n for n, whole in enumerate(wholes) if scattered(whole)]
        yield from (paths[n] for n in loose if scattered(names[n]))
        yield from (paths[n] for n in loose)


class _Cache(NamedTuple):
    folder: Path
    newest: "asyncio.Future[tuple[Index, float]]"
    older: Index | None


_caches: WeakKeyDictionary[Context, _Cache] = WeakKeyDictionary()


async def complete(ctx: Context, word: str) -> list[Candidate]:
    query = word.strip('"').replace("\\ ", " ").removeprefix("./")
    if ctx.find(Files) is None or query[MAX_QUERY_CHARS:] or re.search(r"#L?\d*-?L?\d*$", query):
        return []
    folder, permissions = ctx.cwd, ctx.find(Permissions)
    index = None if query.startswith(("/", "~/", "../")) else await _index(ctx)

    def paths() -> Iterator[str]:
        yield from index.search(query) if index else ()
        if "/" in query:
            yield from _on_disk(folder, query)

    def best() -> list[str]:
        found: dict[str, None] = {}
        for path in islice(paths(), 20 * MAX_CANDIDATES):
            whole = os.path.normpath(folder / os.path.expanduser(path))
            hidden = permissions and not permissions.readable(whole)
            if not hidden and path.isprintable() and not (path == query and path.endswith("/")):
                found[path] = None
            if len(found) == MAX_CANDIDATES:
                break
        return list(found)

    words = map(spelled, await asyncio.to_thread(best))
    return [Candidate(word, partial=word.endswith("/")) for word in words]


async def _index(ctx: Context) -> Index:
    """Only the first key waits for the list; later ones use the last while a new one is made."""
    cache, folder, files = _caches.get(ctx), ctx.cwd, ctx.get(Files)
    unwanted = threading.Event()  # a thread that walked on would hold up the exit

    def build() -> tuple[Index, float]:
        began, found = time.monotonic(), []
        for name in islice(files.walk(folder), MAX_FILES):
            found.append(name)
            if unwanted.is_set() or time.monotonic() > began + WALK_SECONDS:
                break
        index, now = Index(found), time.monotonic()
        return index, now + max(FRESH_SECONDS, 20 * (now - began))

    def rebuilt(older: Index | None) -> _Cache:
        newest = ctx.background(asyncio.to_thread(build))
        newest.add_done_callback(lambda _: unwanted.set())
        _caches[ctx] = _Cache(folder, newest, older)
        return _caches[ctx]

    if cache is None or cache.folder != folder:
        cache = rebuilt(None)
    if cache.older and not cache.newest.done():
        return cache.older
    index, stale_at = await asyncio.shield(cache.newest)
    if time.monotonic() > stale_at:
        rebuilt(index)
    return index


def _on_disk(cwd: Path, query: str) -> list[str]:
    """Reaches what the list lacks: ignored files, and those outside the project."""
    head, _slash, start = query.rpartition("/")
    with suppress(OSError, ValueError), os.scandir(cwd / os.path.expanduser(f"{head}/")) as scan:
        found = (e for e in islice(scan, MAX_FILES) if _folded(e.name).startswith(_folded(start)))
        names = [entry.name + "/" * os.path.isdir(entry) for entry in found]
        return [f"{head}/{name}" for name in sorted(names, key=lambda n: (n[0] == ".", n))]
    return []


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()
