"""The folder in which an evaluation keeps what it has found, so that it can be resumed."""

import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

from attrs import asdict, field, frozen

from deepcode_sdk import DeepCodeError, from_plain
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator
from deepcode_sdk.storage import private_folder, try_lock, write_atomically

_ = translator(__file__)
VERSION = 1


class Slot(NamedTuple):
    """One run of one agent on one task."""

    agent: str
    task: str
    number: int

    @property
    def path(self) -> str:
        return f"runs/{self.agent}/{self.task}/{self.number}"


@frozen
class Result:
    """A `void` run says nothing of the agent: it is left out of all figures, and tried again.

    `spend` has the fields of a `Spend`; its `requests` are the steps.
    """

    outcome: Literal["pass", "fail", "void"]
    note: str = ""
    seconds: float = 0.0
    exit_code: int = 0
    spend: dict[str, float] = field(factory=dict)
    calls: int = 0
    failed_calls: int = 0
    estimated: int = 0
    models: tuple[str, ...] = ()

    @property
    def spent(self) -> Spend:
        values: list[Any] = [self.spend.get(name, 0) for name in Spend._fields]
        return Spend(*values)


@frozen
class Manifest:
    """What is measured. Results count together only while the `conditions` stay the same."""

    conditions: dict[str, str]
    rates: dict[str, Any]
    runs: int
    agents: dict[str, str]
    digests: dict[str, str]
    titles: dict[str, str]
    started: str = field(factory=lambda: time.strftime("%Y-%m-%d %H:%M %z"))

    def slots(self, agents: Sequence[str] = (), tasks: Sequence[str] = ()) -> list[Slot]:
        """In rounds, so that an evaluation that stops early has treated all agents alike."""
        return [
            Slot(agent, task, number)
            for number in range(1, self.runs + 1)
            for task in tasks or self.digests
            for agent in agents or self.agents
        ]


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.journal, self._manifest = folder / "spend.jsonl", folder / "eval.json"

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder if need be, and keep other evaluations out of it."""
        lock = os.open(private_folder(self.folder), os.O_RDONLY)
        try:
            if not try_lock(lock):
                problem = _("Another evaluation is writing to {folder}.")
                raise DeepCodeError(problem.format(folder=self.folder))
            if not self._manifest.exists() and any(self.folder.iterdir()):
                problem = _("{folder} holds other files. Give --out an empty or a new folder.")
                raise DeepCodeError(problem.format(folder=self.folder))
            yield
        finally:
            os.close(lock)

    def manifest(self) -> Manifest:
        if (found := _read(self._manifest, Manifest)) is None:
            raise DeepCodeError(_("{folder} holds no evaluation.").format(folder=self.folder))
        return found  # type: ignore[no-any-return]

    def begin(self, wanted: Manifest) -> Manifest:
        """Start, or go on with more agents, tasks or runs than before. What has no result yet
        binds nothing, so a mistyped command or model can be put right."""
        old = self.manifest() if self._manifest.exists() else None
        found = self.read(old.slots()) if old else {}
        if old and (scored := [slot for slot in found if found[slot].outcome != "void"]):
            agents, tasks = {slot.agent for slot in scored}, {slot.task for slot in scored}
            kept = _only(old.agents, agents | wanted.agents.keys())  # the baseline stays first
            wanted = Manifest(
                self._joined(old.conditions, wanted.conditions),
                wanted.rates | old.rates,
                max(old.runs, wanted.runs),
                kept | self._joined(_only(old.agents, agents), wanted.agents),
                self._joined(_only(old.digests, tasks), wanted.digests),
                _only(old.titles, tasks) | wanted.titles,
                old.started,
            )
        _write(self._manifest, wanted)
        return wanted

    def read(self, slots: Sequence[Slot]) -> dict[Slot, Result]:
        found = ((slot, _read(self.folder / slot.path / "result.json", Result)) for slot in slots)
        return {slot: result for slot, result in found if result}

    def save(self, slot: Slot, result: Result, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():
            write_atomically(self.folder / slot.path / name, data)
        _write(self.folder / slot.path / "result.json", result)

    def _joined(self, old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
        for name in (name for name in old if new.get(name, old[name]) != old[name]):
            problem = _(
                "{folder} was measured with another {name} ({old}, now {new}), so the results"
                " would not compare. Give --out a new folder."
            )
            values = {"name": name, "old": old[name], "new": new[name]}
            raise DeepCodeError(problem.format(folder=self.folder, **values))
        return old | new


def _only(values: dict[str, str], names: set[str]) -> dict[str, str]:
    return {name: value for name, value in values.items() if name in names}


def _write(path: Path, value: Result | Manifest) -> None:
    record = {"version": VERSION, **asdict(value)}
    text = json.dumps(record, indent=1, ensure_ascii=False) + "\n"
    write_atomically(path, text.encode(errors="backslashreplace"))


def _read(path: Path, kind: type) -> Any:
    try:
        record = json.loads(path.read_bytes())
        if record.pop("version") != VERSION:
            raise DeepCodeError(_("{file} was written by a newer DeepCode.").format(file=path))
        return from_plain(record, kind)
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError, AttributeError, ExceptionGroup):
        raise DeepCodeError(
            _("{file} is damaged. Delete it, or use a new folder.").format(file=path)
        ) from None
