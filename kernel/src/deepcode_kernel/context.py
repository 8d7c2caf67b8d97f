"""All that a plugin can reach in one session."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from deepcode_kernel import gate, requests
from deepcode_kernel.channel import Channel
from deepcode_kernel.contracts import ModelClient, Policy, Store
from deepcode_kernel.declarations import Provider, Tool
from deepcode_kernel.errors import DeepCodeError, describe
from deepcode_kernel.log import Log
from deepcode_kernel.protocol import Answer, CallOutput, Configure, Event, Notice, Question
from deepcode_kernel.registry import Registry
from deepcode_kernel.settings import Settings
from deepcode_kernel.values import Call, Epoch, Message, Prompt, Reply, ToolCall, ToolResult, new_id

if TYPE_CHECKING:
    from deepcode_kernel.app import App
    from deepcode_kernel.session import Session

T = TypeVar("T")
MAX_DEPTH = 8
CLOSE_GRACE_SECONDS = 5


class Context:
    """The `ctx` that hooks, tools and services are given."""

    def __init__(
        self, app: App, settings: Settings, channel: Channel, parent: Context | None = None
    ) -> None:
        self.app, self.parent = app, parent
        self.project, self.home = settings.project, settings.home
        self.lineage: tuple[Context, ...] = (self, *parent.lineage) if parent else (self,)
        self._channel = channel
        self._services: dict[object, Any] = {}
        self._tasks: set[asyncio.Future[Any]] = set()
        self._warned: set[str] = set()
        self._offers: dict[str, Sequence[Any]] = dict(parent._offers) if parent else {}
        self._log: Log | None = None
        self._tools: dict[str, Tool] | None = None
        self._use(settings)
        self.listen(self._observe)

    @property
    def session_id(self) -> str:
        return self.get(Store).session_id

    @property
    def scratch(self) -> Path:
        """A folder for this session's files, which the model may read. It may not exist yet."""
        return self.get(Store).folder

    @property
    def log(self) -> Log:
        if self._log is None:
            self._log = Log(self.get(Store), self.emit)
        return self._log

    @property
    def interactive(self) -> bool:
        """Whether somebody is there to answer questions."""
        return self.lineage[-1]._channel.interactive

    @property
    def call_id(self) -> str:
        """The tool call that the running code works for: in a new child, the one that made it."""
        return gate.current_call.get()

    @property
    def cwd(self) -> Path:
        """The session's working directory. The process's own never changes."""
        return Path(self.log.recall("cwd") or (self.parent.cwd if self.parent else self.project))

    @cwd.setter
    def cwd(self, path: Path) -> None:
        if path != self.cwd:
            self.log.remember("cwd", str(path))

    @property
    def tools(self) -> Mapping[str, Tool]:
        """The tools of this session, deferred ones included."""
        if self._tools is None:
            policy, declared = self.find(Policy), self.registry.all(Tool)
            names = [n for n in declared if self.parent is None or n in self.parent.tools]
            self._tools = {n: declared[n] for n in names if policy is None or policy.offers(n)}
        return self._tools

    def get(self, protocol: Callable[..., T]) -> T:
        """The service that implements `protocol`: `ctx.get(Shell)`."""
        if (service := self.find(protocol)) is None:
            name = protocol.__name__
            raise DeepCodeError(f"No enabled plugin provides {name}. See: deepcode plugin list")
        return service

    def find(self, protocol: Callable[..., T]) -> T | None:
        """Like `get`, for a service that may be absent."""
        if (provided := self.registry.services.get(cast(type, protocol))) is None:
            return None
        if protocol not in self._services:
            self._services[protocol] = provided[1].make(self)
        return cast(T, self._services[protocol])

    def client(self, provider: str) -> ModelClient:
        """A provider's client. Children share their root's, and so its connections."""
        root = self.lineage[-1]
        if provider not in root._services:
            if (declared := self.registry.find(Provider, provider)) is None:
                raise DeepCodeError(f"No enabled plugin has the provider {provider!r}.")
            root._services[provider] = declared.client(root)
        return cast(ModelClient, root._services[provider])

    def configure(self, key: str, value: Any) -> None:
        """Change a setting for this session."""
        self._use(self.settings.overlay({key: value}))
        if key in self.settings.declared and self.settings.declared[key].sticky:
            self.log.remember("settings", {**self.log.recall("settings", {}), key: value})
        self.emit(Configure(key, value))

    def reload(self, trusted: bool | None = None, keep_project: bool = False) -> None:
        """Use `settings.reread(…)` from now on."""
        self._use(self.settings.reread(trusted, keep_project))

    def offer(self, plugin: str, items: Sequence[Any]) -> None:
        """Declarations that a plugin learns of as the session runs, such as a server's tools. They
        replace its earlier ones, reach the children made from now on, and never cause a rebase."""
        self._offers[plugin] = items
        self._use(self.settings)

    def emit(self, event: Event) -> None:
        self._channel.emit(event)

    def listen(self, listener: Callable[[Event], None]) -> Callable[[], None]:
        """Call `listener` with each event from now on. Returns how to stop."""
        return self._channel.subscribe(lambda _, event: listener(event), sys.maxsize)

    def notify(self, text: str, level: Literal["info", "warning", "error"] = "info") -> None:
        """Tell the user something. A warning is given once a session."""
        warned = self.lineage[-1]._warned
        if level == "warning":
            if text in warned:
                return
            warned.add(text)
        self.emit(Notice(text, level))

    def progress(self, text: str) -> None:
        """Show live output of the running tool call."""
        self.emit(CallOutput(self.call_id, text))

    async def ask(self, question: Question) -> Answer | None:
        """Ask the user. `None` means that nobody is there, or that they dismissed the question."""
        return await self.lineage[-1]._channel.ask(question)

    def wake(self) -> None:
        """Have the agent take a step, even if it is idle or about to stop. Give it the news through
        `deepcode_before_step`: with none, no request is made."""
        self._channel.wake()

    def take_steering(self) -> list[Prompt]:
        """What the user has said since the turn began."""
        return self._channel.take_steering()

    async def hook(self, name: str, **arguments: Any) -> Any:
        """Call a run-time hook, and combine the answers by its rule."""
        return await self.registry.hooks.call(name, ctx=self, **arguments)

    async def call(
        self, tool: str, arguments: Mapping[str, Any], origin: str = "plugin", ask: bool = True
    ) -> ToolResult:
        """Run a tool through the gate."""
        return await gate.run_one(self, Call(f"call_{new_id()}", tool, arguments, origin, ask=ask))

    async def run_calls(self, calls: Sequence[ToolCall]) -> list[ToolResult]:
        """Run the calls of the model's last message through the gate, and log their results."""
        return await gate.run_batch(self, calls)

    async def complete(
        self,
        purpose: str = "step",
        extra: Sequence[Message] = (),
        epoch: Epoch | None = None,
        max_tokens: int | None = None,
    ) -> Reply:
        """Ask the model. The history does not change.

        A side question names its `purpose` and goes in `extra`, after the history, where the
        cache is warm. With an `epoch` of its own it is sent without the history.
        """
        if purpose == "step" and (extra or epoch):
            raise ValueError("a step is built from the log alone; give a side request a purpose")
        return await requests.complete(self, purpose, extra, epoch, max_tokens)

    def spawn(self, settings: Mapping[str, Any] = {}) -> Session:
        """A child session, with its own log. Its calls must also pass this session's gate."""
        if len(self.lineage) > MAX_DEPTH:
            raise DeepCodeError(f"Sessions cannot be nested more than {MAX_DEPTH} deep.")
        return self.app.session(self.settings.overlay(settings), parent=self)

    def background(self, work: Awaitable[T]) -> asyncio.Future[T]:
        """Start work that lasts no longer than the session."""
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Future[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.notify(f"Background work failed: {describe(error)}", "warning")

    def _use(self, settings: Settings) -> None:
        self.settings = settings
        offered = [(plugin, item) for plugin, items in self._offers.items() for item in items]
        warn = partial(self.notify, level="warning")
        self.registry = Registry(self.app, settings, warn, offered)
        self._tools = None

    def _observe(self, event: Event) -> None:
        for work in self.registry.hooks.observe(ctx=self, event=event):
            self.background(work)

    def _restore_settings(self) -> None:
        """Sticky values come back with the session, unless this run gives its own."""
        kept, settings = dict(self.log.recall("settings", {})), self.settings
        for key in (key for key, setting in settings.declared.items() if setting.sticky):
            scopes = {layer.scope for _, layer in settings.sources(key)}
            if scopes & {"flag", "session"}:
                kept[key] = settings[key]
            elif scopes & {"file", "variable"}:
                kept.pop(key, None)
        if kept or self.log.recall("settings"):
            self.log.remember("settings", kept)
            self._use(settings.overlay(kept))

    async def _close(self) -> None:
        await asyncio.sleep(0)  # lets observers see the last event
        if running := [task for task in self._tasks if task.cancel()]:
            await asyncio.wait(running, timeout=CLOSE_GRACE_SECONDS)
        for service in reversed(list(self._services.values())):
            try:
                if hasattr(service, "aclose"):
                    await service.aclose()
            except Exception as error:
                self.notify(f"{type(service).__name__} did not close: {describe(error)}", "warning")
