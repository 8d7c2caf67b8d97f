"""The HTTP API's sessions and events, through the real `deepcode serve`."""

import base64
import io
import json
import threading
import time

import pytest
from PIL import Image

from deepcode_sdk.testing import DONE, KEY, Say, call

from .web_driver import TIMEOUT, serve


@pytest.fixture
def api(deepcode):
    with serve(deepcode) as served:
        yield served


def texts(page):
    return [message.get("text") for message in page["messages"]]


def test_an_approval_outlives_its_connection_while_another_folder_works(deepcode, api):
    other = deepcode.write("~/其他/readme.txt", "hi").parent
    deepcode.replies[:] = [call("Write", file_path="a.txt", content="one")]
    first, second = api.new(), api.new(folder=str(other))
    with api.events() as events:
        api.send(first, "Submit", text="Write it.")
        events.until("CallStarted", first)
    with api.events(after=events.last_id, session=first) as resumed:
        asked = resumed.until("Asked")
    assert resumed.seen[0]["n"] > events.seen[-1]["n"]
    assert [e["n"] for e in events.seen] == list(
        range(events.seen[0]["n"], events.seen[-1]["n"] + 1)
    )

    assert api.turn(second, "Hello.")["text"] == DONE
    assert str(other) in deepcode.api.log[-1].prompt
    reloaded = api("GET", f"sessions/{first}")
    assert reloaded["state"]["status"] == "waiting"
    assert [event["type"] for event in reloaded["live"]] == ["CallStarted", "Asked"]
    assert reloaded["live"][1]["question"]["display"]["kind"] == "diff"
    assert reloaded["messages"][-1]["calls"][0]["subject"] == "a.txt"
    assert api.refused("POST", f"sessions/{first}/release")[:2] == (409, "busy")

    with api.events(after=str(reloaded["n"]), session=first) as events:
        api.send(first, "Answer", id=asked["id"], choices=[asked["question"]["choices"][0]["id"]])
        assert events.until("TurnEnded")["outcome"] == "done"
    assert second not in {event["session"] for event in events.seen}
    assert deepcode.path("a.txt").read_text() == "one"
    done = api("GET", f"sessions/{first}")
    assert (done["live"], done["state"]["status"]) == ([], "idle")
    assert done["state"]["cost"]["requests"] == 2
    assert done["state"]["context"]["used"] > 1_000
    with api.events(after="anotherserver-3") as events:
        assert events.next()["type"] == "Resync"

    rows = api("GET", "sessions")["sessions"]
    assert [(row["id"], row["title"]) for row in rows] == [(first, "Write it."), (second, "Hello.")]
    assert [row["id"] for row in api("GET", "sessions", q="hello")["sessions"]] == [second]
    assert api("GET", "sessions", folder=str(other))["total"] == 1


def test_a_session_goes_between_a_terminal_and_the_server(deepcode, api):
    deepcode.run(prompt="From the terminal.")
    name = api("GET", "sessions")["sessions"][0]["id"]
    deepcode.open("--resume", name)
    assert api.refused("POST", f"sessions/{name}/open")[:2] == (409, "in_use")
    assert api.refused("DELETE", f"sessions/{name}")[:2] == (409, "in_use")
    seen = api("GET", f"sessions/{name}")
    assert (seen["state"]["status"], texts(seen)) == ("elsewhere", ["From the terminal.", DONE])
    copy = api("POST", f"sessions/{name}/fork")
    assert (copy["state"]["status"], texts(copy)) == ("idle", texts(seen))
    deepcode.open()

    api.turn(name, "From the server.")
    deadline = time.monotonic() + TIMEOUT
    while not any(deepcode.home.glob(f"**/{name}/on-offer")):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert deepcode.run(prompt="Back.", flags=["--resume", name]).ended.outcome == "done"
    with api.events() as events:
        assert api("POST", f"sessions/{name}/open")["asides"] == []
        assert events.until("Rebased", name)["reason"] == "elsewhere"
    assert api("POST", f"sessions/{name}/release")["command"].endswith(f"--resume {name}")
    last = api("GET", f"sessions/{name}/messages", limit=3)
    earlier = api("GET", f"sessions/{name}/messages", before=last["before"])
    assert (texts(earlier) + texts(last))[::2] == [
        "From the terminal.",
        "From the server.",
        "Back.",
    ]
    assert earlier["before"] is None

    api("PATCH", f"sessions/{name}", {"title": '修复 "x"\r\ny'})
    export = api.http.get(f"/api/sessions/{name}/export")
    assert export.headers["content-disposition"].endswith("''%E4%BF%AE%E5%A4%8D-x-y.md")
    assert "From the server." in export.text
    lines = api.http.get(f"/api/sessions/{name}/export?format=jsonl").text.splitlines()
    assert "Back." in [json.loads(line).get("text") for line in lines]
    api("PATCH", f"sessions/{copy['state']['id']}", {"title": "The copy"})
    assert api.refused("DELETE", f"sessions/{name[:8]}")[0] == 404
    api("POST", f"sessions/{name}/open")
    api("DELETE", f"sessions/{name}")
    assert [row["title"] for row in api("GET", "sessions")["sessions"]] == ["The copy"]
    assert api.refused("POST", f"sessions/{name}/open")[:2] == (404, "not_found")


