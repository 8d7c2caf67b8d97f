"""Reads and writes the bytes of a file."""

import os
import stat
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
        # In place, because a rename would lose hard links, the owner, ACLs and attributes.
        with path.open("r+b", buffering=0) as file:
            if file.readall() != before:
                raise changed(path)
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
