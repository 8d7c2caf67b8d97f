"""Unpacks archives and copies folders, within limits and never outside their place."""

import hashlib
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_BYTES = 2_000_000_000
MAX_FILES = 100_000
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError, ValueError)


class _Tally:
    def __init__(self, label: str) -> None:
        self._label, self._files, self._bytes = label, 0, 0

    def add(self, name: str, size: int) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + size
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
            raise self.outside(name)
        if self._files > MAX_FILES or self._bytes > MAX_BYTES:
            problem = _("{label} holds more than {size} GB or {files} files.")
            size = MAX_BYTES // 1_000_000_000
            raise DeepCodeError(problem.format(label=self._label, size=size, files=MAX_FILES))

    def outside(self, name: str) -> DeepCodeError:
        problem = _("{label} has a path that leads outside its folder: {name}")
        return DeepCodeError(problem.format(label=self._label, name=name))


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    with _readable(path), zipfile.ZipFile(path) as archive:
        tally = _Tally(path.name)
        for member in archive.infolist():
            tally.add(member.filename, member.file_size)
        yield archive


def unpack(path: Path, folder: Path) -> Path:
    """Returns the root of what was unpacked: the archive's one folder, if that is all it has."""
    if zipfile.is_zipfile(path):
        with open_zip(path) as archive:
            for info in archive.infolist():
                written = archive.extract(info, folder)
                os.chmod(written, 0o755 if info.is_dir() else _mode(info.external_attr >> 16))
    else:
        _untar(path, folder)
    inside = [item for item in folder.iterdir() if item.name != "__MACOSX"]
    lone = len(inside) == 1 and inside[0].is_dir() and not inside[0].is_symlink()
    return inside[0] if lone and inside[0].name not in ("skills", "commands", "agents") else folder


def copy(source: Path, target: Path, root: Path, skipped: Collection[str]) -> str:
    """Copy a folder with its execute bits, and return a hash of all that was copied.

    A link within the folder stays one. A link to elsewhere below `root` becomes a copy.
    """
    digest, tally = hashlib.sha256(), _Tally(source.name)
    source, root = source.resolve(), root.resolve()
    if not source.is_relative_to(root):
        raise tally.outside(str(source))

    def visit(folder: Path, below: Path, trail: tuple[Path, ...]) -> None:
        (target / below).mkdir(exist_ok=True)
        for item in sorted(item for item in folder.iterdir() if item.name not in skipped):
            name, real = below / item.name, Path(os.path.realpath(item))
            if not real.is_relative_to(root) or (real in trail and not real.is_relative_to(source)):
                raise tally.outside(str(name))
            tally.add(str(name), real.stat().st_size if real.is_file() else 0)
            if item.is_symlink() and real.is_relative_to(source):
                (target / name).symlink_to(link := os.path.relpath(real, source / below))
                digest.update(os.fsencode(f"{name}\0link {link}\0"))
            elif real.is_dir() and not (real / "pyvenv.cfg").exists():
                visit(real, name, (*trail, real))
            elif real.is_file():
                shutil.copyfile(real, target / name).chmod(mode := _mode(real.stat().st_mode))
                digest.update(os.fsencode(f"{name}\0{mode} {file_hash(target / name)}\0"))

    visit(source, Path(), (source,))
    return digest.hexdigest()


def _untar(path: Path, folder: Path) -> None:
    """Links are made last, so that nothing is written through one."""
    tally, links = _Tally(path.name), []
    with _readable(path), tarfile.open(path) as archive:
        for member in archive:
            tally.add(member.name, member.size)
            target = folder / member.name
            if member.issym():
                links.append(member)
            elif (member.isfile() or member.islnk()) and (content := archive.extractfile(member)):
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
                    tally.add("", file.tell() - member.size)  # a hard link states no size
                target.chmod(_mode(member.mode))
    for member in links:
        target = folder / member.name
        ends = (os.path.realpath(end) for end in (target, target.parent / member.linkname))
        if not all(Path(end).is_relative_to(folder.resolve()) for end in ends):
            raise tally.outside(member.name)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(member.linkname)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, KeyError):
        raise DeepCodeError(_("{name} is not a readable archive.").format(name=path.name)) from None


def _mode(mode: int) -> int:
    return 0o755 if mode & stat.S_IXUSR else 0o644
