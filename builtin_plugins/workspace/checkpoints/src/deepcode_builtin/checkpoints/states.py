"""Says in one short string what is at a path, and copies a file's content to the store.

""                      nothing
f:MODE:SIZE:DIGEST      a file
l:TARGET                a symbolic link
d:MODE                  a folder
i:SIGNATURE             a folder that was not looked into
?:REASON:SIGNATURE      a file that was not copied
"""

import os
import stat
from collections.abc import Callable
from operator import attrgetter

from deepcode_builtin.checkpoints.store import Store

MAX_NAMED_BYTES = 100_000_000
SPECIAL = "?:special:0"
# Hashes of these stand for "unchanged". A program can set mtime back, but not ctime.
identity = attrgetter("st_ctime_ns", "st_mtime_ns", "st_size", "st_ino")


def digest_of(state: str) -> str:
    return state.rpartition(":")[2] if state.startswith("f") else ""


def size_of(state: str) -> int:
    return int(state.split(":")[2]) if state.startswith("f") else 0


def mode_of(state: str) -> int:
    return int(state.split(":")[1], 8)


def reason_of(state: str) -> str:
    """Why the file was not copied, if it was not."""
    return state.split(":")[1] if state.startswith("?") else ""


def still_is(state: str, status: os.stat_result) -> bool:
    """Whether this is the very file that was not copied."""
    return state == f"?:{reason_of(state)}:{hash(identity(status))}"


def link_above(path: str) -> str:
    """The first of a path's folders that is a symbolic link."""
    folder = os.path.dirname(path)
    if os.path.realpath(folder) == folder:
        return ""
    return link_above(folder) or folder


class Copier:
    """What the model may not read is not copied, since it might read the store."""

    def __init__(self, store: Store, readable: Callable[[str], bool]) -> None:
        self.store, self._readable = store, readable

    def named(self, path: str) -> str:
        """The state of a path that once had no link in it. Behind a link there is nothing."""
        try:
            status = os.lstat(path)
        except OSError:
            return ""
        refusal = "large" if status.st_size > MAX_NAMED_BYTES else ""
        return "" if link_above(path) else self.state(path, status, refusal)

    def state(self, path: str, status: os.stat_result, refusal: str) -> str:
        """With a `refusal`, a file is not copied."""
        mode = f"{stat.S_IMODE(status.st_mode):o}"
        try:
            if stat.S_ISDIR(status.st_mode):
                return f"d:{mode}"
            if stat.S_ISLNK(status.st_mode):
                return f"l:{os.readlink(path)}"
            if not stat.S_ISREG(status.st_mode):
                return SPECIAL
            if not refusal and self._readable(path):
                with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                    data = file.read(status.st_size)
                return f"f:{mode}:{len(data)}:{self.store.put(data)}"
        except FileNotFoundError:
            return ""
        except OSError:
            refusal = "unreadable"
        return f"?:{refusal or 'private'}:{hash(identity(status))}"
