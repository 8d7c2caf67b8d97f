"""The buffer of events, and what a client that joins in mid-turn is given."""

import json

import pytest

from deepcode_builtin.web import stream, transcript
from deepcode_sdk import Call, Message, ToolResult
from deepcode_sdk import protocol as p
from deepcode_sdk.server import json_bytes


def events(chunk):
    return [json.loads(line[6:]) for line in chunk.splitlines() if line.startswith(b"data: ")]


async def test_a_reader_that_falls_out_of_the_buffer_is_told_to_resync(monkeypatch):
    monkeypatch.setattr(stream, "MAX_BYTES", 1_000)
    reader = (shared := stream.Stream()).read("")
    assert events(await anext(reader)) == [{"type": "Hello", "n": 0}]
    for _ in range(3):
        shared.publish("a", {"type": "Delta", "text": "x" * 400})
    assert events(await anext(reader)) == [{"type": "Resync", "n": 3}]
    shared.publish("a", {"type": "Delta", "text": "one\n\ndata: two" * 100})
    shared.close()
    assert [event["n"] for chunk in [c async for c in reader] for event in events(chunk)] == [4]


@pytest.mark.parametrize("name", ["2", "earlier-1", "x", "²", "9" * 5_000], ids=lambda n: n[:9])
async def test_an_id_that_this_server_never_gave_leads_to_a_resync(name):
    shared = stream.Stream()
    shared.publish("", {"type": "Listed"})
    shared.close()
    assert events(b"".join([chunk async for chunk in shared.read(name)]))[0]["type"] == "Resync"


def test_json_is_always_what_a_browser_can_read():
    assert json_bytes({"n": float("nan"), "name": "\udcff"}) == rb'{"n":"NaN","name":"\udcff"}'


def test_the_running_turn_can_be_rebuilt():
    recent, call = transcript.Recent(), Call("c1", "Bash", {})
    for event in [
        p.Delta("text", "void"),
        p.Retrying("busy", 1, 3, 0),
        *(p.Delta("reasoning", "Hm"), p.Delta("text", "Hel"), p.Delta("text", "lo")),
    ]:
        recent.hear(event)
    assert [event["text"] for event in recent.live()] == ["Hm", "Hello"]
    recent.hear(p.Appended(Message("assistant", "Hello")))
    for event in p.CallStarted(call), p.CallOutput("c1", "x" * 10**6), p.CallOutput("c1", "end"):
        recent.hear(event)
    started, output = recent.live()
    assert (started["type"], output["text"][-4:]) == ("CallStarted", "xend")
    assert len(output["text"]) == transcript.MAX_OUTPUT_CHARS
    recent.hear(p.CallFinished(call, ToolResult("ok")))
    assert recent.live()[-1]["type"] == "CallFinished"
    recent.hear(p.Appended(Message("tool", "ok", call_id="c1")))
    assert recent.live() == []
