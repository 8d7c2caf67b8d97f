"""Scans a folder into a tree of states, reading only the files that changed since the last scan."""

import json
import os
import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import compress
from typing import NamedTuple

from deepcode_builtin.checkpoints import states
from deepcode_builtin.checkpoints.ignoring import UNSEEN, Ignoring
from deepcode_builtin.checkpoints.states import Copier, identity
from deepcode_builtin.checkpoints.store import Store
from deepcode_builtin.checkpoints.watching import Watcher

WALK_SECONDS = 10  # that a scan may take once it has stopped copying
MAX_DEPTH = 100
_ROOM_SHARE = 20  # a file may take this part of the room that is left, so small ones always fit


class Folder(NamedTuple):
    """A folder as one scan saw it. Scans share what has not changed, here and in the store.

    A signature of 0 means "look again". `size` is what was copied, and `entries` how many
    there are, here and below.
    """

    signature: int = 0
    ignoring: int = 0
    names: Sequence[str] = ()
    signatures: Sequence[int] = ()
    states: Sequence[str] = ()
    size: int = 0
    entries: int = 0
    children: Mapping[str, "Folder"] = {}
    digest: str = ""


EMPTY = Folder()


class Limits(NamedTuple):
    files: int
    file_bytes: int
    tree_bytes: int


class Abandoned(Exception):
    """The scan was given up. The argument is the kind of gap that this leaves."""


class Scan:
    """One pass over one folder.

    After `seconds`, files are only listed, so a change to them is noticed but cannot be undone.
    A scan that is compared with the last must not `catch_up` on those: they would seem changed.
    """

    def __init__(self, limits: Limits, own: str, seconds: float, catch_up: bool) -> None:
        self.late = False
        self._deadline = time.monotonic() + seconds
        self._end = self._deadline + WALK_SECONDS
        self._limits, self._own, self._catch_up = limits, own, catch_up
        self._started, self._count, self._room = time.time_ns(), 0, 0

    def hurry(self, seconds: float) -> None:
        """From another thread: stop copying, and give up after `seconds`."""
        self._deadline, self._end = 0, time.monotonic() + seconds

    def run(
        self, copier: Copier, root: str, old: Folder, watcher: Watcher | None, trusted: bool
    ) -> Folder:
        """If `old` is `trusted`, the watcher has seen all that happened since it was made."""
        self._copier, self._room = copier, self._limits.tree_bytes - old.size
        changed = watcher.changed() if watcher else None
        self._watcher, self._changed = watcher, changed if trusted else None
        if not os.path.lexists(root):
            return EMPTY
        if (tree := self._visit(root, old, Ignoring(), 0)) is None:
            raise Abandoned("failed")
        if tree.entries > self._limits.files:
            raise Abandoned("many")
        return tree

    def _visit(self, path: str, old: Folder, ignoring: Ignoring, depth: int) -> Folder | None:
        if depth > MAX_DEPTH:
            return None
        if self._watcher:
            self._watcher.watch(path)
        try:
            own, names, statuses = self._list(path, old)
        except OSError:
            return None
        ignoring = ignoring.entering(path, names)
        signatures = list(map(hash, map(identity, statuses)))
        if (signatures, names, ignoring.key) == (old.signatures, old.names, old.ignoring):
            found, inner = old.states, list(old.children)
        else:
            found = self._examine(path, old, ignoring, names, statuses, signatures)
            inner = [name for name, state in zip(names, found, strict=True) if state[:1] == "d"]
        if self._watcher:  # a change in an ignored folder is a gap to tell of
            for name in compress(names, (state[:1] == "i" for state in found)):
                self._watcher.watch(f"{path}/{name}")
        if old is not EMPTY and ignoring.key != old.ignoring:
            self._changed = None
        children = {}
        for name in inner:
            below, child = f"{path}/{name}", old.children.get(name)
            if not child or self._changed is None or below in self._changed:
                child = self._visit(below, child or EMPTY, ignoring, depth + 1)
            if child:
                children[name] = child
        same = all(child is old.children.get(name) for name, child in children.items())
        head = own, ignoring.key, names, signatures, found
        if same and len(children) == len(old.children) and head == old[:5]:
            return old
        size = sum(map(states.size_of, found)) + sum(child.size for child in children.values())
        entries = len(names) + sum(child.entries for child in children.values())
        record = [*head, size, entries, {name: child.digest for name, child in children.items()}]
        digest = self._copier.store.put(json.dumps(record, separators=(",", ":")).encode())
        return Folder(*head, size, entries, children, digest)

    def _list(self, path: str, old: Folder) -> tuple[int, Sequence[str], list[os.stat_result]]:
        folder, lstat = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW), os.lstat
        try:
            own = self._signature(os.fstat(folder))
            names = old.names if own and own == old.signature else sorted(os.listdir(folder))
            self._count += len(names)
            if self._count > self._limits.files:
                raise Abandoned("many")
            if time.monotonic() > self._end:
                raise Abandoned("slow")
            with suppress(FileNotFoundError):
                return own, names, [lstat(name, dir_fd=folder) for name in names]
            found = {}
            for name in names:
                with suppress(FileNotFoundError):
                    found[name] = lstat(name, dir_fd=folder)
            return 0, list(found), list(found.values())
        finally:
            os.close(folder)

    def _examine(
        self,
        folder: str,
        old: Folder,
        ignoring: Ignoring,
        names: Sequence[str],
        statuses: Sequence[os.stat_result],
        signatures: list[int],
    ) -> list[str]:
        """The states of a folder's entries. It clears the `signatures` that cannot be trusted."""
        known = dict(zip(old.names, zip(old.signatures, old.states, strict=True), strict=True))
        found = []
        for index, (name, status) in enumerate(zip(names, statuses, strict=True)):
            path, (signature, state) = f"{folder}/{name}", known.get(name, (0, ""))
            changed = signature != signatures[index]
            if name in UNSEEN or path == self._own:
                state = ""
            elif not stat.S_ISDIR(status.st_mode):
                state = self._file(path, status, state) if changed else state
                if states.reason_of(state) or not self._signature(status):
                    signatures[index] = 0
            elif changed or ignoring.key != old.ignoring:
                skipped = ignoring.covers(path)
                state = f"i:{signatures[index]}" if skipped else f"d:{status.st_mode & 0o7777:o}"
                signatures[index] = self._signature(status)
            found.append(state)
        return found

    def _file(self, path: str, status: os.stat_result, old: str) -> str:
        if not self._catch_up and states.still_is(old, status):
            self.late |= states.reason_of(old) == "time"
            return old
        self._room += states.size_of(old)
        refusal = ""
        if status.st_size > self._limits.file_bytes:
            refusal = "large"
        elif status.st_size * _ROOM_SHARE > self._room and not states.digest_of(old):
            refusal = "full"
        elif time.monotonic() > self._deadline:
            refusal, self.late = "time", True
        # A file that is merely too fresh to trust must be read, or it would seem changed.
        if refusal == "time" and states.digest_of(old) and states.size_of(old) == status.st_size:
            refusal = ""
        state = self._copier.state(path, status, refusal)
        self._room -= states.size_of(state)
        return state

    def _signature(self, status: os.stat_result) -> int:
        """0 for a change so recent that a second one could get the same timestamp."""
        tick = 50_000_000 if status.st_ctime_ns % 10_000_000 else 2_100_000_000
        return hash(identity(status)) if status.st_ctime_ns < self._started - tick else 0


