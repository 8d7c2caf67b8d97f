"""Lets the file tools see the editor's unsaved text, and keeps them from overwriting it."""

import asyncio
import os
from collections import deque
from contextlib import suppress
from pathlib import Path

from deepcode_builtin.acp.client import Client
from deepcode_sdk import Call, Context, ToolError
from deepcode_sdk.files import Document, Files

MAX_WAIT_SECONDS = 10
MAX_FILE_BYTES = 10_000_000
REMEMBERED_VERSIONS = 1_000


class Buffers:
    """Only DeepCode writes a change, so that encodings and line endings stay. Before it does, the
    editor saves what the user has typed."""

    def __init__(self, client: Client, session_id: str) -> None:
        self._client, self._id = client, session_id
        self._saved: deque[tuple[Path, int]] = deque(maxlen=REMEMBERED_VERSIONS)

    async def before(self, ctx: Context, call: Call) -> None:
        can, files = self._client.can.fs, ctx.find(Files)
        if not (can and can.read_text_file and files):
            return
        for effect in call.effects:
            path = Path(effect.target)
            if effect.kind not in ("read", "write") or not os.path.isfile(path):
                continue
            text = await self._unsaved(files, path)
            if text is None or effect.kind == "read":
                continue
            if can.write_text_file:
                await self._ask("fs/write_text_file", path, content=text)
            if await self._unsaved(files, path) is not None:
                raise ToolError(
                    f"{path} has unsaved changes in the user's editor. Ask them to save it."
                )

    async def _unsaved(self, files: Files, path: Path) -> str | None:
        """The editor's text if it is not the file's. The tools read it from now on."""
        files.overlay(path, None)
        try:
            if os.path.getsize(path) > MAX_FILE_BYTES:
                return None
            saved = files.read(path)
        except (ToolError, OSError):  # not text, or the tool's to report
            return None
        self._saved.append(_version(path, saved.text))
        text = await self._ask("fs/read_text_file", path)
        # An editor takes a moment to reload a file, and until then gives an earlier version.
        if not isinstance(text, str) or _version(path, text) in self._saved:
            return None
        if _misread(saved, text):
            return None
        return text if files.overlay(path, text) else None

    async def _ask(self, method: str, path: Path, **more: str) -> object:
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_WAIT_SECONDS):
                given = await self._client.request(
                    method, sessionId=self._id, path=str(path), **more
                )
                return (given or {}).get("content")
        return None


def _version(path: Path, text: str) -> tuple[Path, int]:
    """Some editors add or drop the last line's end."""
    return path, hash(text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n"))


def _misread(saved: Document, text: str) -> bool:
    """Whether the editor has guessed another encoding, so that its save would damage the file."""
    if "\ufffd" in text and "\ufffd" not in saved.text:
        return True
    guesses = () if saved.encoding == "utf-8" else ("utf-8", "latin-1")
    read = ((saved.data or b"").decode(guess, "replace") for guess in guesses)
    return _version(saved.path, text) in [_version(saved.path, guess) for guess in read]
