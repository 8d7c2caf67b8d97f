"""Takes the terminal over, runs one session after another in it, and hands it back."""

import asyncio
import io
import math
import os
import signal
import threading
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from typing import Any

from deepcode_builtin.terminal import commands
from deepcode_builtin.terminal.ink import ink
from deepcode_builtin.terminal.keyboard import ASK_BACKGROUND
from deepcode_builtin.terminal.screen import write
from deepcode_builtin.terminal.status import welcome
from deepcode_builtin.terminal.terminal import Terminal
from deepcode_sdk import App, Context, DeepCodeError, Settings, Store, i18n
from deepcode_sdk.protocol import Notice
from deepcode_sdk.text import clean

_ = i18n.translator(__file__)

PRELOAD_SECONDS = 0.3


def run(app: App, settings: Settings) -> int:
    i18n.follow(settings)
    if os.environ.get("TERM") == "dumb":
        raise DeepCodeError(_("This terminal cannot move its cursor. Use: deepcode -p PROMPT"))
    return asyncio.run(_main(app, settings.overlay({}, terminal=True)))


async def _main(app: App, settings: Settings) -> int:
    loop, terminal = asyncio.get_running_loop(), Terminal(app.session(settings, interactive=True))
    commands.TERMINAL.set(terminal)
    loop.set_exception_handler(lambda _loop, details: _report(terminal, details))
    for number in signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
        loop.add_signal_handler(number, terminal.quit, 128 + number)
    loop.add_signal_handler(signal.SIGINT, _interrupted, terminal)
    for row in welcome(settings.project):
        terminal.screen.print(row)
    terminal.shortcuts.load()
    if prompt := clean(settings.options["prompt"]).strip():
        terminal.submit(prompt, typed=False)
    loop.call_later(PRELOAD_SECONDS, _preload)
    stray: Any = _Stray(terminal)
    # Raw from here to the very end, or the terminal's reply to our question would be echoed.
    with terminal.app.input.raw_mode(), redirect_stdout(stray), redirect_stderr(stray):
        write(ASK_BACKGROUND)
        drawing = terminal.app.run_async(set_exception_handler=False, handle_sigint=False)
        screen = asyncio.create_task(drawing)
        screen.add_done_callback(lambda _task: terminal.quit(terminal.exit_code or 0))
        try:
            await asyncio.sleep(0)  # the first frame comes before the session's work
            await _sessions(app, settings, terminal)
        finally:
            terminal.show_held()
            terminal.feed.work(math.inf)
            if terminal.app.is_running and not terminal.app.is_done:
                terminal.app.exit()
            with suppress(EOFError, OSError):  # the terminal has gone
                await screen
            terminal.screen.release()
    if session_id := _resumable(terminal.ctx):
        command = f"deepcode --resume {session_id}"
        write("\n" + ink("grey", _("To go on: {command}").format(command=command)) + "\n")
    return terminal.exit_code or 0


async def _sessions(app: App, settings: Settings, terminal: Terminal) -> None:
    switch = await terminal.serve(terminal.session)
    while switch:
        left = terminal.ctx
        try:
            chosen = settings.reread().overlay(switch.values, **switch.options)
            switch = await terminal.serve(app.session(chosen, interactive=True))
        except DeepCodeError as error:  # as when another terminal has that session
            terminal.hold(Notice(str(error), "error"))
            back = {"continue": None, "session_id": None, "resume": _resumable(left)}
            chosen = left.settings.overlay({}, **back)
            switch = await terminal.serve(app.session(chosen, interactive=True))


def _resumable(ctx: Context) -> str | None:
    return ctx.session_id if ctx.get(Store).saved and ctx.log.messages else None


def _interrupted(terminal: Terminal) -> None:
    """Ctrl+C is a key while we have the screen, and otherwise is meant for the editor."""
    if terminal.screen.in_use:
        terminal.quit(130)


def _preload() -> None:
    """What the first request and its reply need is imported while the user types."""
    names = "deepcode_sdk.chat_link", "deepcode_builtin.terminal.displays"
    threading.Thread(target=lambda: [*map(import_module, names)], daemon=True).start()


def _report(terminal: Terminal, details: dict[str, Any]) -> None:
    if error := details.get("exception"):
        terminal.ctx.notify(_("Something went wrong: {error!r}").format(error=error), "warning")


class _Stray(io.TextIOBase):
    """Takes what plugins and libraries print, which would otherwise land in the live area."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal, self._loop, self._text = terminal, asyncio.get_running_loop(), ""

    def fileno(self) -> int:
        return 2

    def write(self, text: str) -> int:
        lines, _newline, self._text = (self._text + text).rpartition("\n")
        if lines.strip() and not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._terminal.ctx.notify, lines)
        return len(text)
