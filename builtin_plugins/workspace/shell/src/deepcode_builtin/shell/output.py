"""Keeps a process's output within bounds, and turns it into text."""

import asyncio
import codecs
import os
import string
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from deepcode_sdk.storage import private_folder

_CODE_PAGES = {"zh_TW": "big5", "zh_HK": "big5hkscs", "zh": "gb18030", "ja": "cp932", "ko": "cp949"}
_CONTINUATION = bytes(range(0x80, 0xC0))
_CHUNK_BYTES = 1 << 20
_IN_A_KEY = f"{string.ascii_letters}{string.digits}_.~+/=-".encode()
_LONGEST_KEY = 4096
_HOLD_SECONDS = 0.1


async def chunks(
    stream: asyncio.StreamReader, mask: Callable[[str], str] | None
) -> AsyncIterator[bytes]:
    """A stream's bytes. With a `mask`, a last word waits a moment, as it may be half of a key."""
    held, ended = b"", False
    while not ended:
        try:
            async with asyncio.timeout(_HOLD_SECONDS if held else None):
                data = await stream.read(_CHUNK_BYTES)
        except TimeoutError:
            data, held = held, b""
        else:
            ended, data = not data, held + data
            if mask:
                data = mask(data.decode("latin-1")).encode("latin-1", "replace")
            cut = max(len(data.rstrip(_IN_A_KEY)), len(data) - _LONGEST_KEY)
            data, held = (data[:cut], data[cut:]) if mask and not ended else (data, b"")
        if data:
            yield data


def decode(data: bytes) -> str:
    """UTF-8, then the local code page, then replacement: line by line, as programs may differ."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        codec = _code_page()
        return "".join(_decode_line(line, codec) for line in data.splitlines(keepends=True))


def _decode_line(line: bytes, codec: str) -> str:
    for name in "utf-8", codec:
        with suppress(UnicodeDecodeError):
            return line.decode(name)
    return line.decode(errors="replace")


def _code_page() -> str:
    names = (os.environ.get(name) for name in ("LC_ALL", "LC_CTYPE", "LANG"))
    language, _, charset = next(filter(None, names), "").partition(".")
    with suppress(LookupError):
        if (codec := codecs.lookup(charset).name) != "utf-8":
            return codec
    # Both bytes of a GB2312 character are high, so Western text is seldom mistaken for it.
    return _CODE_PAGES.get(language) or _CODE_PAGES.get(language[:2], "gb2312")


def _whole(data: bytes) -> int:
    """The length of `data` without a last UTF-8 character that is still incomplete."""
    decoder = codecs.getincrementaldecoder("utf-8")("ignore")
    decoder.decode(data[-3:])
    return len(data) - len(decoder.getstate()[0])


class Output:
    """The first and last bytes of a stream, `limit` in all. The whole of it goes to `log`."""

    def __init__(self, limit: int, log: Path | None = None, log_limit: int = 0) -> None:
        self._limit, self._path, self._room = limit, log, log_limit
        self._kept = bytearray()
        self._log: BinaryIO | None = None
        self.omitted = 0

    def add(self, data: bytes) -> None:
        if len(self._kept) + len(data) > self._limit:
            self.open_log()
        self._write(data)
        self._kept += data
        if (excess := len(self._kept) - self._limit) > 0:
            del self._kept[self._limit // 2 : self._limit // 2 + excess]
            self.omitted += excess

    def text(self) -> str:
        data = bytes(self._kept)
        if not self.omitted:
            return decode(data)
        head, tail = data[: self._limit // 2], data[self._limit // 2 :]
        # Cut between lines if that loses little, and otherwise between characters.
        head = head[: head.rfind(b"\n", -500) + 1 or _whole(head)]
        tail = tail[tail.find(b"\n", 0, 500) + 1 :].lstrip(_CONTINUATION)
        cut = self.omitted + len(data) - len(head) - len(tail)
        return f"{decode(head).rstrip()}\n[… {cut:,} bytes cut …]\n{decode(tail)}"

    def open_log(self) -> None:
        path, self._path = self._path, None
        if path:
            with suppress(OSError):  # a full disk costs the log, not the command
                private_folder(path.parent)
                self._log = path.open("wb", buffering=0)
            self._write(bytes(self._kept))

    def close(self) -> None:
        if self._log:
            self._log.close()
            self._log = None

    def _write(self, data: bytes) -> None:
        if self._log is None:
            return
        if len(data) > self._room:
            data = data[: self._room] + b"\n[The log is full: later output is not kept.]\n"
        self._room -= len(data)
        try:
            self._log.write(data)
        except OSError:
            self._room = -1
        if self._room < 0:
            self.close()


class Live:
    """Passes output on as text, never splitting a character. A flood is thinned to its end,
    unless it is to be passed on `whole`, and then at once."""

    MAX_PENDING_BYTES = 16_384

    def __init__(self, show: Callable[[str], None], whole: bool = False) -> None:
        self._show, self._whole, self._pending = show, whole, b""

    def add(self, data: bytes) -> None:
        self._pending += data
        if self._whole:
            self.flush()
        elif len(self._pending) > self.MAX_PENDING_BYTES:
            self._pending = self._pending[-self.MAX_PENDING_BYTES :].lstrip(_CONTINUATION)

    def flush(self, last: bool = False) -> None:
        if end := len(self._pending) if last else _whole(self._pending):
            ready, self._pending = self._pending[:end], self._pending[end:]
            self._show(decode(ready))
