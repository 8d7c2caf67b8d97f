"""Holds a new version beside the running one, and at last lets the two change places."""

import ctypes
import os
import shutil
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from deepcode_builtin.updates.installation import Installation
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import try_lock

_ = translator(__file__)
NAME = ".deepcode-upgrade"
_AT_FDCWD, _EXCHANGE = -100, 2
_STOPS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT}


class Stage:
    """One process at a time has one. Until `commit`, nothing outside its folders is written.

    `moves` pairs each new file or folder with the one that it replaces. `finish` runs after
    them, and they are undone if it fails.
    """

    def __init__(self, installation: Installation) -> None:
        self.installation = installation
        self.moves: list[tuple[Path, Path]] = []
        self.finish: Callable[[], object] = lambda: None
        self._folders: list[Path] = []
        self._lock = os.open(installation.prefix, os.O_RDONLY)
        if not try_lock(self._lock):
            os.close(self._lock)
            raise DeepCodeError(_("Another DeepCode is installing an update. Quit that one first."))
        self._packages = self._listing()

    def folder(self, parent: Path, suffix: str = "") -> Path:
        """An empty folder, on the file system of `parent`."""
        path = parent / f"{NAME}{suffix}"
        shutil.rmtree(path, ignore_errors=True)  # left by a process that was killed
        path.mkdir()
        self._folders.append(path)
        return path

    def commit(self) -> None:
        if self._listing() != self._packages:
            problem = _("The packages in {path} have changed meanwhile. Upgrade again.")
            raise DeepCodeError(problem.format(path=self.installation.prefix))
        done: list[tuple[Path, Path]] = []
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
        try:
            for move in self.moves:
                exchange(*move)
                done.append(move)
            self.finish()
        except BaseException:
            for move in reversed(done):
                exchange(*move)
            raise
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def discard(self) -> None:
        for folder in self._folders:
            shutil.rmtree(folder, ignore_errors=True)
        os.close(self._lock)

    def _listing(self) -> set[str]:
        return {path.name for path in self.installation.site.iterdir()} - {"__pycache__"}


def exchange(one: Path, other: Path) -> None:
    """Swap two paths, of which one may not exist. Where the system can, it is a single step."""
    if not os.path.lexists(one):
        one, other = other, one
    if not os.path.lexists(other):
        other.parent.mkdir(parents=True, exist_ok=True)
        return os.rename(one, other)
    library, first, second = ctypes.CDLL(None), bytes(one), bytes(other)
    if sys.platform == "darwin":
        swapped = not library.renamex_np(first, second, _EXCHANGE)
    else:
        swap = getattr(library, "renameat2", None)
        swapped = bool(swap and not swap(_AT_FDCWD, first, _AT_FDCWD, second, _EXCHANGE))
    if swapped:
        return None
    # Only by renames, which fail whole: a move that copies and deletes could stop half way.
    os.rename(other, aside := one.with_name(f"{one.name}.old"))
    try:
        os.rename(one, other)
    except OSError:
        os.rename(aside, other)
        raise
    return os.rename(aside, one)
