"""Gives a new worktree the files that git does not: those of `.worktreeinclude`, and links."""

import asyncio
import os
import re
import shutil
from pathlib import Path, PurePosixPath

from deepcode_builtin.worktrees.git import Git, Repository
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.storage import read_text

_ = translator(__file__)
HOLDER = ".deepcode/worktrees"
INCLUDE_FILE = ".worktreeinclude"
MAX_COPIED_FILES = 50_000


def folders_in(ctx: Context, key: str) -> list[str]:
    """A setting that lists folders of the repository."""
    names = ctx.settings[f"worktree.{key}"]
    for name in names:
        path = PurePosixPath(name if isinstance(name, str) and name.isprintable() else "")
        if not path.parts or path.is_absolute() or {"..", ".git"} & {*path.parts}:
            text = _("worktree.{key}: {name!r} must be a folder in the repository, as src/app.")
            raise DeepCodeError(text.format(key=key, name=name))
    return [str(PurePosixPath(name)) for name in names]


async def furnish(repository: Repository, tree: Git, linked: list[str]) -> None:
    await _copy_included(repository, tree)
    for name in linked:
        source, link = repository.top / name, tree.folder / name
        if source.is_dir() and _is_free(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(source)
            _exclude(repository, name)


async def _copy_included(repository: Repository, tree: Git) -> None:
    ctx, top = tree.ctx, repository.top
    if not (text := read_text(top / INCLUDE_FILE)):
        return
    lines = map(str.strip, text.splitlines())
    patterns = [f"--exclude={line}" for line in lines if line[:1] not in ("", "#")]
    if not patterns:
        return
    untracked = "ls-files", "--others", "--ignored"
    outside = "--", f":(exclude,glob)**/{HOLDER}/**"
    wanted = await repository.git.names(*untracked, *patterns, *outside)
    if len(wanted) > MAX_COPIED_FILES:
        text = _("{file} matches over {n} files. Use worktree.symlinkDirectories for big folders.")
        raise DeepCodeError(text.format(file=INCLUDE_FILE, n=MAX_COPIED_FILES))
    # A file that git does not ignore would end up in the worktree's commit.
    ignored = {*await repository.git.names(*untracked, "--exclude-standard", "--directory")}
    rules, names = ctx.get(Permissions), list[str]()
    for name in (name for name in wanted if not name.endswith("/")):
        if not ignored & {name, *(f"{folder}/" for folder in PurePosixPath(name).parents)}:
            continue
        if rules.readable(top / name):
            names.append(name)
        else:
            text = _("{name} was not copied to the worktree: your rules keep it from the model.")
            ctx.notify(text.format(name=name), "warning")
    await asyncio.to_thread(_copy, top, tree.folder, names)
    for name in {*names} & {*await tree.names("ls-files", "--others", "--exclude-standard")}:
        _exclude(repository, name)  # the worktree's .gitignore is older than the project's


def _copy(top: Path, folder: Path, names: list[str]) -> None:
    for name in names:
        if _is_free(copy := folder / name):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(top / name, copy, follow_symlinks=False)


def _is_free(path: Path) -> bool:
    """Nothing is there, and no link in the checkout leads elsewhere on the way."""
    return not os.path.lexists(path) and path.parent.resolve() == path.parent


def _exclude(repository: Repository, name: str) -> None:
    """Keep a path out of commits. A pattern such as `node_modules/` does not cover a link."""
    file, line = repository.common / "info/exclude", "/" + re.sub(r"([*?[\\ ])", r"\\\1", name)
    file.parent.mkdir(exist_ok=True)
    with open(os.open(file, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "rb+") as stream:
        if os.fsencode(line) not in stream.read().splitlines():
            stream.write(os.fsencode(f"\n{line}\n"))
