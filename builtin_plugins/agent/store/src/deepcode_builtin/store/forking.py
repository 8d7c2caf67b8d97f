"""Copies a session, up to some moment, under a new id."""

import os
import re
import shutil
from pathlib import Path

from deepcode_builtin.store import about, blobs, lines, snapshot
from deepcode_builtin.store.logfile import add
from deepcode_sdk import DeepCodeError, Message, to_plain
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved
from deepcode_sdk.storage import private_folder
from deepcode_sdk.text import gist, reminder

_ = translator(__file__)
_MARK = " (fork)"
_OUTPUT = re.compile(rb"/sessions/[\w-]+/((?:[\w-]+/)*[\w-]+\.\w+)")
_MOVED = (
    "This session is a copy. Files named above in another session's folder (.../sessions/ID/NAME)"
    " are now at {}/NAME."
)
SHARED = (blobs.FOLDER, snapshot.NAME)
"""What a fork needs of the session's folder. Files there are replaced, never changed, so the two
sessions can have links to the same ones."""


def fork(session: Saved, new: Path, before: str = "", title: str = "") -> None:
    """The copy appears whole or not at all, and the original may be in use meanwhile."""
    draft, named = new.with_suffix(".tmp"), set[bytes]()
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
                named.update(_OUTPUT.findall(line))
            copy.write(lines.encode(lines.stamped("fork", of=session.id)))
            if _copy_outputs(named, session.path.with_suffix(""), new.with_suffix("")):
                note = Message("user", reminder(_MOVED.format(new.with_suffix(""))), source="fork")
                copy.write(lines.encode(lines.stamped("message", **to_plain(note))))
            copy.flush()
            add(file, about.retitled(file, title or _marked(session.title)))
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


def _copy_outputs(names: set[bytes], source: Path, target: Path) -> bool:
    """Long outputs and archives that the history points to must outlive the original. They may
    still be written to, so links will not do."""
    found = [name for name in map(os.fsdecode, names) if (source / name).is_file()]
    for name in found:
        private_folder((target / name).parent)
        shutil.copy(source / name, target / name)
    return bool(found)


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
