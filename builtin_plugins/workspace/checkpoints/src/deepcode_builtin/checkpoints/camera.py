"""Takes snapshots of paths and folders, and compares them. Its methods block."""

import os
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from deepcode_builtin.checkpoints import states, store, tree, wording
from deepcode_builtin.checkpoints.journal import Changes, Gap
from deepcode_builtin.checkpoints.states import Copier
from deepcode_builtin.checkpoints.tree import Folder, Scan
from deepcode_builtin.checkpoints.watching import Watcher
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.storage import project_folder

WATCHED_ENTRIES = 5_000  # fewer take no time to scan, so they need not rely on a watcher
DEFAULT_DAYS, ENDLESS_DAYS = 30, 36_500
MB = 1_000_000


class Snapshot(NamedTuple):
    """The states of some paths, and the digests of some folders' trees."""

    paths: Mapping[str, str] = {}
    folders: Mapping[str, str] = {}


class Camera:
    """It remembers each folder's latest tree, and the folders that it has given up on."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._rules = ctx, ctx.find(Permissions)
        self.place = project_folder(ctx.home, ctx.project) / "checkpoints"
        self.abandoned: dict[str, str] = {}
        self.complete: set[str] = set()
        self._trees: dict[str, Folder] = {}
        self._watchers: dict[str, Watcher | None] = {}
        self._watched: dict[str, object] = {}  # the tree that a watcher's news starts from
        self._scan: Scan | None = None
        self._patience: float | None = None

    @contextmanager
    def copier(self) -> Iterator[Copier]:
        try:
            with store.opened(self.place, self._days()) as opened:
                yield Copier(opened, self._rules.readable if self._rules else bool)
        except Exception as error:  # whatever it is, it must not stop the call
            raise DeepCodeError(wording.store_failure(self.place, error)) from None

    def shoot(
        self, old: Snapshot, paths: Collection[str], folders: Collection[str], seconds: float
    ) -> tuple[Snapshot, Changes, list[Gap]]:
        """A snapshot of these paths and folders, and what has changed in those of the `old` one."""
        found: list[tuple[str, str, str]] = []
        gaps: list[Gap] = []
        digests = {}
        with self.copier() as copier:
            for folder in {*old.folders, *folders}:
                if (before := self._loaded(copier, folder, old.folders.get(folder, ""))) is None:
                    gaps += [("failed", "")] * (folder in old.folders)
                if (after := self._scanned(copier, folder, before, seconds)) is None:
                    gaps += [(self.abandoned.get(folder, "failed"), folder)]
                    continue
                digests[folder] = after.digest
                found += tree.differences(folder, before, after) if before else ()
            now = {path: copier.named(path) for path in {*old.paths, *paths}}
            gaps += [("ignored", path) for path, *pair in found if "i" in (s[:1] for s in pair)]
            pairs = {path: pair for path, *pair in found}
            pairs |= {path: [state, now[path]] for path, state in old.paths.items()}
            changes = {path: pair for path, pair in pairs.items() if _is_change(*pair)}
            kept = [*now.values(), *(state for pair in changes.values() for state in pair)]
            copier.store.keep(filter(None, map(states.digest_of, kept)))
        trees = {folder: digests[folder] for folder in folders if folder in digests}
        return Snapshot({path: now[path] for path in paths}, trees), changes, gaps

    def warm(self, folders: Collection[str], seconds: float) -> None:
        """Copy what a later snapshot would have to. If that fails, so will the snapshot, aloud."""
        with suppress(DeepCodeError), self.copier() as copier:
            for folder in folders:
                self._scanned(copier, folder, None, seconds)

    def hurry(self, seconds: float | None) -> None:
        """From another thread: stop copying, and give up after `seconds`. `None` lifts that."""
        self._patience = seconds
        if self._scan and seconds is not None:
            self._scan.hurry(seconds)

    def close(self) -> None:
        self.hurry(0)
        for watcher in filter(None, list(self._watchers.values())):
            watcher.close()

    def collect(self) -> None:
        limit = self._ctx.settings["checkpoints.maxStoreMB"] * MB
        with suppress(OSError, sqlite3.Error, DeepCodeError):
            store.collect(self.place, self._days(), limit, tree.reachable)

    def _loaded(self, copier: Copier, folder: str, digest: str) -> Folder | None:
        with suppress(KeyError):
            if digest:
                return tree.load(copier.store, digest, self._trees.get(folder, tree.EMPTY))
        return None

    def _scanned(
        self, copier: Copier, folder: str, before: Folder | None, seconds: float
    ) -> Folder | None:
        if folder in self.abandoned:
            return None
        settings, head = self._ctx.settings, copier.store.head(folder)
        limits = tree.Limits(
            settings["checkpoints.maxFiles"],
            min(settings["checkpoints.maxFileMB"] * MB, states.MAX_NAMED_BYTES),
            settings["checkpoints.maxStoreMB"] * MB // 2,
        )
        # Only the store's own head is sure not to name contents that have been collected.
        old = before or self._loaded(copier, folder, head) or tree.EMPTY
        scan = self._scan = Scan(limits, os.path.realpath(self._ctx.home), seconds, not before)
        self.hurry(self._patience)
        watcher = self._watcher(folder, old)
        trusted = self._watched.pop(folder, None) == (old.digest, settings)
        try:
            new = self._trees[folder] = scan.run(copier, folder, old, watcher, trusted)
        except tree.Abandoned as reason:
            if str(reason) != "failed":
                self.abandoned[folder] = str(reason)
            return None
        if watcher and not scan.late:
            self._watched[folder] = new.digest, settings
        if new.digest != head:
            copier.store.set_head(folder, new.digest)
        (self.complete.discard if scan.late else self.complete.add)(folder)
        return new

    def _watcher(self, folder: str, old: Folder) -> Watcher | None:
        if old.entries >= WATCHED_ENTRIES and folder not in self._watchers:
            self._watchers[folder] = None
            with suppress(OSError):
                self._watchers[folder] = Watcher(folder)
        return self._watchers.get(folder)

    def _days(self) -> float:
        settings, key = self._ctx.settings, "cleanupPeriodDays"
        days: float = settings[key] if key in settings.declared else DEFAULT_DAYS
        return days if 0 < days < ENDLESS_DAYS else ENDLESS_DAYS


def _is_change(before: str, after: str) -> bool:
    """Sockets and pipes come and go, and ignored folders are told of as gaps."""
    unknown = before[:1] == "i" or after[:1] == "i"
    return before != after and not unknown and not {before, after} <= {"", states.SPECIAL}
