"""Prints an answer or JSON on stdout, and remarks on stderr."""

import json
import os
import select
import sys
from contextlib import redirect_stdout
from typing import Self

from deepcode_sdk.text import gist, printable

# JSON allows these bare, but a reader that splits on them would see a broken line.
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


class Stdout:
    """While it is open, what plugins and their processes print goes to stderr instead."""

    def __enter__(self) -> Self:
        self._encoding, self._descriptor = sys.stdout.encoding, os.dup(1)
        os.dup2(2, 1)
        sys.stdout.flush()  # what was printed as the plugins loaded
        self._redirect = redirect_stdout(sys.stderr)
        self._redirect.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._redirect.__exit__(None, None, None)
        sys.stdout.flush()
        os.dup2(self._descriptor, 1)
        os.close(self._descriptor)

    @property
    def abandoned(self) -> bool:
        """Whether its reader has gone."""
        poll = select.poll()
        poll.register(self._descriptor, select.POLLOUT)
        return any(state & (select.POLLERR | select.POLLHUP) for _, state in poll.poll(0))

    def answer(self, text: str) -> None:
        text = printable(text) if os.isatty(self._descriptor) else text
        self._write(text.rstrip("\n"), self._encoding)

    def json_line(self, data: object) -> None:
        """Always UTF-8, whatever the locale."""
        line = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
        self._write(line.translate(_LINE_BREAKS), "utf-8")

    def _write(self, line: str, encoding: str) -> None:
        rest = memoryview(f"{line}\n".encode(encoding, "replace"))
        while rest:
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:  # Node leaves its pipes non-blocking
                select.select([], [self._descriptor], [])


def warn(text: str) -> None:
    print(f"deepcode: {printable(text)}", file=sys.stderr, flush=True)


def trace(text: str) -> None:
    print(printable(gist(text, 300)), file=sys.stderr, flush=True)
