"""The durable jobs, and the one file in DeepCode's home that holds them."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import frozen

from deepcode_sdk import DeepCodeError, from_plain, to_plain
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import locked, private_folder, read_text, try_lock, write_atomically

_ = translator(__file__)
VERSION, MAX_JOBS, KEPT_DAYS = 1, 200, 30


@frozen
class Rights:
    """A settings layer as it was when the job was made. `path` anchors its `/…` rules."""

    scope: str
    path: str
    values: dict[str, Any]


@frozen
class Run:
    """`outcome` is a turn's, or `running`."""

    started: float
    outcome: str
    text: str = ""
    session: str = ""


@frozen
class Job:
    """`due` is `None` once a job that runs once has been started. `options` are flags' values."""

    id: str
    prompt: str
    by_user: bool
    project: str
    cron: str
    zone: str
    recurring: bool
    due: float | None
    notify: str
    off_peak: str
    """The provider whose cheaper hours it waits for, if any."""
    minutes: float
    rights: tuple[Rights, ...]
    options: dict[str, Any]
    last: Run | None = None


class Jobs:
    def __init__(self, home: Path) -> None:
        self.path, self._locks = home / "cron.json", home / "locks"

    def read(self) -> dict[str, Job]:
        if (text := read_text(self.path)) is None:
            return {}
        try:
            if (document := json.loads(text))["version"] == VERSION:
                return {job.id: job for job in (from_plain(j, Job) for j in document["jobs"])}
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            pass
        text = _("{path} is damaged or from a newer DeepCode. Mend it, or delete it and its jobs.")
        raise DeepCodeError(text.format(path=self.path))

    def find(self, name: str) -> Job:
        if (job := self.read().get(name)) is None:
            raise DeepCodeError(_("Nothing scheduled has the id {id}.").format(id=name))
        return job

    @contextmanager
    def changing(self) -> Iterator[dict[str, Job]]:
        with locked(self.path):
            jobs = dict(before := self.read())
            yield jobs
            if jobs != before:
                document = {"version": VERSION, "jobs": [to_plain(job) for job in jobs.values()]}
                write_atomically(self.path, json.dumps(document, indent=2).encode())

    def add(self, job: Job) -> None:
        with self.changing() as jobs:
            for old in [old for old in jobs.values() if old.due is None and old.last]:
                if old.last and time.time() - old.last.started > KEPT_DAYS * 86_400:
                    del jobs[old.id]
            if len(jobs) >= MAX_JOBS:
                raise DeepCodeError(_("There are {n} jobs. Remove one first.").format(n=MAX_JOBS))
            jobs[job.id] = job

    def remove(self, name: str) -> None:
        with self.changing() as jobs:
            del jobs[self.find(name).id]
        self._lock_file(name).unlink(missing_ok=True)

    @contextmanager
    def holding(self, name: str, tries: int = 3) -> Iterator[bool]:
        """Whether this process has got the lock of a job or of the daemon. It dies with it."""
        private_folder(self._locks)
        descriptor = os.open(self._lock_file(name), os.O_RDONLY | os.O_CREAT, 0o600)
        try:
            yield any(_lock_after(descriptor, wait=0.05 * n) for n in range(tries))
        finally:
            os.close(descriptor)

    def is_running(self, name: str) -> bool:
        if not self._lock_file(name).exists():
            return False
        with self.holding(name, tries=1) as held:
            return not held

    def _lock_file(self, name: str) -> Path:
        return self._locks / f"cron-{os.path.basename(name)}"


def _lock_after(descriptor: int, wait: float) -> bool:
    time.sleep(wait)  # `is_running` holds a lock for an instant
    return try_lock(descriptor)
