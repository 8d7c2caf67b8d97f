"""Dictation around the model: audio, the download, the microphone and the route."""

import json
import struct
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.voice import audio, convert, engine, process
from deepcode_sdk import DeepCodeError
from deepcode_sdk.protocol import Asked, Draft

from .web_driver import serve


def tone(hertz, rate=48_000):
    return (8_000 * np.sin(2 * np.pi * hertz * np.arange(rate) / rate)).astype("<i2")


WAV = audio.write(audio.Sound(tone(440).tobytes(), 48_000, 1))


@pytest.fixture
def microphone(monkeypatch):
    """sounddevice, with one input that plays a tone."""

    @contextmanager
    def stream(rate, channels, dtype, callback):
        callback(tone(440, rate).tobytes(), rate, None, None)
        yield

    library = SimpleNamespace(
        __spec__=True,
        PortAudioError=LookupError,
        RawInputStream=stream,
        query_devices=lambda kind: {"default_samplerate": 48_000.0},
    )
    monkeypatch.setitem(sys.modules, "sounddevice", library)
    return library


@pytest.fixture
def hub(deepcode, monkeypatch):
    """Serves `openai/whisper-base`, with one tensor."""
    place = "~/hub/openai/whisper-base/resolve/main"
    tensor = {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}
    header = json.dumps({"model.decoder.layers.0.encoder_attn.q_proj.weight": tensor}).encode()
    values = np.arange(6, dtype="<f4").tobytes()
    deepcode.write(f"{place}/model.safetensors", struct.pack("<Q", len(header)) + header + values)
    deepcode.write(f"{place}/config.json", json.dumps(dict.fromkeys(convert._HEADER, 80)))
    deepcode.write(f"{place}/vocab.json", json.dumps({"Ġa": 1, "ä½ł": 0}))
    handler = partial(SimpleHTTPRequestHandler, directory=deepcode.path("~/hub"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.delenv("DEEPCODE_OFFLINE")
        yield deepcode.path(place)
        server.shutdown()


def test_voice_fetches_the_model_once_and_fills_the_draft(deepcode, microphone, hub, monkeypatch):
    real, heard = process.run, []

    async def run(module, *arguments, data=b""):
        if module != "engine":
            return await real(module, *arguments)
        heard.append((arguments[1:], data))
        return "你好"

    monkeypatch.setattr(process, "run", run)
    deepcode.answers = ["no"]
    assert "290 MB" in deepcode.run(prompt="/voice").of(Asked)[0].question.text
    assert not deepcode.path("~/.deepcode/voice").exists()
    deepcode.answers = ["yes", "yes"]
    assert deepcode.run(prompt="/voice zh_CN").of(Draft) == [Draft("你好")]
    assert heard == [(("zh", "48000", "1"), tone(440).tobytes())]
    (model,) = deepcode.path("~/.deepcode/voice").iterdir()
    name = b"decoder.blocks.0.cross_attn.query.weight"
    tokens = struct.pack("<2i3si2s", 2, 3, "你".encode(), 2, b" a")
    tensor = struct.pack("<5i", 2, len(name), 1, 3, 2) + name + np.arange(6, dtype="<f2").tobytes()
    assert model.read_bytes().endswith(tokens + tensor)
    deepcode.answers = ["no"]
    cancelled = deepcode.run(prompt="/voice")
    assert cancelled.of(Asked)[0].question.text.startswith("Listening")
    assert (cancelled.of(Draft), len(heard), deepcode.api.log) == ([], 1, [])


def test_what_is_missing_is_named(deepcode, microphone, hub, monkeypatch):
    def problem(prompt="/voice", **voice):
        deepcode.settings(voice=voice)
        deepcode.answers = ["yes"]
        return deepcode.run(prompt=prompt).ended.text

    assert "HTTP 404. Set voice.hub" in problem(model="tiny")
    (hub / "model.safetensors").write_bytes(b"<html>Sign in to the network</html>")
    assert "damaged" in problem(model=str(hub))
    assert list(deepcode.path("~/.deepcode/voice").iterdir()) == []
    assert "no Whisper model at" in problem(model="~")
    assert "no language code" in problem("/voice --help")
    microphone.query_devices = lambda kind: {}[kind]
    assert problem().startswith("There is no microphone.")
    monkeypatch.setenv("DEEPCODE_OFFLINE", "1")
    assert "offline" in problem()
    monkeypatch.setitem(sys.modules, "pywhispercpp", None)
    assert "voice extra. Add it with: " in problem()


def test_the_route_survives_a_damaged_model(deepcode):
    deepcode.write("~/models/ggml-mine.bin", b"lmgg" + bytes(20))
    with serve(deepcode) as api:
        assert api("GET", "voice")["ready"] is False
        assert "no language code" in api.refused("POST", "voice?language=x!", content=WAV)[2]
        deepcode.settings(voice={"model": "~/models"})
        assert api("GET", "voice")["ready"] is True
        assert "not a 16-bit PCM WAV" in api.refused("POST", "voice", content=b"OggS")[2]
        assert "The speech model failed" in api.refused("POST", "voice", content=WAV)[2]
        assert api("GET", "sessions")["total"] == 0


def test_audio_is_brought_to_whispers_rate_without_false_tones():
    stereo = np.repeat(tone(440) + tone(15_000), 2)
    spectrum = np.abs(np.fft.rfft(engine.samples(stereo.tobytes(), 48_000, 2)))
    assert (len(spectrum), spectrum.argmax()) == (8_001, 440)
    assert spectrum[1_000] < spectrum[440] / 1_000  # where 15 kHz would fold to
    for frames in b"", bytes(9_600):
        assert engine.transcribe("no model", "auto", engine.samples(frames, 48_000, 1)) == ""
    assert engine.joined(["[BLANK_AUDIO]", "你好。", "运行 f(x)", "(music)"]) == "你好。运行 f(x)"


@given(st.integers(0, 44), st.binary(max_size=4), st.integers(0, 120))
def test_a_damaged_header_is_read_or_refused(place, junk, length):
    try:
        sound = audio.read((WAV[:place] + junk + WAV[place + len(junk) :])[:length])
    except DeepCodeError as error:
        assert "WAV" in str(error)
    else:
        assert len(sound.frames) % (2 * sound.channels) == 0
