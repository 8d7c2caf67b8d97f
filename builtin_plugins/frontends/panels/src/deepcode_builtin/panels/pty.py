"""One shell on a pseudo-terminal, with the end of its output kept for whoever attaches."""

import asyncio
import fcntl
import os
import signal
import struct
import sys
import termios
from contextlib import suppress

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Process, Shell

_ = translator(__file__)
KEPT_BYTES = 1_000_000
WINDOW_BYTES = 256_000
MAX_INPUT_BYTES = 16_000_000
HANG_UP_SECONDS = 1
_IUTF8 = 0x4000  # on Linux and macOS alike: Backspace takes back a character, not a byte
# `Shell` gives a child a session of its own, and this gives that session the terminal. The
# shell's programs would inherit each signal that Python, or whatever started us, ignores.
_LOGIN = """
import os, signal, sys
os.login_tty(int(sys.argv[1]))
for name in "SIGHUP", "SIGINT", "SIGQUIT", "SIGPIPE", "SIGXFSZ":
    signal.signal(getattr(signal, name), signal.SIG_DFL)
os.execv(sys.argv[2], sys.argv[2:])
"""


class Pty:
    """Places in the output count bytes from its very start.

    While somebody is `watching`, the shell may run only `WINDOW_BYTES` ahead of what they have
    drawn, so that Ctrl+C stops a flood at once.
    """

    def __init__(self, master: int, process: Process, shell: str) -> None:
        self.shell, self.process = shell, process
        self.written = 0
        self.news = asyncio.Event()
        self._master, self._loop = master, asyncio.get_running_loop()
        self._output, self._input = bytearray(), bytearray()
        self._drawn: int | None = None
        self._open = True
        os.set_blocking(master, False)
        self._pace()

    @classmethod
    async def start(cls, ctx: Context, columns: int, rows: int) -> "Pty":
        shell = os.environ.get("SHELL", "")
        shell = shell if os.path.isfile(shell) and os.access(shell, os.X_OK) else "/bin/sh"
        try:
            master, slave = os.openpty()
        except OSError as error:
            problem = _("No terminal could be opened: {reason}.")
            raise DeepCodeError(problem.format(reason=error.strerror)) from None
        try:
            _resize(master, columns, rows)
            modes = termios.tcgetattr(slave)
            termios.tcsetattr(slave, termios.TCSANOW, [modes[0] | _IUTF8, *modes[1:]])
            # A Mac's terminals start login shells, and its users keep their PATH in the profile.
            login = ["-l"] * (sys.platform == "darwin")
            argv = [sys.executable, "-I", "-S", "-c", _LOGIN, str(slave), shell, *login]
            command = Command(argv, ctx.project, _environment(ctx), inherit=False, fds=(slave,))
            return cls(master, await ctx.get(Shell).start(command), shell)
        except BaseException:
            os.close(master)
            raise
        finally:
            os.close(slave)

    def since(self, place: int) -> bytes:
        """The output after a place, as far as it is kept."""
        return bytes(self._output[max(0, len(self._output) - (self.written - place)) :])

    def watching(self, drawn: int | None) -> None:
        self._drawn = drawn
        self._pace()

    def type(self, data: bytes) -> None:
        if self._open and len(self._input) + len(data) <= MAX_INPUT_BYTES:
            self._input += data
            self._loop.add_writer(self._master, self._write)

    def resize(self, columns: int, rows: int) -> None:
        if self._open:
            _resize(self._master, columns, rows)

    async def close(self) -> None:
        """Hang up. As in any terminal, only what the user has detached, as with nohup, lives on."""
        before, limit = -1, self.written + KEPT_BYTES  # a job may go on writing
        while self._open and before < self.written < limit:  # Linux gives 4 KB at a time
            before = self.written
            self._read()
        self._shut()
        for pid in await asyncio.to_thread(_members, self.process.pid):
            with suppress(OSError):  # not every shell passes the hang-up on to its jobs
                os.kill(pid, signal.SIGHUP)
                os.kill(pid, signal.SIGCONT)
        await self.process.stop(HANG_UP_SECONDS)

    def _shut(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._master)
            self._loop.remove_writer(self._master)
            os.close(self._master)

    def _pace(self) -> None:
        if not self._open:
            return
        if self._drawn is None or self.written - self._drawn < WINDOW_BYTES:
            self._loop.add_reader(self._master, self._read)
        else:
            self._loop.remove_reader(self._master)

    def _read(self) -> None:
        try:
            data = os.read(self._master, 1 << 16)
        except BlockingIOError:
            return
        except OSError:  # how Linux says that the other end is closed
            data = b""
        if not data:
            return self._shut()
        self._output += data
        del self._output[:-KEPT_BYTES]
        self.written += len(data)
        self.news.set()
        return self._pace()

    def _write(self) -> None:
        try:
            del self._input[: os.write(self._master, self._input[: 1 << 16])]
        except BlockingIOError:
            return
        except OSError:
            self._input.clear()
        if not self._input:
            self._loop.remove_writer(self._master)


def _resize(master: int, columns: int, rows: int) -> None:
    size = (min(max(count, 2), 2_000) for count in (rows, columns))
    fcntl.ioctl(master, termios.TIOCSWINSZ, struct.pack("4H", *size, 0, 0))


def _environment(ctx: Context) -> dict[str, str]:
    """The user's own, with their pager and editor, less DeepCode's credentials."""
    allowed = ctx.get(Shell).environment().keys() - {"COLUMNS", "LINES", "TMUX", "TMUX_PANE"}
    own = {name: value for name, value in os.environ.items() if name in allowed}
    return {**own, "TERM": "xterm-256color", "COLORTERM": "truecolor", "TERM_PROGRAM": "DeepCode"}


def _members(session: int) -> list[int]:
    """The processes of a terminal's session. Each job has a group of its own."""
    if os.path.isdir("/proc/self"):
        names = os.listdir("/proc")
    else:
        import subprocess

        listed = subprocess.run(["/bin/ps", "-Ao", "pid="], capture_output=True, check=False)
        names = listed.stdout.decode().split()
    found = []
    for pid in map(int, filter(str.isdigit, names)):
        with suppress(OSError):
            if os.getsid(pid) == session:
                found.append(pid)
    return found
