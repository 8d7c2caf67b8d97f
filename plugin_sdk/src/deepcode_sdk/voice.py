"""The service that turns speech into text. It may be absent: use `ctx.find(Transcriber)`."""

from collections.abc import Callable
from typing import Protocol

__all__ = ["Transcriber"]


class Transcriber(Protocol):
    """What fails raises `DeepCodeError`, with what to do about it."""

    def check(self) -> str:
        """Raise if nothing could be transcribed. Returns what the first use would download, as
        `openai/whisper-base (290 MB)`, or nothing if all is here."""

    async def prepare(self, progress: Callable[[float], None]) -> None:
        """Download the model if need be. `progress` gets the share that has arrived."""

    async def transcribe(self, wav: bytes, language: str = "") -> str:
        """The words in a 16-bit PCM WAV file; none for silence. `language` is a code, as `zh`."""
