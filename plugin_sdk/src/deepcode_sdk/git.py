"""Reads git's state from its files: running git would cost time, and obey a stranger's config."""

import os
from pathlib import Path

__all__ = ["branch", "root"]


def root(folder: Path) -> Path | None:
    """The top of the working tree that holds a folder, if one does."""
    return next((top for top in (folder, *folder.parents) if os.path.exists(f"{top}/.git")), None)


def branch(cwd: Path) -> str | None:
    """The branch that is checked out: empty if there is none, and `None` outside a repository."""
    if (top := root(cwd)) is None:
        return None
    git = top / ".git"
    if link := _first_line(git).removeprefix("gitdir: "):
        git = git.parent / link
    name = _first_line(git / "HEAD").partition("ref: refs/heads/")[2]
    return "" if name == ".invalid" else name


def _first_line(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open(encoding="utf-8", errors="replace") as file:
            return file.readline(4_096).strip()
    except OSError:
        return ""
