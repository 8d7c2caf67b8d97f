"""Reads and writes the bytes of a file."""

import errno
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import ToolError

MAX_BYTES = 100_000_000


def read(path: Path) -> bytes | None:
    """A file's content, or `None` if there is no such file."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{path} is a folder. List its files with Glob.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{path} is a device, pipe or socket, and not a file.")
        if status.st_size > MAX_BYTES:
            raise ToolError(
                f"{path} has {status.st_size:,} bytes, and the limit is {MAX_BYTES:,}. "
                "Use Grep, or sed in Bash."
            )
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ToolError(f"{path} cannot be read: {error.strerror}.") from None


def write(path: Path, before: bytes | None, after: bytes) -> None:
    """Change a file that still holds `before`, or create one if that is `None`."""
    try:
        if before is None:
            _create(Path(os.path.realpath(path)), after)
            return
        with path.open("r+b", buffering=0) as file:
            if file.readall() != before:
                raise changed(path)
            if not _replaced(Path(os.path.realpath(path)), file.fileno(), after):
                _overwrite(file.fileno(), before, after)
    except OSError as error:
        raise ToolError(f"{path} was not saved: {error.strerror}.") from None


def changed(path: Path) -> ToolError:
    return ToolError(f"{path} has changed since you read it. Read it again, then redo your change.")


def _create(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb", buffering=0) as file:
        try:
            _overwrite(file.fileno(), b"", data)
        except OSError:
            path.unlink()
            raise


def _replaced(path: Path, file: int, data: bytes) -> bool:
    """Put a new file in the old one's place, so that no crash leaves half of it, unless that would
    lose a hard link, the owner, an ACL or an attribute. Only on Linux can Python see all those."""
    old, temporary = os.fstat(file), path.with_name(f".deepcode-{os.urandom(4).hex()}.tmp")
    if old.st_nlink > 1 or sys.platform != "linux":
        return False
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb", 0) as new:
            try:
                _overwrite(new.fileno(), b"", data)
                os.fchmod(new.fileno(), stat.S_IMODE(old.st_mode))
                if _traits(new.fileno()) != _traits(file):
                    return False
                temporary.replace(path)
            finally:
                temporary.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return False  # as in a read-only folder, or for a file that is mounted on its own
    return True


def _traits(file: int) -> object:
    status, attributes = os.fstat(file), {}
    if sys.platform == "linux":
        attributes = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return status.st_mode, status.st_uid, status.st_gid, attributes


def _overwrite(file: int, before: bytes, after: bytes) -> None:
    try:
        # Growing comes first, so that a full disk is met while the old content is still whole.
        _put(file, after[len(before) :], len(before))
        _put(file, after[: len(before)], 0)
        os.ftruncate(file, len(after))
        os.fsync(file)
    except OSError:
        with suppress(OSError):
            os.ftruncate(file, len(before))
            _put(file, before, 0)
        raise


def _put(file: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(file, memoryview(data)[done:], offset + done)
