"""The `Sessions` service."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deepcode_builtin.store import about, blobs, conversation, lines, listing, offers
from deepcode_builtin.store.logfile import InUseError, LogFile, add, claim
from deepcode_builtin.store.opening import CHILDREN, sessions_folder
from deepcode_builtin.store.transcript import Transcript
from deepcode_builtin.store.unsaved import Unsaved
from deepcode_sdk import Context, DeepCodeError, Store, to_plain
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Log, Match, Saved, Turn
from deepcode_sdk.text import gist, new_uuid

_ = translator(__file__)
_YEAR_5000 = 96e9


class Library:
    """Searching, copying, deleting and exporting load their code when they are first used."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._folder = ctx, sessions_folder(ctx)
        self._transcript: Transcript | None = None
        self._transcribed = 0
        self._offer: offers.Offer | None = None

    def current(self) -> Saved:
        ctx = self._ctx
        place = ctx.session_id, str(ctx.project), str(ctx.scratch.parent)
        store = ctx.get(Store)
        updated = store.found.st_mtime if isinstance(store, LogFile) and store.found else 0.0
        return Saved(*place, updated, **about.fields(ctx.log.recall(about.KEY, {})))

    def list(self, everywhere: bool = False) -> Sequence[Saved]:
        with _explained():
            return listing.sessions(
                *listing.folders(self._ctx.home) if everywhere else [self._folder]
            )

    def find(self, name: str = "") -> Saved:
        with _explained():
            return listing.find(self._ctx.home, self._folder, name)

    def search(self, query: str, everywhere: bool = True, limit: int = 50) -> Sequence[Match]:
        from deepcode_builtin.store.index import search

        with _explained():
            return search(self._ctx.home, self.list(everywhere), query, limit)

    def in_use(self, session: Saved) -> bool:
        with _explained():
            try:
                os.close(claim(session.path))
            except InUseError:
                return True
        return False

    def ask_for(self, session: Saved) -> bool:
        offers.take_up(session.path)
        return not self.in_use(session)

    def offer(self, idle: bool) -> bool:
        self._offer = self._offer or offers.Offer(self.current().path)
        return self._offer.renew(idle and self._ctx.get(Store).saved)

    def records(self, session: Saved) -> Iterator[Mapping[str, Any]]:
        if self._unsaved(session):
            yield from ({"type": "message", **to_plain(m)} for m in self._ctx.log.messages)
            return
        with _explained():
            lines.body_start(session.path)
            yield from (_dated(record) for _offset, record in lines.scan(session.path) if record)

    def children(self, session: Saved) -> Sequence[Saved]:
        with _explained():
            return listing.sessions(session.path.with_suffix("") / CHILDREN)

    def turns(self, session: Saved) -> Sequence[Turn]:
        return conversation.turns(self.records(session))

    def history(self, session: Saved, before: str = "") -> Log:
        folder = session.path.with_suffix("")

        def earlier() -> Iterable[Mapping[str, Any]]:
            for record in self.records(session):
                if record["type"] in ("message", "rebase") and record.get("id") == before:
                    return
                yield record if self._unsaved(session) else blobs.fetch(record, folder)
            if before:
                raise DeepCodeError(_("The session's log no longer has that point."))

        return Log(Unsaved(folder, earlier()), lambda event: None)

    def fork(self, session: Saved, before: str = "", title: str = "") -> Saved:
        from deepcode_builtin.store.forking import fork

        if self._unsaved(session):
            raise DeepCodeError(_("Nothing of this session is saved, so it cannot be copied."))
        new = Path(session.folder, f"{new_uuid()}.jsonl")
        fork(session, new, before, title)
        return listing.described(new)

    def rename(self, session: Saved, title: str) -> None:
        if not (title := gist(title, about.TITLE_CHARS)):
            raise DeepCodeError(_("A title cannot be empty."))
        if session.id == self._ctx.session_id:
            log = self._ctx.log
            return log.remember(about.KEY, {**log.recall(about.KEY, {}), "title": title})
        with _explained(), open(claim(session.path), "rb") as file:
            lines.body_start(session.path)
            status = os.fstat(file.fileno())
            add(file.fileno(), about.retitled(file.fileno(), title))
            # A new name must not make it the session that `--continue` takes.
            return os.utime(file.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))

    def delete(self, session: Saved) -> None:
        from deepcode_builtin.store.removal import delete

        with _explained():
            delete(self._ctx.home, session.path)
            listing.sessions(session.path.parent)  # takes its title out of the cache

    def export(self, session: Saved, full: bool = False) -> Iterator[str]:
        from deepcode_builtin.store.markdown import document

        parts = document(session, self.turns(session), self.records(session), full)
        credentials = self._ctx.find(Credentials)
        return map(credentials.mask, parts) if credentials else parts

    def transcript_path(self) -> Path:
        session = self.current()
        self._transcript = self._transcript or Transcript(self._ctx)
        with _explained():
            unsaved = self._unsaved(session)
            self._transcript.extend(self.records(session) if unsaved else self._news(session.path))
        return self._transcript.path

    def _news(self, log: Path) -> Iterator[Mapping[str, Any]]:
        for offset, record in lines.scan(log, self._transcribed):
            self._transcribed = offset
            if record:
                yield _dated(record)

    def _unsaved(self, session: Saved) -> bool:
        return session.id == self._ctx.session_id and not self._ctx.get(Store).saved


def _dated(record: lines.Record) -> lines.Record:
    """The record, without a `time` that no calendar could show."""
    if not (isinstance(time := record.get("time"), int | float) and 0 <= time < _YEAR_5000):
        record.pop("time", None)
    return record


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DeepCodeError(f"{error.filename or _('The session')}: {error.strerror}.") from None