def test_an_idle_session_is_released_and_comes_back_as_it_was(deepcode):
    deepcode.settings(serve={"idleSeconds": 0.01})
    deepcode.replies[:] = [call("Write", file_path="a.txt", content="one")]
    with serve(deepcode, "--effort", "low") as api, api.events() as events:
        asking = api.new()
        api.send(asking, "Submit", text="Write it.")
        events.until("Asked")
        name = api.new(settings={"model": "pro"})
        api.send(name, "Configure", key="permissions.defaultMode", value="plan")
        assert events.until("Closed", name)["reason"] == "released"
        api.turn(name, "Hello.")
        events.until("TurnEnded", name)
        events.until("Closed", name)
        state = api("POST", f"sessions/{name}/open")["state"]
        chosen = state["model"], state["mode"], state["effort"]
        assert chosen == ("deepseek:deepseek-v4-pro", "plan", "low")
        assert api("GET", f"sessions/{asking}")["state"]["status"] == "waiting"


def test_the_composer(deepcode, api):
    deepcode.write("src/app.py", "print(1)")
    name = api.new()
    found = api("GET", f"sessions/{name}/complete", text="看看@app")
    assert (found["typed"], found["candidates"][0]["text"]) == ("@app", "@src/app.py")
    assert api("GET", f"sessions/{name}/complete", text="/cle")["candidates"][0]["text"] == "/clear"
    assert api("GET", f"sessions/{name}/complete", text="me@app")["candidates"] == []
    offered = api("GET", f"sessions/{name}/commands")
    assert {"@", "#", "!"} <= {trigger["name"] for trigger in offered["triggers"]}

    Image.new("RGB", (8, 8), "red").save(png := io.BytesIO(), "PNG")
    picture = api.http.post("/api/images", content=png.getvalue()).json()
    api.turn(name, "What is this?", images=[picture])
    assert "[image]" in deepcode.api.log[-1].news
    assert api.turn(name, "/nonsense")["outcome"] == "error"
    snapshot = api("GET", f"sessions/{name}")
    assert api.http.get(snapshot["messages"][0]["images"][0]["url"]).content == png.getvalue()
    assert snapshot["asides"][-1]["after"] == snapshot["messages"][-1]["id"]

    release = threading.Event()
    deepcode.replies[:] = [Say("Slow.", before=lambda: release.wait(TIMEOUT))]
    with api.events() as events:
        for text in "First.", "/clear", "For the next one.":
            api.send(name, "Submit", text=text)
        assert api("GET", f"sessions/{name}")["state"]["queued"] == ["/clear", "For the next one."]
        release.set()
        following = events.until("Moved", name)["to"]
        events.until("TurnEnded", following)
    assert texts(api("GET", f"sessions/{following}")) == ["For the next one.", DONE]
    assert api("GET", f"sessions/{name}")["state"]["status"] == "stored"

    commands, junk = f"sessions/{following}/commands", base64.b64encode(b"junk").decode()
    for method, path, body, why in [
        ("POST", commands, [], "JSON object"),
        ("POST", commands, {"type": "Delta"}, "type must be Submit"),
        ("POST", commands, {"type": "Submit", "text": 3}, "text must be a string"),
        ("POST", commands, {"type": "Submit", "text": " "}, "empty"),
        ("POST", commands, {"type": "Submit", "images": [{"data": junk}]}, "not a PNG"),
        ("POST", commands, {"type": "Submit", "images": [7]}, "base64"),
        ("POST", commands, {"type": "Answer", "id": "x", "choices": [1]}, "strings"),
        ("POST", "sessions", {"folder": "src"}, "absolute"),
        ("POST", "sessions", {"folder": "/\0"}, "absolute"),
        ("POST", "sessions", {"folder": f"{deepcode.project}/gone"}, "not a folder"),
        ("POST", "sessions", {"settings": {"effortLevel": "x"}}, "effortLevel must be"),
        ("GET", f"sessions/{name}/messages?before=-1", None, "whole number"),
        ("GET", f"folders?path={deepcode.project}/gone", None, "No such file"),
        ("PATCH", f"sessions/{name}", {"title": " "}, "empty"),
        ("PATCH", "preferences", {"hooks": "x"}, "hooks is not one of"),
    ]:
        status, _code, message = api.refused(method, path, body)
        assert (status, why in message) == (400, True), message
    assert "not JSON" in api.refused("POST", commands, content=b"[" * 100_000)[2]
    deepcode.path("loop").symlink_to("loop")
    assert api.refused("GET", f"folders?path={deepcode.project}/loop")[0] == 400
    assert api("GET", "sessions", folder=f"{deepcode.project}/loop")["total"] == 0


