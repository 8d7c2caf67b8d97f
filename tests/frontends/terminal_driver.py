"""Runs the real command in a pseudo-terminal, and shows a test what a person would see."""

import fcntl
import os
import select
import signal
import struct
import termios
import time

import pyte
import pytest

UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}" for letter in "ABCD")
ENTER, ESC, TAB, SHIFT_TAB, BACKSPACE = "\r", "\x1b", "\t", "\x1b[Z", "\x7f"
BACKGROUNDS = {"dark": "1616/1818/1f1f", "light": "ffff/ffff/ffff"}
PATIENCE_SECONDS = 60
READY = "deepseek-flash"  # the status line names the model once the session is open
IDLE = "❯ Ask anything"


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


class Screen(pyte.Screen):
    """Keeps the rows that scroll off the top."""

    def __init__(self, columns, lines):
        super().__init__(columns, lines)
        self.scrollback = []

    def index(self):
        if self.cursor.y == self.lines - 1:
            self.scrollback.append(self.row(0))
        super().index()

    def row(self, y):
        return "".join(self.buffer[y][x].data for x in range(self.columns)).rstrip()


class User:
    """Sits at a terminal. `background` is what it answers when it is asked for its colour."""

    def __init__(self, start, columns=80, lines=30, background=None):
        self.master, self.slave = os.openpty()
        self.screen, self.raw, self.background = Screen(columns, lines), b"", background
        self.stream = pyte.ByteStream(self.screen)
        self.set_size(columns, lines)
        self.modes = termios.tcgetattr(self.slave)
        os.set_blocking(self.master, False)
        self.process = start(
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    @property
    def rows(self):
        return [self.screen.row(y) for y in range(self.screen.lines)]

    @property
    def text(self):
        """The scrollback and the screen."""
        return "\n".join(self.screen.scrollback + self.rows).rstrip()

    @property
    def caret(self):
        """The row that the real cursor is on, and its column."""
        return self.screen.row(self.screen.cursor.y), self.screen.cursor.x

    def cell(self, text):
        """The first cell of the lowest place where this ASCII text shows."""
        y = max(y for y, row in enumerate(self.rows) if text in row)
        return self.screen.buffer[y][self.rows[y].index(text)]

    def press(self, *keys):
        """Each is read before the next is sent, as a person's are: several at once are a paste."""
        for key in keys:
            data = key.encode()
            while data:
                if select.select([], [self.master], [], 0)[1]:
                    data = data[os.write(self.master, data[:1024]) :]
                else:
                    self.read(0.01)
            self.read(0.1 if key == ESC else 0.005)
            self.until(self._all_read)

    def say(self, text):
        self.press(text, ENTER)

    def paste(self, text):
        self.press(f"\x1b[200~{text}\x1b[201~")

    def see(self, text):
        self.until(lambda: text in self.text, text)

    def lose(self, text):
        self.until(lambda: text not in self.text, f"the end of {text}")

    def drafted(self, text):
        """Wait until this is all that the caret's row of the draft holds."""
        self.until(lambda: self.caret[0][2:] == text, f"the draft {text}")

    def asked(self, text):
        """Wait for a question, and take as long as it takes to read one."""
        self.see(text)
        self.until(lambda: "Esc cancels" in self.text or "Esc 取消" in self.text)
        self.linger(0.3)

    def answered(self, text="All done."):
        self.see(text)
        self.until(lambda: "Esc stops" not in self.text and "Esc 停止" not in self.text)

    def linger(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def until(self, test, what="a condition"):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not test():
            if time.monotonic() > deadline:
                pytest.fail(f"Waited in vain for {what}. The screen:\n{self.text}", pytrace=False)
            self.read(0.02)

    def read(self, seconds):
        """Take in what has come, up to the end of a frame."""
        while select.select([self.master], [], [], seconds)[0]:
            data = os.read(self.master, 1 << 16)
            self.raw += data
            self.stream.feed(data)
            if b"\x1b]11;?" in data and self.background:
                os.write(self.master, f"\x1b]11;rgb:{BACKGROUNDS[self.background]}\x1b\\".encode())
            if self.raw.rfind(b"\x1b[?2026l") >= self.raw.rfind(b"\x1b[?2026h"):
                break
            seconds = 5

    def set_size(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", lines, columns, 0, 0))

    def exit_code(self):
        self.until(lambda: self.process.poll() is not None, "the exit")
        while select.select([self.master], [], [], 0)[0]:
            self.read(0)
        return self.process.returncode

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)

    def _all_read(self):
        waiting = fcntl.ioctl(self.slave, termios.FIONREAD, bytes(4))
        return waiting == bytes(4) or self.process.poll() is not None


@pytest.fixture
def sit(deepcode, monkeypatch):
    """Starts `deepcode` with these arguments and scripted replies, and gives its `User`."""
    users = []
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("XTERM_VERSION", "pyte")  # like xterm, it does not reflow its lines

    def start(*arguments, replies=(), ready=READY, **terminal):
        deepcode.replies[:] = replies
        users.append(User(lambda **options: deepcode.start(*arguments, **options), **terminal))
        users[-1].see(ready)
        return users[-1]

    yield start
    for user in users:
        user.close()
