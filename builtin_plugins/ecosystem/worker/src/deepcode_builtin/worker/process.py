"""One worker's process in its sandbox, tended by a thread.

Declarations and a tool's `effects` are not async, so DeepCode's own loop must be able to stand
still while a worker starts and answers. The thread therefore has a loop and services of its own.
"""

import asyncio
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pluggy

import deepcode_sdk
from deepcode_builtin.worker import wire
from deepcode_sdk import App, Context, DeepCodeError, Settings, hosting
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed
from deepcode_sdk.sandbox import Profile, Sandbox
from deepcode_sdk.shell import Command, Shell
from deepcode_sdk.shell import Process as Child
from deepcode_sdk.storage import private_folder
from deepcode_sdk.text import printable

_ = translator(__file__)
MAX_BACKLOG_BYTES = 2 * wire.MAX_MESSAGE_BYTES
MAX_BACKLOG_MESSAGES = 256
LAST_WORDS_BYTES = 600
MAX_LOG_BYTES = 1_000_000
_START = (
    "import sys; sys.path += sys.argv[1:]; from deepcode_builtin.worker.inside import main; main()"
)


def granted(plugin: Installed, kind: str) -> list[str]:
    """The subjects of one kind of capability."""
    pairs = (capability.partition(":") for capability in plugin.capabilities)
    return [subject for name, _colon, subject in pairs if name == kind]


def folders(plugin: Installed, kind: str, project: Path) -> list[Path]:
    names = granted(plugin, kind)
    return [project if name == "project" else Path(name).expanduser().resolve() for name in names]


class Process:
    """`receive` is called in the thread with each message, and at last with why it has ended.

    A `bare` worker has neither the files nor the network that were granted: it only declares.
    What a `logged` one prints is kept for its author.
    """

    def __init__(
        self,
        app: App,
        settings: Settings,
        plugin: Installed,
        bare: bool,
        receive: Callable[[dict[str, Any] | str], None],
    ) -> None:
        # Turning the sandbox off for the model's commands does not let plugins out of it.
        without = [*settings["disabledPlugins"], "worker"]
        self._settings = settings.overlay({"sandbox.enabled": True, "disabledPlugins": without})
        self._app, self._plugin, self._bare, self._receive = app, plugin, bare, receive
        self._loop = asyncio.new_event_loop()
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._stopped: asyncio.Future[str] = self._loop.create_future()
        self._backlog: list[int] = []
        self._stderr = b""
        self.logged = bool(plugin.editable) or os.environ.get("DEEPCODE_DEBUG") == "1"
        self._thread = threading.Thread(target=self._run, name=f"worker {plugin.name}", daemon=True)
        self._thread.start()

    def send(self, text: str) -> None:
        self._soon(self._outbox.put_nowait, wire.frame(text))

    def handled(self) -> None:
        """Say that the oldest message is dealt with. Too many that are not hold the worker up."""
        del self._backlog[:1]

    def stop(self) -> None:
        self._soon(self._end, "")

    def join(self) -> None:
        self._thread.join()

    def _soon(self, function: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # it has ended
            self._loop.call_soon_threadsafe(function, *arguments)

    def _end(self, reason: str) -> None:
        if not self._stopped.done():
            self._stopped.set_result(reason)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.run(self._live())
            except Exception as error:
                self._receive(hosting.describe(error))

    async def _live(self) -> None:
        async with self._app.context(self._settings) as ctx:
            child = await ctx.get(Shell).start(await self._command(ctx))
            listening = ctx.background(self._listen(child))
            ctx.background(self._write(child))
            ctx.background(self._read(child, listening))
            self._receive(await self._stopped)
            await child.stop()

    async def _command(self, ctx: Context) -> Command:
        plugin, project = self._plugin, ctx.project
        files = (deepcode_sdk.__file__, hosting.hookspecs.__file__, pluggy.__file__)
        roots = (*(Path(file).parents[1] for file in files), Path(__file__).parents[2])
        argv = [sys.executable, "-I", "-c", _START, *map(str, dict.fromkeys(roots))]
        if plugin.trusted:
            return Command(argv, plugin.folder)
        sandbox = ctx.find(Sandbox)
        if sandbox is None or await sandbox.strength() != "strong":
            problem = _(
                "there is no strong sandbox here to run it in (see: deepcode doctor). To run it"
                " with all your rights, install it with --trusted"
            )
            raise DeepCodeError(problem)
        variables = ctx.get(Shell).environment()  # which has none of DeepCode's credentials
        env = {name: variables.get(name) for name in granted(plugin, "env")}
        read, write = ([] if self._bare else folders(plugin, k, project) for k in ("read", "write"))
        domains = () if self._bare else tuple(granted(plugin, "network"))
        trust = ctx.settings["caFile"], *map(variables.get, ("SSL_CERT_FILE", "SSL_CERT_DIR"))
        read += [Path(name).expanduser() for name in trust if name and domains]
        profile = Profile((*roots, *plugin.paths, *read), tuple(write), domains)
        cwd = project if project in (*read, *write) else None
        return await sandbox.confine(Command(argv, cwd, env), profile)

    async def _write(self, child: Child) -> None:
        while child.stdin.transport.get_write_buffer_size() < 8 * wire.MAX_MESSAGE_BYTES:
            data = await self._outbox.get()
            if not child.stdin.is_closing():
                child.stdin.write(data)
        self._end(_("its worker has stopped reading"))

    async def _listen(self, child: Child) -> None:
        while data := await child.stderr.read(1 << 16):
            self._stderr = (self._stderr + data)[-LAST_WORDS_BYTES:]
            if self.logged:
                self._log(data)

    def _log(self, data: bytes) -> None:
        with suppress(OSError, DeepCodeError):
            folder = private_folder(self._settings.home / "plugins" / "logs")
            with open(folder / f"{self._plugin.name}.log", "ab") as file:
                if file.tell() > MAX_LOG_BYTES:
                    file.truncate(0)
                file.write(printable(data.decode(errors="replace")).encode())

    async def _read(self, child: Child, listening: asyncio.Future[None]) -> None:
        try:
            while True:
                size = int.from_bytes(await child.stdout.readexactly(wire.HEADER_BYTES))
                if size > wire.MAX_MESSAGE_BYTES:
                    raise ValueError(f"a message of {size:,} bytes")
                message = wire.loads(await child.stdout.readexactly(size))
                self._backlog.append(size)
                self._receive(message)
                while (
                    self._backlog[MAX_BACKLOG_MESSAGES:]
                    or sum(self._backlog[:]) > MAX_BACKLOG_BYTES
                ):
                    await asyncio.sleep(0.002)
        except (ValueError, RecursionError) as error:
            self._end(_("its worker broke the protocol: {error}").format(error=error))
        except asyncio.IncompleteReadError:
            await child.stop(patience=1)
            await asyncio.wait([listening], timeout=1)
            words = printable(" ".join(self._stderr.decode(errors="replace").split()))
            ended = _("its worker exited with code {code}").format(code=child.code)
            self._end(f"{ended}: {words}" if words else ended)