def load(store: Store, digest: str, known: Folder = EMPTY) -> Folder:
    """A stored tree, sharing what it can with a `known` one. `KeyError` if a part has expired."""
    if digest == known.digest:
        return known
    if (data := store.get(digest)) is None:
        raise KeyError(digest)
    *head, below = json.loads(data)
    children = {n: load(store, d, known.children.get(n, EMPTY)) for n, d in below.items()}
    return Folder._make([*head, children, digest])


def reachable(store: Store, digest: str) -> Iterator[str]:
    """The digests of all that a stored tree consists of."""
    if data := store.get(digest):
        record = Folder._make([*json.loads(data), digest])
        yield from (digest, *map(states.digest_of, record.states))
        for child in record.children.values():
            yield from reachable(store, str(child))


def differences(path: str, old: Folder, new: Folder) -> Iterator[tuple[str, str, str]]:
    """Each path that differs between two scans, with its state in both."""
    if old.digest == new.digest:
        return
    was, now = (dict(zip(side.names, side.states, strict=True)) for side in (old, new))
    for name in was | now:
        before, after = was.get(name, ""), now.get(name, "")
        if before != after:
            yield f"{path}/{name}", before, after
        if name in old.children or name in new.children:
            # What one of the scans could not see was neither added nor removed.
            sides = (before, old), (after, new)
            if not any(s[:1] in ("d", "i") and name not in side.children for s, side in sides):
                pair = old.children.get(name, EMPTY), new.children.get(name, EMPTY)
                yield from differences(f"{path}/{name}", *pair)
