"""Decides which file a session lives in."""

import re
from pathlib import Path

from deepcode_builtin.store.logfile import LogFile
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.storage import project_folder
from deepcode_sdk.text import new_uuid

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
_SHORTEST_PREFIX = 4


def open_session(ctx: Context) -> LogFile:
    if ctx.parent:
        return LogFile(ctx, ctx.parent.scratch / "children" / f"{new_uuid()}.jsonl", new=True)
    folder, options = project_folder(ctx.home, ctx.project) / "sessions", ctx.settings.options
    given = [name for name in ("continue", "resume", "session_id") if name in options]
    if len(given) > 1:
        first, second = (f"--{name.replace('_', '-')}" for name in given[:2])
        raise DeepCodeError(f"{first} and {second} each name a session. Give only one.")
    if "continue" in options:
        return LogFile(ctx, _latest(folder, ctx.project), new=False)
    if "resume" in options:
        return LogFile(ctx, _named(folder, _checked(options["resume"]), ctx.home), new=False)
    path = folder / f"{_checked(options.get('session_id', new_uuid()))}.jsonl"
    if path.exists():
        raise DeepCodeError(f"Session {path.stem} exists. To go on with it: --resume {path.stem}")
    return LogFile(ctx, path, new=True)


def _latest(folder: Path, project: Path) -> Path:
    latest = max(folder.glob("*.jsonl"), key=lambda path: path.stat().st_mtime_ns, default=None)
    if latest is None:
        raise DeepCodeError(f"There is no session to continue in {project}.")
    return latest


def _named(folder: Path, name: str, home: Path) -> Path:
    """The session with this id, or the only one whose id starts so."""
    if (path := folder / f"{name}.jsonl").exists():
        return path
    matches = list(folder.glob(f"{name}*.jsonl")) if len(name) >= _SHORTEST_PREFIX else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DeepCodeError(f"{len(matches)} sessions start with {name}. Give more of the id.")
    if elsewhere := next(home.glob(f"projects/*/sessions/{name}.jsonl"), None):
        project = LogFile.header(elsewhere).get("project", "another project")
        raise DeepCodeError(f"Session {name} belongs to {project}. Resume it from there.")
    raise DeepCodeError(f"This project has no session {name}.")


def _checked(name: str) -> str:
    if not _ID.fullmatch(name):
        raise DeepCodeError(f"{name!r} is no session id: use up to 100 letters, digits, - and _.")
    return name
