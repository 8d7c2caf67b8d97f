"""Writes the steps of a restore as a unified diff."""

import codecs
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from deepcode_builtin.checkpoints import states
from deepcode_builtin.checkpoints.restoring import Step
from deepcode_builtin.checkpoints.store import Store
from deepcode_sdk import Display
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_LINES, MAX_LINE_CHARS = 2_000, 1_000
MAX_FILE_BYTES = 1_000_000


def display(
    store: Store, steps: Sequence[Step], label: Callable[[Path], str], backwards: bool
) -> Display | None:
    def rows() -> Iterator[str]:
        filled = {folder for step in steps for folder in step.change.path.parents}
        for change, now, then in steps:
            if not (change.folder and change.path in filled):
                pair = (now, then) if backwards else (then, now)
                yield from _file(store, label(change.path), *pair)

    lines = [line[:MAX_LINE_CHARS] for line in islice(rows(), MAX_LINES + 1)]
    if lines[MAX_LINES:]:
        lines[-1] = "\\ " + _("The rest is too long to show. For one file: /diff PATH")
    return Display("diff", "\n".join(lines) + "\n") if lines else None


def _file(store: Store, name: str, old: str, new: str) -> Iterator[str]:
    yield f"--- {name if old else '/dev/null'}"
    yield f"+++ {name if new else '/dev/null'}"
    before, after = _lines(store, old), _lines(store, new)
    if before is None or after is None or before == after:
        yield f"{_described(old)} → {_described(new)}"
        return
    if old and new and states.mode_of(old) != states.mode_of(new):
        yield f"{_described(old)} → {_described(new)}"
    for line in islice(unified_diff(before, after), 2, None):
        yield line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"


def _lines(store: Store, state: str) -> list[str] | None:
    """`None` for what is not a text that can be shown."""
    if not state:
        return []
    if state[0] != "f" or states.size_of(state) > MAX_FILE_BYTES:
        return None
    if (data := store.get(states.digest_of(state))) is None:
        return None
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if wide else ("utf-8-sig", "gb18030", "latin-1"):
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(encoding)):
                *whole, last = text.split("\n")
                return [f"{line}\n" for line in whole] + [last] * bool(last)
    return None


def _described(state: str) -> str:
    match state[:1]:
        case "f":
            text = _("{size:,} bytes, mode {mode:o}")
            return text.format(size=states.size_of(state), mode=states.mode_of(state))
        case "d":
            return _("a folder, mode {mode:o}").format(mode=states.mode_of(state))
        case "l":
            return _("a link to {target}").format(target=state[2:])
        case "?":
            return _("a file of which there is no copy")
    return _("nothing")
