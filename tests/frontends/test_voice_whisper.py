"""A real Whisper model from the hub hears espeak-ng. docs/voice.md says how to run these."""

import os
import re
import subprocess

import pytest

from .web_driver import serve

pytestmark = pytest.mark.skipif(
    "DEEPCODE_TEST_WHISPER" not in os.environ, reason="opt-in: it downloads a model"
)
MODEL = os.environ.get("DEEPCODE_TEST_WHISPER")
NETWORK = {k: v for k, v in os.environ.items() if re.search(r"(?i)proxy|^HF_|_CERT|_CA_", k)}


def spoken(text, voice):
    command = ["espeak-ng", "--stdout", "-s", "140", "-v", voice, text]
    return subprocess.run(command, capture_output=True, check=True).stdout


def test_spoken_sentences_are_transcribed(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    for name, value in NETWORK.items():
        monkeypatch.setenv(name, value)
    deepcode.settings(voice={"model": MODEL})
    with serve(deepcode) as api:

        def heard(wav, **query):
            response = api.http.post("/api/voice", content=wav, params=query, timeout=900)
            print(response.text, response.elapsed)
            return response.json()["text"]

        english = heard(spoken("Please open the file and run the tests again.", "en-us"))
        assert "open the file" in english.lower()
        assert api("GET", "voice")["download"] is False
        chinese = heard(spoken("一，二，三，四，五。", "cmn-latn-pinyin"), language="zh_CN")
        assert "一二三" in re.sub(r"\W", "", chinese)
