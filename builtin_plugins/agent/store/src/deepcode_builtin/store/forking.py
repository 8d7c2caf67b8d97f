"""Copies a session, up to some moment, under a new id."""

import os
import shutil
from pathlib import Path

from deepcode_builtin.store import about, blobs, lines, snapshot
from deepcode_builtin.store.logfile import add
from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved
from deepcode_sdk.storage import private_folder
from deepcode_sdk.text import gist

_ = translator(__file__)
_MARK = " (fork)"
SHARED = (blobs.FOLDER, snapshot.NAME)
"""What a fork needs of the session's folder. Files there are replaced, never changed, so the two
sessions can have links to the same ones."""


def fork(session: Saved, new: Path, before: str = "", title: str = "") -> None:
    """The copy appears whole or not at all, and the original may be in use meanwhile."""
    draft = new.with_suffix(".tmp")
    try:
        start, end = lines.body_start(session.path), offset_of(session.path, before)
        file = os.open(draft, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC, 0o600)
        with open(file, "ab") as copy, session.path.open("rb") as original:
            copy.write(lines.new_header(new.stem, session.project))
            left = end - original.seek(start)
            for line in original:
                if (left := left - len(line)) < 0 or not line.endswith(b"\n"):
                    break
                copy.write(line)
            copy.write(lines.encode(lines.stamped("fork", of=session.id)))
            copy.flush()
            add(file, about.retitled(draft, title or _marked(session.title)))
            os.fsync(file)
        for name in SHARED:
            _share(session.path.with_suffix("") / name, new.with_suffix("") / name)
        draft.replace(new)
    except OSError as error:
        draft.unlink(missing_ok=True)
        text = _("Session {id} was not copied: {why}.")
        raise DeepCodeError(text.format(id=session.id, why=error.strerror)) from None


def offset_of(path: Path, before: str) -> int:
    """Where the message or the rebase with this id lies in a log; with no id, its end."""
    if not before:
        return path.stat().st_size
    for offset, record in lines.scan(path):
        if record and record["type"] in ("message", "rebase") and record.get("id") == before:
            return offset
    raise DeepCodeError(_("The session's log no longer has that point."))


def _marked(title: str) -> str:
    return gist(title.removesuffix(_MARK), about.TITLE_CHARS - len(_MARK)) + _MARK


def _share(source: Path, target: Path) -> None:
    if source.is_dir():
        for path in source.iterdir():
            _share(path, target / path.name)
    elif source.exists():
        private_folder(target.parent)
        target.unlink(missing_ok=True)
        try:
            target.hardlink_to(source)
        except OSError:
            shutil.copy(source, target)
