"""Plans the way back to earlier states, and puts them on the disk."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from deepcode_builtin.checkpoints import states, wording
from deepcode_builtin.checkpoints.ignoring import CACHES
from deepcode_builtin.checkpoints.journal import Span
from deepcode_builtin.checkpoints.store import Store
from deepcode_sdk import DeepCodeError
from deepcode_sdk.checkpoints import FileChange


class Step(NamedTuple):
    """A path that is to go from the state `now` to the state `then`."""

    change: FileChange
    now: str
    then: str


def plan(store: Store, spans: Mapping[str, Span], present: Mapping[str, str]) -> Iterator[Step]:
    for path, (then, last, doubt) in spans.items():
        now = present[path]
        if now == then and not last and not _spelt_so(Path(path)):
            now = ""
        if _same(path, then, now):
            continue
        kind: Literal["added", "modified", "deleted"]
        kind = "added" if not then else "modified" if now else "deleted"
        folder = {now[:1], then[:1]} <= {"d", ""}
        conflict = "" if folder else doubt if _same(path, last, now) else "user"
        conflict = conflict or ("final" if states.reason_of(now) else "")
        change = FileChange(Path(path), kind, folder, conflict and wording.conflict(conflict))
        if (link := states.link_above(path)) and link not in spans:
            change = change._replace(obstacle=wording.behind_link(link))
        elif states.digest_of(then) and not store.has(states.digest_of(then)):
            change = change._replace(obstacle=wording.obstacle("expired"))
        elif reason := states.reason_of(then):
            change = change._replace(obstacle=wording.obstacle(reason))
        yield Step(change, now, then)


def carry_out(store: Store, steps: Sequence[Step]) -> dict[Path, str]:
    """Take the steps, given in the order of their paths. Return why some could not be taken."""
    failed: dict[Path, str] = {}
    # The way is cleared from the inside out, and folders get their modes once they are filled.
    for phase, direction in (_open, 1), (_clear, -1), (_put, 1), (_close, -1):
        for step in steps[::direction]:
            if (path := step.change.path) not in failed:
                try:
                    phase(store, step)
                except (OSError, DeepCodeError) as error:
                    failed[path] = wording.cause(error)
    return failed


def _open(store: Store, step: Step) -> None:
    if step.now[:1] == "d" and (mode := states.mode_of(step.now)) & 0o700 != 0o700:
        _check(step.change.path)
        step.change.path.chmod(mode | 0o700)


def _clear(store: Store, step: Step) -> None:
    path, now, then = step.change.path, step.now, step.then
    if now[:1] == "d" and then[:1] != "d":
        _check(path)
        if not CACHES.issuperset(names := os.listdir(path)):
            raise DeepCodeError(wording.obstacle("occupied"))
        for name in names:
            (shutil.rmtree if (path / name).is_dir() else os.unlink)(path / name)
        path.rmdir()
    elif now and now[:1] != "d" and then[:1] in ("", "d"):
        _check(path)
        path.unlink()


def _put(store: Store, step: Step) -> None:
    path, then = step.change.path, step.then
    if not then:
        return
    _check(path)
    (path if then[0] == "d" else path.parent).mkdir(parents=True, exist_ok=True)
    if then[0] == "d":
        return
    # A rename replaces a link where a write would follow it, and never leaves half a file.
    temporary = path.with_name(f".deepcode-{os.urandom(4).hex()}.tmp")
    try:
        if then[0] == "l":
            temporary.symlink_to(then[2:])
        else:
            _write(store, temporary, step)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def _write(store: Store, temporary: Path, step: Step) -> None:
    if (data := store.get(states.digest_of(step.then))) is None:
        raise DeepCodeError(wording.obstacle("expired"))
    with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        with suppress(OSError):
            status = step.change.path.lstat()
            os.fchown(file.fileno(), status.st_uid, status.st_gid)
        os.fchmod(file.fileno(), states.mode_of(step.then))


def _close(store: Store, step: Step) -> None:
    if step.then[:1] == "d":
        step.change.path.chmod(states.mode_of(step.then))


def _check(path: Path) -> None:
    if link := states.link_above(str(path)):
        raise DeepCodeError(wording.behind_link(link))


def _same(path: str, recorded: str, now: str) -> bool:
    with suppress(OSError):
        if states.reason_of(recorded) and now and states.still_is(recorded, os.lstat(path)):
            return True
    return recorded == now


def _spelt_so(path: Path) -> bool:
    """Where case does not count, a file that was renamed to `README` still answers to `readme`."""
    with suppress(OSError):
        return all(p.name in os.listdir(p.parent) for p in (path, *path.parents[:-1]))
    return True
