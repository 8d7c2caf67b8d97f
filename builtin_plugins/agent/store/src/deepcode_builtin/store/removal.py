"""Deletes sessions: one that the user names, and those that have long been unused."""

import asyncio
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.store import index, lines, listing
from deepcode_builtin.store.logfile import claim
from deepcode_sdk import App, Context, DeepCodeError

DAY = 86_400
STAMP = "last-cleanup"
_KEY = "cleanupPeriodDays"


def delete(home: Path, path: Path, unused_since: float = float("inf")) -> None:
    file = claim(path)
    try:
        if os.fstat(file).st_mtime > unused_since:
            return
        path.unlink()
    finally:
        os.close(file)
    shutil.rmtree(path.with_suffix(""), ignore_errors=True)
    index.forget(home, path)


async def daily(ctx: Context) -> None:
    """Remove what has expired in every project, in small steps, so that leaving never waits."""
    # One project's settings must not decide over the sessions of all the others.
    own = [days for days, layer in ctx.settings.sources(_KEY) if not layer.in_project]
    days = own[-1] if own else ctx.settings.declared[_KEY].default
    stamp = ctx.home / "projects" / STAMP
    with suppress(OSError):
        if days <= 0 or (stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < DAY):
            return
        for folder in await asyncio.to_thread(listing.folders, ctx.home):
            cutoff, paths = await asyncio.to_thread(_expired, ctx.app, folder, days)
            for path in paths:
                await asyncio.to_thread(_remove, ctx.home, path, cutoff)
            await asyncio.to_thread(listing.sessions, folder)  # brings its cache up to date
        stamp.touch(0o600)


def _expired(app: App, folder: Path, days: int) -> tuple[float, list[Path]]:
    """The time before which things are old; old logs, and what a killed process left without."""
    now, logs = time.time(), listing.logs(folder)
    times = {folder / f"{name}.jsonl": status.st_mtime for name, status in logs.items()}
    oldest = min(times, key=times.__getitem__, default=None)
    if oldest and now - times[oldest] > days * DAY:
        wanted = _wanted(app, oldest)
        days = max(days, *wanted) if min(wanted) > 0 else round(now)
    cutoff = now - min(days * DAY, now)
    strays = (p for p in folder.iterdir() if p.stem not in logs and p.name != listing.CACHE)
    times |= {path: path.lstat().st_mtime for path in strays}
    return cutoff, [path for path, changed in times.items() if changed < cutoff]


def _wanted(app: App, log: Path) -> list[int]:
    """The periods in a project's own files. They need no trust, as they can only lengthen it."""
    project = lines.header(log)[0].get("project")
    if not isinstance(project, str) or not os.path.isdir(project):
        return [1]
    try:
        sources = app.settings(project).reread(trusted=True).sources(_KEY)
    except DeepCodeError:
        return [0]
    return [1, *(days for days, layer in sources if layer.in_project)]


def _remove(home: Path, path: Path, cutoff: float) -> None:
    with suppress(OSError, DeepCodeError):
        if path.suffix == ".jsonl":
            delete(home, path, cutoff)
        elif path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
