"""Reads and writes WAV files."""

import io
import wave
from typing import NamedTuple

from deepcode_sdk import DeepCodeError
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_SECONDS = 600
_RATES = range(4_000, 384_001)


class Sound(NamedTuple):
    """`frames` are signed 16-bit samples, with the channels interleaved."""

    frames: bytes
    rate: int
    channels: int


def read(data: bytes) -> Sound:
    """The lengths in the header may be too large, as a recorder that writes to a pipe has them."""
    try:
        with wave.open(io.BytesIO(data)) as file:
            rate, channels = file.getframerate(), file.getnchannels()
            if file.getsampwidth() != 2 or rate not in _RATES:
                raise wave.Error
            frames = file.readframes(len(data))
    except (wave.Error, EOFError, RuntimeError):
        raise DeepCodeError(_("The recording is not a 16-bit PCM WAV file.")) from None
    count = len(frames) // (2 * channels)
    if count > MAX_SECONDS * rate:
        raise DeepCodeError(_("The recording is over {n} minutes.").format(n=MAX_SECONDS // 60))
    return Sound(frames[: count * 2 * channels], rate, channels)


def write(sound: Sound) -> bytes:
    with wave.open(buffer := io.BytesIO(), "wb") as file:
        file.setparams((sound.channels, 2, sound.rate, 0, "NONE", ""))
        file.writeframes(sound.frames)
    return buffer.getvalue()
