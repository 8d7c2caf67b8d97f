"""The messages that the user has sent in a project, for Up and for search."""

import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from deepcode_sdk import DeepCodeError
from deepcode_sdk.storage import locked, write_atomically

VERSION = 1
MAX_ENTRIES, MAX_CHARACTERS = 2_000, 20_000


class History:
    """One JSON object a line. It is a convenience, so a file that cannot be used costs nothing."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._back, self._typed = 0, ""

    @cached_property
    def entries(self) -> list[str]:
        """Newest first, each once."""
        texts = []
        with suppress(OSError, DeepCodeError), locked(self._path):
            lines = (data := self._path.read_bytes()).splitlines()
            for line in reversed(lines[-MAX_ENTRIES:]):
                with suppress(ValueError, TypeError, KeyError):
                    if (record := json.loads(line))["version"] == VERSION:
                        texts.append(str(record["text"]))
            if len(lines) > 2 * MAX_ENTRIES or not data.endswith(b"\n"):  # a torn last line
                write_atomically(self._path, b"\n".join([*lines[-MAX_ENTRIES:], b""]))
        return list(dict.fromkeys(texts))

    def add(self, text: str, keep: bool = True) -> None:
        """Only what is to `keep` is written to the file."""
        self._back = 0
        if not text.strip():
            return
        self.entries = [text, *(entry for entry in self.entries[:MAX_ENTRIES] if entry != text)]
        if keep and len(text) <= MAX_CHARACTERS:
            line = json.dumps({"version": VERSION, "text": text}, ensure_ascii=False) + "\n"
            with suppress(OSError, DeepCodeError), locked(self._path):
                flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
                with open(os.open(self._path, flags, 0o600), "wb") as file:
                    file.write(line.encode(errors="replace"))

    def step(self, back: int, shown: str) -> str | None:
        """The entry `back` from the one shown. Past the newest is what was being typed."""
        if not 0 <= self._back + back <= len(self.entries):
            return None
        self._typed = self._typed if self._back else shown
        self._back += back
        return self.entries[self._back - 1] if self._back else self._typed
