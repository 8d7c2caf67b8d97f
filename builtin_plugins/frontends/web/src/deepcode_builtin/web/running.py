"""Runs the server until a signal, or until its window closes."""

import asyncio
import errno
import os
import re
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, redirect_stdout, suppress

import uvicorn

from deepcode_builtin.web import TOKEN_VARIABLE
from deepcode_builtin.web.guard import HOST, Access, Guard
from deepcode_builtin.web.hub import Hub
from deepcode_builtin.web.site import site
from deepcode_builtin.web.window import Window
from deepcode_sdk import App, DeepCodeError, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.trust import with_stored_trust

_ = translator(__file__)
MAX_MESSAGE_BYTES = 16 << 20
GRACE_SECONDS, HANDOVER_SECONDS = 3, 20


class _Uvicorn(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are ours: sessions must close before the server does


class Running:
    """`settings` are what `flags`, the words of the command line, give."""

    def __init__(self, app: App, settings: Settings, flags: Sequence[str], port: int = 0) -> None:
        self._app, self._settings, self._flags = app, settings, flags
        token = settings["serve.token"]
        if token and not re.fullmatch(r"[A-Za-z0-9._~-]{16,512}", token):
            text = _("{name} must be 16 to 512 letters, digits, - or _.")
            raise DeepCodeError(text.format(name=f"{TOKEN_VARIABLE} (serve.token)"))
        self._socket = _listen(port)
        self._access = Access(self._socket.getsockname()[1], token)
        self._stop = asyncio.Event()
        self._again = ["desktop"]

    def in_browser(self, opens: bool) -> int:
        self._again = ["serve", f"--port={self._access.port}", "--no-open"]
        output = sys.stdout

        async def run() -> None:
            async with self._serving(await self._first()):
                print(self._access.address(), file=output, flush=True)
                print(_("DeepCode is at this address. Ctrl+C stops it."), file=sys.stderr)
                if opens and _has_browser():
                    address = self._access.address_for_once()
                    threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
                await self._stop.wait()

        with self._socket, redirect_stdout(sys.stderr):
            asyncio.run(run())
        return 0

    def in_window(self, handover: bool) -> int:
        """With `handover`, a terminal waits for a line on stdout, and then gives up its session."""

        async def run() -> None:
            first = await self._first()
            async with Window(self._stop.set) as window, self._serving(first) as hub:
                await window.opened()
                if handover:
                    _detach()
                    await _released(hub)
                hub.choose_folder = window.choose_folder
                window.show(self._access.address_for_once())
                while not self._stop.is_set():
                    window.ask_before_closing(hub.working)
                    await asyncio.sleep(0.2)

        with self._socket:
            asyncio.run(run())
        return 0

    async def _first(self) -> str | None:
        """The session that `--resume` or `--continue` names."""
        options = self._settings.options
        if not (options.get("resume") or "continue" in options):
            return None
        async with self._app.context(self._settings) as ctx:
            sessions = ctx.get(Sessions)
            found = sessions.find(options.get("resume", ""))
            return (sessions.fork(found) if "fork_session" in options else found).id

    @asynccontextmanager
    async def _serving(self, first: str | None) -> AsyncIterator[Hub]:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, self._stop.set)
        unset = dict.fromkeys(("continue", "resume", "session_id", "fork_session"))
        settings = self._settings.overlay({}, **unset)
        async with self._app.context(with_stored_trust(self._app, settings)) as ctx:
            hub = Hub(ctx, settings, self._restart)
            hub.first = first
            server = _Uvicorn(_configuration(Guard(site(hub), self._access)))
            serving = asyncio.create_task(server.serve([self._socket]))
            serving.add_done_callback(lambda _task: self._stop.set())
            sweeping = asyncio.create_task(hub.sweep())
            try:
                yield hub
            finally:
                sweeping.cancel()
                await hub.close()
                server.should_exit = True
                await serving

    def _restart(self, session_id: str) -> list[str]:
        if self._again[0] == "serve":  # so that open pages find their way back
            os.environ[TOKEN_VARIABLE] = self._access.token
        self._stop.set()
        # Of two values for a flag the last one counts, and an empty one names no session.
        flags = [flag for flag in self._flags if flag not in ("-c", "--continue", "--fork-session")]
        return [*self._again, *flags, f"--resume={session_id}"]


def _listen(port: int) -> socket.socket:
    try:
        listening = socket.create_server((HOST, port))
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            text = _("Port {port} is in use. Give another with --port, or none for a free one.")
        else:
            text = _("Port {port} cannot be used: {why}.")
        raise DeepCodeError(text.format(port=port, why=os.strerror(error.errno or 0))) from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


def _configuration(guard: Guard) -> uvicorn.Config:
    """No log of requests, as the first one has the token in its address."""
    return uvicorn.Config(
        guard,
        http="h11",
        ws="websockets-sansio",
        ws_max_size=MAX_MESSAGE_BYTES,
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )


def _has_browser() -> bool:
    """Without a display, Python would start a text browser in this terminal."""
    signs = "BROWSER", "DISPLAY", "WAYLAND_DISPLAY"
    return sys.platform == "darwin" or any(os.environ.get(name) for name in signs)


def _detach() -> None:
    """Tell the terminal that the window is open, and let go of its pipes."""
    with suppress(OSError):
        os.write(1, b"open\n")
    with open(os.devnull, "wb") as nowhere:
        for descriptor in 1, 2:
            os.dup2(nowhere.fileno(), descriptor)


async def _released(hub: Hub) -> None:
    with suppress(TimeoutError, DeepCodeError):  # the page will offer a copy
        async with asyncio.timeout(HANDOVER_SECONDS):
            while hub.first and hub.library.in_use(await hub.saved(hub.first)):
                await asyncio.sleep(0.1)
