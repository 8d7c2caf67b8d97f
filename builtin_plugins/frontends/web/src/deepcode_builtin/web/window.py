"""The native window, as the server sees it: a process of its own.

Web views demand the main thread, and abort the process when they cannot start or they crash.
"""

import asyncio
import json
import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from subprocess import PIPE
from typing import Any, Self

from deepcode_sdk import DeepCodeError, extras
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import gist

_ = translator(__file__)
OPEN_SECONDS, CLOSE_SECONDS = 120, 3
_LAST_LINES = 3


class Window:
    """Speaks lines of JSON with `pane`. `closed` is called when the process has ended."""

    def __init__(self, closed: Callable[[], None]) -> None:
        self._closed, self._asks = closed, False
        self._complaints: deque[str] = deque(maxlen=_LAST_LINES)
        self._one_dialog = asyncio.Lock()

    async def __aenter__(self) -> Self:
        screens = "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"
        if sys.platform != "darwin" and not any(os.environ.get(name) for name in screens):
            text = _("There is no display for a window. To use a browser instead: deepcode serve")
            raise DeepCodeError(text)
        command = sys.executable, "-P", "-m", f"{__package__}.pane"
        self._process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
        self._watching = asyncio.create_task(self._watch())
        return self

    async def __aexit__(self, kind: object, *_details: object) -> None:
        assert self._process.stdin
        crashed = self._process.returncode
        self._process.stdin.close()
        if not (await asyncio.wait([self._watching], timeout=CLOSE_SECONDS))[0]:
            with suppress(ProcessLookupError):
                self._process.kill()
            await asyncio.wait([self._watching], timeout=CLOSE_SECONDS)
        if crashed and kind is None:
            text = _("The window has crashed ({why}). Your sessions are saved.")
            raise DeepCodeError(text.format(why=self._why()))

    async def opened(self) -> None:
        """Wait for the window to show, or raise `DeepCodeError` with what to do."""
        answer = None
        with suppress(TimeoutError):
            async with asyncio.timeout(OPEN_SECONDS):
                answer = await self._read()
        if answer == "open":
            return
        await asyncio.wait([self._watching], timeout=CLOSE_SECONDS)
        if answer == "missing":
            text = _(
                "There is no web view to draw the window. Add one with: {command}"
                "  Or use a browser: deepcode serve"
            )
            raise DeepCodeError(text.format(command=extras.install_command("pywebview[pyside6]")))
        text = _("The window did not open ({why}). To use a browser instead: deepcode serve")
        raise DeepCodeError(text.format(why=self._why()))

    def show(self, address: str) -> None:
        self._write(["show", address])

    def ask_before_closing(self, asks: bool) -> None:
        if asks != self._asks:
            self._asks = asks
            self._write(["confirm", _("DeepCode is still at work. Stop it and quit?") * asks])

    async def choose_folder(self) -> str | None:
        async with self._one_dialog:
            self._write(["choose", ""])
            path: str | None = await self._read()
            return path

    def _write(self, message: list[str]) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")

    async def _read(self) -> Any:
        assert self._process.stdout
        return json.loads(await self._process.stdout.readline() or b"null")

    async def _watch(self) -> None:
        async def listen() -> None:
            assert self._process.stderr
            while data := await self._process.stderr.read(4096):
                lines = data.decode(errors="replace").splitlines()
                self._complaints.extend(gist(line, 200) for line in lines if line.strip())

        await asyncio.gather(listen(), self._process.wait())
        self._closed()

    def _why(self) -> str:
        return " ".join(self._complaints) or f"exit code {self._process.returncode}"
