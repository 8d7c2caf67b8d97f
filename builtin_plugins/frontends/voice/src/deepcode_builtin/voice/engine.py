"""Prints the words in the samples on stdin. Its arguments: model, language, rate and channels."""

import os
import re
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

RATE = 16_000
SILENCE = 0.003  # Whisper invents words for a recording that never gets louder
# Left to itself, Whisper writes Mandarin in traditional characters as often as not.
_STYLES = {"zh": "你好，我们用简体中文来记录这段话。"}
_NOISE = re.compile(r"\[[^\]]*\]|^\s*[(（*][^()（）*]*[)）*]\s*$")
_BETWEEN_WIDE = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff\uff00-\uffef])")


def samples(frames: bytes, rate: int, channels: int) -> NDArray[Any]:
    """Mono at Whisper's rate. Cutting the spectrum keeps high tones from folding into speech."""
    mono = np.frombuffer(frames, "<i2").reshape(-1, channels).mean(axis=1, dtype="f4") / 32_768
    count = len(mono) * RATE // rate
    if rate != RATE and count:
        mono = np.fft.irfft(np.fft.rfft(mono), count) * (count / len(mono))
    return np.asarray(mono[:count], "f4")


def joined(segments: list[str]) -> str:
    """Without notes such as `[BLANK_AUDIO]`, and without spaces between Chinese sentences."""
    text = " ".join(_NOISE.sub("", segment) for segment in segments)
    return _BETWEEN_WIDE.sub("", " ".join(text.split()))


def transcribe(path: str, language: str, sound: NDArray[Any]) -> str:
    if not len(sound) or np.abs(sound - sound.mean()).max() < SILENCE:
        return ""
    from pywhispercpp.model import Model

    if language not in ("auto", *Model.available_languages()):
        sys.exit(f"it knows no language {language!r}. Use a code such as en or zh, or auto.")
    # Its threads spin while they wait for each other, which is very slow unless cores are free.
    threads = max(min((os.cpu_count() or 1) // 2, 8), 1)
    model = Model(path, redirect_whispercpp_logs_to=None, print_progress=False, n_threads=threads)
    if not getattr(model, "_ctx", True):  # it raises nothing, and would crash later
        sys.exit(f"{path} is damaged. Delete it, or choose another voice.model.")
    sound = np.pad(sound, (0, RATE))  # it skips what is shorter than a second
    if language == "auto":
        language = model.auto_detect_language(sound, n_threads=threads)[0][0]
    # By default, speech that it cannot make out is decoded 26 times over.
    retries: dict[str, Any] = {"temperature_inc": 0.4, "greedy": {"best_of": 1}}
    style = _STYLES.get(language, "")
    found = model.transcribe(sound, language=language, initial_prompt=style, **retries)
    return joined([segment.text for segment in found])


if __name__ == "__main__":
    heard = samples(sys.stdin.buffer.read(), int(sys.argv[3]), int(sys.argv[4]))
    sys.stdout.buffer.write(transcribe(sys.argv[1], sys.argv[2], heard).encode())
