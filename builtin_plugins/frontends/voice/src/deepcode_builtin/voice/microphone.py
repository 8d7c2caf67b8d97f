"""Records from the system's default input."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from deepcode_builtin.voice.audio import MAX_SECONDS, Sound
from deepcode_sdk import DeepCodeError, extras
from deepcode_sdk.i18n import translator

_ = translator(__file__)


class Microphone:
    """Making one raises `DeepCodeError` if there is none."""

    def __init__(self) -> None:
        extras.require("voice", "sounddevice")
        try:
            import sounddevice  # type: ignore[import-untyped]
        except OSError:
            text = _("Recording needs PortAudio. On Debian: sudo apt install libportaudio2")
            raise DeepCodeError(text) from None
        self._library, self._frames = sounddevice, bytearray()
        try:
            self._rate = int(sounddevice.query_devices(kind="input")["default_samplerate"])
        except (sounddevice.PortAudioError, ValueError):
            text = _("There is no microphone. Connect one, or choose one in the system's settings.")
            raise DeepCodeError(text) from None

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Keeps the first `MAX_SECONDS`."""

        def keep(piece: Any, *_details: object) -> None:
            self._frames += bytes(piece)[: 2 * self._rate * MAX_SECONDS - len(self._frames)]

        try:
            with self._library.RawInputStream(self._rate, channels=1, dtype="int16", callback=keep):
                yield
        except self._library.PortAudioError as error:
            text = _("The microphone cannot be used: {why}").format(why=error)
            raise DeepCodeError(text) from None

    def sound(self) -> Sound:
        return Sound(bytes(self._frames), self._rate, 1)
