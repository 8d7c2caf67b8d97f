"""Learns from Linux's inotify which folders have changed, so that a scan can leave out the rest."""

import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

# Others, such as NFS or a virtual machine's shares, can change without the kernel's knowing.
_LOCAL = {"ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs", "zfs", "bcachefs", "tmpfs", "overlay"}
_QUOTA_SHARE = 4  # editors and dev servers need the rest of the user's watches
_CHANGES = 0x3CE  # modify, attrib, close_write, moved_from, moved_to, create, delete
_MOVES, _IS_FOLDER = 0x2C0, 0x4000_0000
_SELF, _LOST = 0xC00, 0x6000  # the folder itself is moved or deleted; unmount and overflow
_GONE = 0x8000
_EVENT = struct.Struct("iIII")


class Watcher:
    """When in doubt it knows nothing, and the scan looks at everything."""

    def __init__(self, root: str) -> None:
        """`OSError` where there is no inotify to rely on."""
        import ctypes

        if sys.platform != "linux" or not _is_local(root):
            raise OSError
        self._quota = (
            int(Path("/proc/sys/fs/inotify/max_user_watches").read_bytes()) // _QUOTA_SHARE
        )
        self._libc = ctypes.CDLL(None)
        self._root, self._folders = root, dict[int, str]()
        self._seen: object = None
        if (descriptor := self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) < 0:
            raise OSError
        self._events = os.fdopen(descriptor, "rb", 0)

    def watch(self, folder: str) -> None:
        """Call it before the folder is listed."""
        if not self._events.closed:
            name = os.fsencode(folder)
            number = self._libc.inotify_add_watch(self._events.fileno(), name, _CHANGES | _SELF)
            self._folders[number] = folder if number > 0 else ""
            if len(self._folders) > self._quota or (number < 0 and os.access(folder, os.R_OK)):
                self.close()

    def changed(self) -> set[str] | None:
        """The folders in or below which something has happened since the last call."""
        if self._events.closed or not os.path.isdir(self._root):
            return None
        status, found = os.stat(self._root), set[str]()
        sure, self._seen = self._seen == status[1:3], status[1:3]  # the same inode and device
        while data := self._events.read(65_536):
            offset = 0
            while offset < len(data):
                number, kind, _cookie, length = _EVENT.unpack_from(data, offset)
                offset += _EVENT.size + length
                # Once a folder has moved, the watches below it no longer match their paths.
                sure &= not (kind & (_SELF | _LOST) or (kind & _IS_FOLDER and kind & _MOVES))
                folder = self._folders.get(number, "")
                if kind & _GONE:
                    self._folders.pop(number, None)
                while folder and folder not in found:
                    found.add(folder)
                    folder = folder.rpartition("/")[0]
        return found if sure else None

    def close(self) -> None:
        self._events.close()


def _is_local(root: str) -> bool:
    """Whether the folder and all that is mounted inside it are on local disks."""
    above, inside = {}, set()
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        with suppress(ValueError):
            _device, spelt, kind, *_rest = line.split()
            place = Path(os.fsdecode(spelt.decode("unicode_escape").encode("latin-1")))
            if Path(root).is_relative_to(place):
                above[len(place.parts)] = kind.decode()
            elif place.is_relative_to(root):
                inside.add(kind.decode())
    return bool(above) and {above[max(above)], *inside} <= _LOCAL
