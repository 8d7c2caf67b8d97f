"""Writes DeepCode's own files: private, atomically, and one process at a time."""

import fcntl
import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from deepcode_kernel.documents import parse, read_text
from deepcode_kernel.errors import DeepCodeError

__all__ = [
    "locked",
    "parse",
    "private_folder",
    "project_folder",
    "read_text",
    "stamp",
    "try_lock",
    "write_atomically",
]

LOCK_WAIT_SECONDS = 10


def project_folder(home: Path, project: Path) -> Path:
    """Where DeepCode keeps what belongs to a project. The hash keeps look-alike paths apart."""
    digest = hashlib.sha256(os.fsencode(os.path.realpath(project))).hexdigest()[:16]
    label = re.sub(r"\W+", "-", project.name)[:32].strip("-")
    return home / "projects" / f"{label or 'root'}-{digest}"


def private_folder(path: Path) -> Path:
    """Make a folder, and any missing parents, that only the user can enter."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def stamp(path: Path | str) -> object:
    """A value that changes whenever the file does, for one `stat`. `None` if there is no file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def write_atomically(path: Path, data: bytes) -> None:
    """Replace a file's content, or leave it as it was. A symbolic link and the mode are kept;
    a new file is private."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    try:
        private_folder(target.parent)
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            if target.exists():
                os.fchmod(file.fileno(), target.stat().st_mode & 0o7777)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        if temporary.exists():
            temporary.unlink()
        raise DeepCodeError(f"{path} was not saved: {error.strerror}.") from None


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out while `path` is read, changed and written.

    The lock is on the folder, so it leaves no file behind and dies with its process.
    """
    try:
        folder = os.open(private_folder(Path(os.path.realpath(path)).parent), os.O_RDONLY)
    except OSError as error:
        raise DeepCodeError(f"{path} was not saved: {error.strerror}.") from None
    try:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while not try_lock(folder):
            if time.monotonic() > deadline:
                raise DeepCodeError(f"{path} was not saved: another process is holding it.")
            time.sleep(0.01)
        yield
    finally:
        os.close(folder)


def try_lock(descriptor: int) -> bool:
    """Lock an open file or folder until it is closed, unless somebody else holds it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