def test_a_plugins_answer_carries_what_plain_json_cannot(deepcode, api):
    odd = '{"update": {"checkIntervalHours": 1e999}, "voice": {"model": "\\udcff"}}'
    deepcode.write("~/.deepcode/settings.json", odd)
    values = {row["key"]: row["value"] for row in api("GET", "settings")["settings"]}
    assert values["update.checkIntervalHours"] == "Infinity"
    assert api("GET", "voice")["ready"] is False


def test_the_first_run(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    deepcode.write(".deepcode/settings.json", '{"env": {"A": "1"}}')
    with serve(deepcode) as api, api.events() as events:
        assert api("GET", "app")["key"] == {"needed": True, "source": None}
        assert api.refused("POST", "key/check", {"key": "sk-wrong"})[:2] == (400, "bad_key")
        assert api("POST", "key/check", {"key": f" {KEY}\n"})["balance"]["available"]
        assert api("PUT", "key", {"key": f"export DEEPSEEK_API_KEY={KEY}"})["key"]["source"]
        assert KEY not in json.dumps(api("GET", "app"))

        declined = api("POST", "sessions")
        name, question = declined["state"]["id"], declined["live"][0]
        api.send(name, "Answer", id=question["id"], choices=["cancel"])
        assert events.until("Closed", name)["error"] == "The folder was not trusted."
        question = api("POST", f"sessions/{name}/open")["live"][0]
        api.send(name, "Submit", text="Sent early.")
        api.send(name, "Answer", id=question["id"], choices=["plan"])
        assert events.until("TurnEnded", name)["text"] == DONE

        seen = api("GET", "trust")
        assert (seen["trusted"], seen["items"][0]["what"]) == (False, "env.A")
        deepcode.write(".deepcode/settings.json", '{"env": {"A": "2"}}')
        assert api.refused("POST", "trust", {"seen": seen["seen"]})[:2] == (409, "changed")
        assert api("POST", "trust", {"seen": api("GET", "trust")["seen"]})["trusted"]
        about = api("PATCH", "preferences", {"model": "pro", "language": "zh_CN"})
        assert (about["language"], about["recent"]) == ("zh_CN", [str(deepcode.project)])
        state = api("POST", "sessions")["state"]
        assert (state["status"], state["model"]) == ("idle", "deepseek:deepseek-v4-pro")
        assert "没有会话" in api.refused("GET", "sessions/none")[2]

        assert api("GET", "folders", path=str(deepcode.project))["folders"] == [".deepcode"]
        api("PUT", "ui", {"theme": "light"})
        assert api("GET", "ui") == {"theme": "light"}
        deepcode.write("~/.deepcode/desktop.json", "{broken")
        assert api("GET", "ui") == {}
