"""Prints an answer or JSON on stdout, and remarks on stderr."""

import json
import os
import sys

from deepcode_sdk.text import gist, printable

# JSON allows these bare, but a reader that splits on them would see a broken line.
_LINE_BREAKS = {0x85: "\\u0085", 0x2028: "\\u2028", 0x2029: "\\u2029"}


def answer(text: str) -> None:
    print((printable(text) if sys.stdout.isatty() else text).rstrip("\n"), flush=True)


def json_line(data: object) -> None:
    """Always UTF-8, whatever the locale."""
    line = json.dumps(data, ensure_ascii=False, separators=(",", ":")).translate(_LINE_BREAKS)
    sys.stdout.buffer.write(line.encode("utf-8", "replace") + b"\n")
    sys.stdout.buffer.flush()


def warn(text: str) -> None:
    print(f"deepcode: {printable(text)}", file=sys.stderr, flush=True)


def trace(text: str) -> None:
    print(printable(gist(text, 300)), file=sys.stderr, flush=True)


def discard() -> None:
    """Send the rest of stdout nowhere, once its reader has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
