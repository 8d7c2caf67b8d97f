"""Changes a lock in one step, and deletes the versions that nothing names or uses."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

import tomli_w

from deepcode_sdk import Context, DeepCodeError, storage, trust
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import LOCK_VERSION, Installed, lock_path, read_lock

_ = translator(__file__)
STATE_VERSION = 1
_HEADER = "# Written by `deepcode plugin`. `deepcode plugin sync` installs what it lists.\n"
_STALE_SECONDS = 60


def switch(ctx: Context, scope: str, name: str, plugin: Installed | None) -> None:
    """Make `plugin` the version of `name` in a lock, or with `None` take the name out."""
    path = lock_path(ctx.settings, scope)
    own = trust.own_change(ctx.app, ctx.settings) if scope == "project" else nullcontext()
    if scope == "project":
        remember_project(ctx)
    with own, storage.locked(path):
        kept = [old for old in read_lock(ctx.settings, scope) if old.name != name]
        rows = [row.stored() for row in sorted([*kept, plugin] if plugin else kept)]
        tables = "".join(f"\n[[plugins]]\n{tomli_w.dumps(row)}" for row in rows)
        if rows:
            storage.write_atomically(path, f"{_HEADER}version = {LOCK_VERSION}\n{tables}".encode())
        else:
            path.unlink(missing_ok=True)


def remember_project(ctx: Context) -> None:
    """Versions are shared by all projects, so the collector must know whose locks to read."""
    with storage.locked(ctx.home / "plugins" / "projects.json"):
        known = read_state(ctx.home, "projects").get("folders", [])
        write_state(ctx.home, "projects", folders=sorted({*known, str(ctx.project)}))


def read_state(home: Path, name: str) -> dict[str, Any]:
    path = home / "plugins" / f"{name}.json"
    state = storage.parse(storage.read_text(path) or "", str(path))
    if state and state.get("version") != STATE_VERSION:
        problem = _("{path} is damaged or from a newer DeepCode. Delete it to start afresh.")
        raise DeepCodeError(problem.format(path=path))
    return state


def write_state(home: Path, name: str, **state: Any) -> None:
    text = json.dumps({"version": STATE_VERSION, **state}, indent=2)
    storage.write_atomically(home / "plugins" / f"{name}.json", text.encode())


def collect(ctx: Context, in_session: bool) -> None:
    """Also clears away what an interrupted command left. A sub-command runs no plugin, so its own
    process's hold does not count.

    The order matters: an installer holds a folder until the lock names it.
    """
    root = ctx.home / "plugins"
    folders = [*root.glob("store/*/*"), *root.glob("tmp/*"), *root.glob("marketplaces/*")]
    try:
        kept = {*_held(root, in_session), *(plugin.folder for plugin in _locked(ctx))}
        known = read_state(ctx.home, "marketplaces").get("marketplaces", {})
        kept |= {root / "marketplaces" / market["folder"] for market in known.values()}
    except DeepCodeError:
        return  # what a damaged lock names is unknown
    for folder in folders:
        if folder not in kept:
            discard(ctx.home, folder)


def discard(home: Path, folder: Path) -> None:
    """Renamed first, so that half a version is never taken for a whole one."""
    with suppress(OSError):
        bin_ = storage.private_folder(home / "plugins" / "tmp") / os.urandom(8).hex()
        shutil.rmtree(folder.rename(bin_))
        if folder.parent.parent == home / "plugins" / "store":
            folder.parent.rmdir()


def _locked(ctx: Context) -> Iterator[Installed]:
    yield from read_lock(ctx.settings, "user")
    for project in {*read_state(ctx.home, "projects").get("folders", ()), str(ctx.project)}:
        if os.path.isdir(project):
            yield from read_lock(ctx.app.settings(project, options={"tolerant": True}), "project")


def _held(root: Path, own_too: bool) -> Iterator[Path]:
    for mark in root.glob("in-use/*"):
        with suppress(FileNotFoundError), mark.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if own_too or mark.name != str(os.getpid()):
                    yield from map(Path, os.fsdecode(file.read()).splitlines())
            else:  # its process has died or, if it is new, is about to lock it
                if time.time() - mark.stat().st_mtime > _STALE_SECONDS:
                    mark.unlink()
