"""The routes of the settings, and of the managers for MCP servers, skills and plugins."""

import json
import re

import httpx

from deepcode_sdk.testing import call

from ...customize.mcp_peers import wild
from ...customize.mcp_peers.guarded import Guarded
from ...ecosystem.notary import workflow
from ...ecosystem.world import plugin_wheel

SKILL = "---\ndescription: Deploys <b>it</b>\n---\nDeploy."


def commands(served):
    return {command["name"] for command in served.get("/commands")["commands"]}


def plugin(served, *words, answer=None):
    """Every message of the server's, merged."""
    said = {}
    with served.socket("plugins/run") as socket:
        socket.send(json.dumps({"words": words}))
        for message in map(json.loads, socket):
            said |= message
            if "question" in message:
                socket.send(json.dumps(answer))
    return said


def test_settings_and_skills_are_checked_saved_and_used_at_once(deepcode, served):
    def state(key, **query):
        return next(s for s in served.get("settings", **query)["settings"] if s["key"] == key)

    text = '{\n  // mine\n  "env": {"MY_TOKEN": "hush-hush"}, "apiKey": "sk-hush-hush"\n}'
    file = deepcode.write("~/.deepcode/settings.json", text)
    assert "hush" not in json.dumps(served.get("settings")) and state("env")["hidden"]
    for problem, data in {
        "must be a whole number": {"key": "maxTurns", "value": "many"},
        "Did you mean": {"key": "modle", "value": "x"},
        "must be one of": {"key": "permissions.defaultMode", "value": "reckless"},
        "Not saved": {"key": "permissions.deny", "value": ["Bash(rm"]},
        "is a secret": {"key": "apiKey", "value": "sk-x", "scope": "project"},
        "scope must be": {"key": "offline", "value": True, "scope": "../x"},
    }.items():
        assert problem in served.refused("PUT", "settings", **data)
    assert file.read_text() == text

    deepcode.write("a.txt", "private")
    assert served.session
    served.put("settings", key="permissions.deny", value=["Read(./a.txt)"], scope="local")
    served.turn(call("Read", file_path="a.txt"))
    assert (
        "private" not in deepcode.api.log[-1].news and "Read(./a.txt)" in deepcode.api.log[-1].news
    )
    assert (
        state("permissions.deny")["own"] is None and state("permissions.deny", scope="local")["own"]
    )
    assert "DEEPCODE_OFFLINE" in served.put("settings", key="offline", value=False)["remark"]
    served.put("settings", key="offline", value=None)
    assert "// mine" in file.read_text() and "offline" not in file.read_text()

    deepcode.write("~/.deepcode/skills/deploy/SKILL.md", SKILL)
    skills = {skill["name"]: skill for skill in served.get("skills")["skills"]}
    assert (skills["deploy"]["scope"], skills["verify"]["scope"]) == ("user", "built-in")
    served.put("skills", name="deploy", state="on")
    assert "deploy" in commands(served)
    served.put("skills", name="deploy", state="off")
    assert "deploy" not in commands(served)
    assert "Choose from" in served.refused("PUT", "skills", name="deploy", state="maybe")


def test_a_server_is_added_signed_in_to_and_removed_in_every_session(deepcode, served):
    def states(session=served.session):
        return {s["name"]: s["status"] for s in served.get(f"sessions/{session}/mcp")["servers"]}

    other = served.post("sessions")["state"]["id"]
    served.post("/mcp", action="add", name="w", scope="local", entry=json.dumps(wild()))
    served.until(lambda: states() == states(other) == {"w": "connected"})
    assert served.get("/mcp", name="w")["offers"][0]["name"] == "mcp__w__act"
    for problem, data in {
        "already": {"name": "w", "command": "x"},
        "letters": {"name": "a.b", "command": "x"},
        "quote": {"name": "q", "command": "x 'y"},
        "needs a command": {"name": "q", "entry": "{}"},
    }.items():
        assert problem in served.refused("POST", "/mcp", action="add", scope="local", **data)
    served.post("/mcp", action="disable", name="w")
    assert states() == {"w": "disabled"}
    served.post("/mcp", action="remove", name="w")
    assert states() == states(other) == {}
    assert "wild" not in deepcode.path(".deepcode/mcp.local.json").read_text()

    with Guarded() as peer:
        peer.tokens = set()
        served.post("/mcp", action="add", name="r", scope="user", entry={"url": peer.url})
        served.until(lambda: states() == {"r": "needs-auth"})
        with served.socket("mcp/login") as socket:
            socket.send(json.dumps({"session": served.session, "name": "r"}))
            address = re.search(r"http\S+", json.loads(socket.recv(60))["question"])[0]
            httpx.get(address, follow_redirects=True, verify=False)
            assert json.loads(socket.recv(60)) == {"result": ""}
        assert states() == {"r": "connected"}
        served.post("/mcp", action="logout", name="r")
        assert peer.revoked

    deepcode.write(".mcp.json", json.dumps({"mcpServers": {"theirs": wild()}}))
    served.post("/mcp", action="remove", name="r")
    assert states() == states(other) == {"theirs": "disabled"}
    assert "not trusted" in served.refused("POST", "/mcp", action="enable", name="theirs")


def test_a_plugin_is_installed_only_when_verified_and_agreed_to(deepcode, world, served):
    manifest = json.dumps({"name": "kit", "version": "1.0"})
    world.commit("ann/kit", {".claude-plugin/plugin.json": manifest, "skills/go/SKILL.md": SKILL})
    assert "kit:go" not in commands(served)
    for answer in False, "yes", 1:
        said = plugin(served, "install", "gh:ann/kit", answer=answer)
        assert "NOBODY" in said["facts"] and said["error"] == "Nothing was changed."
    with served.socket("plugins/run") as socket:
        socket.send(json.dumps({"words": ["install", "gh:ann/kit"]}))
        next(message for message in socket if "question" in message)
    served.until(lambda: not world.stored())
    assert not world.lock()

    assert "Installed kit" in plugin(served, "install", "gh:ann/kit", answer=True)["result"]
    listed = {each["name"]: each for each in served.get("plugins")["plugins"]}
    assert listed["kit"]["offers"] == {"skills": 1} and listed["todo"]["offers"]["tools"] == 1
    assert "kit:go" in commands(served)
    plugin(served, "remove", "kit")
    assert "kit:go" not in commands(served)

    world.release("ann/hi", "v1", plugin_wheel(), signer=workflow("eve/hi"))
    said = plugin(served, "install", "gh:ann/hi", answer=True)
    assert "eve/hi" in said["error"] and "question" not in said and not world.lock()
    assert "Made here" in plugin(served, "new", "--dir", "here", "hi")["result"]
    assert deepcode.path("here/pyproject.toml").is_file()
    assert "words must be" in plugin(served)["error"]
