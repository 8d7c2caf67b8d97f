"""The `ctx` and the settings that a plugin is given in a worker."""

from __future__ import annotations

import asyncio
import tempfile
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NoReturn

from deepcode_builtin.worker.border import refusal
from deepcode_builtin.worker.inside.link import Link
from deepcode_sdk import DeepCodeError, Epoch, Message, Question, Service
from deepcode_sdk.hosting import describe, freeze
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Notice

_ = translator(__file__)


class _Absent(DeepCodeError, AttributeError):
    """An `AttributeError` too, so that a plugin can ask with `hasattr`."""


def _absent(form: str, name: str, known: Iterable[str]) -> _Absent:
    """A slip of the pen is not to be mended with `--trusted`."""
    if near := get_close_matches(name, list(known), 1, 0.8):
        text = _("A worker has no {what}. Did you mean {near}?")
        return _Absent(text.format(what=form.format(name), near=near[0]))
    return _Absent(str(refusal(form.format(name))))


class _Narrow:
    """What the real thing has and this has not is refused by name."""

    _label = ""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise _absent(f"{self._label}.{{}}", name, (n for n in dir(self) if n[0] != "_"))


class View(_Narrow):
    """The settings. `reads` has the names that were asked for."""

    _label = "settings"

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values, self.reads = freeze(values), set[str]()

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            raise _absent("settings[{!r}]", key, self._values)
        self.reads.add(key)
        return self._values[key]

    @property
    def project(self) -> Path:
        return Path(self["$project"])

    @property
    def trusted(self) -> Any:
        return self["$trusted"]

    @property
    def options(self) -> Any:
        return self["$options"]


class Log(_Narrow):
    _label = "ctx.log"

    def __init__(self, link: Link, session: int) -> None:
        self._link, self._session = link, session

    @property
    def messages(self) -> Any:
        return self._link.ask_now(self._session, "messages")

    def recall(self, key: str, default: Any = None) -> Any:
        value = self._link.ask_now(self._session, "recall", key)["value"]
        return default if value is None else value

    def remember(self, key: str, value: Any) -> None:
        self._link.ask_now(self._session, "remember", key, {"value": value})


class WorkerContext(_Narrow):
    """Its services are the plugin's own, and no others."""

    _label = "ctx"

    def __init__(
        self,
        link: Link,
        session: int,
        parent: WorkerContext | None,
        settings: View,
        services: Sequence[Service],
    ) -> None:
        self.parent, self.settings, self.log = parent, settings, Log(link, session)
        self.lineage: tuple[WorkerContext, ...] = (self, *parent.lineage) if parent else (self,)
        self.project = settings.project
        self._link, self._session = link, session
        self._makers: dict[object, Any] = {service.protocol: service.make for service in services}
        self._made: dict[object, Any] = {}
        self._tasks: set[asyncio.Future[Any]] = set()

    @property
    def cwd(self) -> Path:
        return Path(self._link.ask_now(self._session, "cwd"))

    @cached_property
    def session_id(self) -> Any:
        return self._link.ask_now(self._session, "session_id")

    @cached_property
    def interactive(self) -> Any:
        return self._link.ask_now(self._session, "interactive")

    @cached_property
    def scratch(self) -> Path:
        return Path(tempfile.mkdtemp())

    def get(self, protocol: type) -> Any:
        if (service := self.find(protocol)) is None:
            raise refusal(f"ctx.get({protocol.__name__})")
        return service

    def find(self, protocol: type) -> Any:
        return self._once(protocol, self._makers[protocol]) if protocol in self._makers else None

    def configure(self, key: str, value: Any) -> None:
        self.settings = View(self._link.ask_now(self._session, "configure", key, {"value": value}))

    def emit(self, event: object) -> None:
        self._link.ask_now(self._session, "emit", event)

    def notify(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        self._link.tell(self._session, "emit", Notice(text, level))

    def progress(self, text: str) -> None:
        self._link.tell(self._session, "progress", text)

    async def ask(self, question: Question) -> Any:
        return await self._link.ask(self._session, "ask", question)

    async def call(
        self, tool: str, arguments: Mapping[str, Any], origin: str = "plugin", ask: bool = True
    ) -> Any:
        return await self._link.ask(self._session, "call", tool, arguments, ask)

    async def complete(
        self,
        purpose: str = "step",
        extra: Sequence[Message] = (),
        epoch: Epoch | None = None,
        max_tokens: int | None = None,
    ) -> Any:
        return await self._link.ask(self._session, "complete", purpose, extra, epoch, max_tokens)

    def background(self, work: Awaitable[Any]) -> asyncio.Future[Any]:
        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Future[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.notify(f"Background work failed: {describe(error)}", "warning")

    def _once(self, key: object, make: Any) -> Any:
        if key not in self._made:
            self._made[key] = make(self)
        return self._made[key]

    async def _close(self) -> None:
        await asyncio.sleep(0)  # lets observers see the last event
        if running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running)
        for made in reversed(list(self._made.values())):
            if hasattr(made, "aclose"):
                await made.aclose()
