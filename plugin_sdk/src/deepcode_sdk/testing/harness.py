"""One user's machine in a test: DeepCode booted through the real loader, in-process or not."""

import asyncio
import json
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self, TypeVar

import pytest

from deepcode_kernel.app import App
from deepcode_kernel.context import Context
from deepcode_kernel.declarations import Tool
from deepcode_kernel.hookspecs import hookimpl
from deepcode_kernel.protocol import Answer, Asked, CallFinished, Event, Notice, TurnEnded
from deepcode_kernel.session import Session
from deepcode_kernel.values import ToolResult
from deepcode_sdk.testing.script import Exchange, Say
from deepcode_sdk.testing.standin import KEY, StandIn

E = TypeVar("E")
DONE = "All done."
TIMEOUT_SECONDS = 120
_KEPT_VARIABLES = ("PATH", "TMPDIR", "PYTHONPATH", "PYTEST_", "COVERAGE_", "HYPOTHESIS_")


@dataclass
class _Traffic:
    exchanges: list[Exchange]

    @property
    def told(self) -> list[str]:
        """What the model was told after each of its replies."""
        return [exchange.news for exchange in self.exchanges[1:]]


@dataclass
class Run(_Traffic):
    """One turn, run in this process."""

    ended: TurnEnded
    events: list[Event]

    def of(self, kind: type[E]) -> list[E]:
        """The events of one kind."""
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def results(self) -> list[ToolResult]:
        return [event.result for event in self.of(CallFinished)]

    @property
    def notices(self) -> list[str]:
        return [event.text for event in self.of(Notice)]


@dataclass
class Process(_Traffic):
    """One run of the real command."""

    code: int
    stdout: str
    stderr: str


class Harness:
    """The model says each scripted reply in turn, and then `DONE`; or set `api.script`.

    `plugins` holds plugin objects to load beside the installed ones, in this process only.
    With `answers` the session is interactive, and each question takes the next: a choice's id,
    a `(choices, text)` pair, or a function of the question that returns either.
    """

    def __init__(self, root: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        self.home, self.project = root.resolve() / "home", root.resolve() / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.replies: list[Say] = []
        self.answers: list[Any] | None = None
        self.plugins: dict[str, object] = {}
        self.events: list[Event] = []
        self.check_prefix = True
        self.api = StandIn(lambda _: self.replies.pop(0) if self.replies else Say(DONE))
        self._runner, self._stack = asyncio.Runner(), AsyncExitStack()
        self._ctx: Context | None = None
        for name in [name for name in os.environ if not name.startswith(_KEPT_VARIABLES)]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("LANG", "C.UTF-8")
        monkeypatch.setenv("DEEPCODE_OFFLINE", "1")
        monkeypatch.setenv("DEEPCODE_CREDENTIAL_STORE", "file")  # never the developer's keyring
        monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
        monkeypatch.setenv("DEEPSEEK_BASE_URL", self.api.url)

    def __enter__(self) -> Self:
        self.api.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            if self._ctx:
                self._runner.run(self._stack.aclose())
        finally:
            self._runner.close()
            self.api.__exit__()

    def path(self, name: str) -> Path:
        """A path in the project or, with `~/`, in the home folder."""
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def settings(self, **values: Any) -> None:
        """Write the user's settings file."""
        self.write("~/.deepcode/settings.json", json.dumps(values))

    def add(self, *items: Tool | Callable[..., Any], name: str = "") -> None:
        """Load one more plugin, made of these tools and of hooks that are named as their specs."""
        tools = [item for item in items if isinstance(item, Tool)]
        hooks = {item.__name__: hookimpl(item) for item in items if not isinstance(item, Tool)}
        if tools:
            hooks["deepcode_tools"] = hookimpl(lambda: tools)
        self.plugins[name or f"test{len(self.plugins)}"] = SimpleNamespace(**hooks)

    def session(self, *flags: str) -> Session:
        """A session as these flags would give it, for an async test to enter and drive."""
        app = App(self.plugins)
        settings = app.parse(["--workspace", str(self.project), *flags])
        session = app.session(settings, interactive=self.answers is not None)
        session.subscribe(lambda _, event: self._hear(session, event))
        return session

    def run(self, *replies: Say, prompt: str = "Do the task.", flags: Sequence[str] = ()) -> Run:
        """Run one turn of a new session, or of the one that the flags resume."""
        self.replies[:] = replies
        requests, events = len(self.api.log), len(self.events)

        async def turn() -> TurnEnded:
            async with asyncio.timeout(TIMEOUT_SECONDS), self.session(*flags) as session:
                return await session.run(prompt)

        ended = self._runner.run(turn())
        return Run(self.api.log[requests:], ended, self.events[events:])

    def call(self, tool: str, /, **arguments: Any) -> ToolResult:
        """Run a tool through the gate, with no model. All calls share one session, which is in
        `bypassPermissions` mode unless `open` has started another."""
        ctx = self._ctx or self.open("--permission-mode", "bypassPermissions")
        return self._runner.run(ctx.call(tool, arguments))

    def open(self, *flags: str) -> Context:
        """Start the session that `call` uses, closing the one before it."""

        async def reopen() -> Context:
            await self._stack.aclose()
            return (await self._stack.enter_async_context(self.session(*flags))).ctx

        self._ctx = self._runner.run(reopen())
        return self._ctx

    def start(self, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
        """Start the real command. `options` go to `subprocess.Popen`."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options = {"cwd": self.project, "start_new_session": True, **pipes, **options}
        return subprocess.Popen([sys.executable, "-m", "deepcode", *arguments], **options)

    def cli(
        self, *arguments: str, replies: Sequence[Say] = (), stdin: bytes | None = None
    ) -> Process:
        """Run the real command to its end."""
        self.replies[:] = replies
        seen, source = len(self.api.log), subprocess.DEVNULL if stdin is None else subprocess.PIPE
        with self.start(*arguments, stdin=source) as process:
            try:
                streams = process.communicate(stdin, TIMEOUT_SECONDS)
            finally:
                process.kill()
        stdout, stderr = (stream.decode(errors="replace") for stream in streams)
        return Process(self.api.log[seen:], process.returncode, stdout, stderr)

    def _hear(self, session: Session, event: Event) -> None:
        self.events.append(event)
        if isinstance(event, Asked) and self.answers:
            answer: Callable[..., Any] | Any = self.answers.pop(0)
            answer = answer(event.question) if callable(answer) else answer
            choices, text = ([answer], "") if isinstance(answer, str) else answer
            session.send(Answer(event.id, tuple(choices), text))
