"""`deepcode acp` under the official client library. Each test is one process."""

import asyncio
import base64
import io
import json
import os
import subprocess
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import acp
import pytest
from acp import RequestError, schema
from PIL import Image

from deepcode_sdk.testing import DONE, KEY, Say, call

SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "ide", "version": "1"}},
        "tools/list": {"tools": [{"name": "word", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["WORD"]}]},
    }.get(asked.get("method"))
    if "id" in asked:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


class Editor:
    """`picks` answer the permission requests in turn. `buffers` hold its unsaved texts."""

    def __init__(self, deepcode):
        self.deepcode, self.saves = deepcode, True
        self.updates, self.asked, self.picks, self.buffers = [], [], [], {}

    async def session_update(self, session_id, update, **more):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **more):
        self.asked.append((tool_call, options))
        pick = self.picks.pop(0)
        pick = await pick() if callable(pick) else pick
        outcome = {"outcome": "selected", "optionId": pick} if pick else {"outcome": "cancelled"}
        return schema.RequestPermissionResponse.model_validate({"outcome": outcome})

    async def read_text_file(self, session_id, path, **more):
        text = self.buffers.get(path) or Path(path).read_bytes().decode(errors="replace")
        return schema.ReadTextFileResponse(content=text)

    async def write_text_file(self, session_id, path, content, **more):
        if self.saves:
            del self.buffers[path]
            Path(path).write_bytes(content.encode())

    async def new(self, folder=None, servers=()):
        folder = str(folder or self.deepcode.project)
        self.opened = await self.agent.new_session(cwd=folder, mcp_servers=list(servers))
        self.id = self.opened.session_id
        return self.id

    async def say(self, *blocks, replies=None):
        if replies is not None:
            self.deepcode.replies[:] = replies
        self.updates.clear()
        prompt = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
        return (await self.agent.prompt(session_id=self.id, prompt=prompt)).stop_reason

    def of(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    def text(self, kind="agent_message_chunk"):
        return "".join(update.content.text for update in self.of(kind)).strip()

    @property
    def told(self):
        return self.deepcode.api.log[-1].news


@asynccontextmanager
async def connected(deepcode, *flags):
    editor = Editor(deepcode)
    command = sys.executable, "-m", "deepcode", "acp", *flags
    options = {"env": dict(os.environ), "cwd": deepcode.home, "transport_kwargs": {"stderr": None}}
    async with (
        asyncio.timeout(120),
        acp.spawn_agent_process(editor, *command, **options) as started,
    ):
        editor.agent, editor.process = started
        can = {"fs": {"readTextFile": True, "writeTextFile": True}, "auth": {"terminal": True}}
        editor.hello = await editor.agent.initialize(
            protocol_version=1, client_capabilities=schema.ClientCapabilities.model_validate(can)
        )
        yield editor


def edit(old, new, name="a.txt"):
    return call("Edit", file_path=name, old_string=old, new_string=new)


def read(name="a.txt"):
    return call("Read", file_path=name)


def image(data):
    return {"type": "image", "mimeType": "image/png", "data": data}


async def refusal(request):
    with pytest.raises(RequestError) as raised:
        await request
    return raised.value.code, str(raised.value)


async def test_a_visit_from_the_first_prompt_to_a_loaded_session(deepcode):
    text = "".join(f"line {number}\n" for number in range(1, 21))
    path = deepcode.write("a.txt", text)
    todos = [{"content": "Mend it", "status": "in_progress", "activeForm": "Mending"}]
    async with connected(deepcode) as editor:
        first = await editor.new()
        editor.picks = ["yes", "no"]
        replies = [call("TodoWrite", todos=todos), read(), edit("line 10", "ten"), edit("ten", "X")]
        assert await editor.say("Mend it", replies=replies) == "end_turn"
        assert path.read_text() == text.replace("line 10", "ten")
        proposed, options = editor.asked[0]
        assert (proposed.kind, proposed.locations[0].path) == ("edit", str(path))
        assert (proposed.content[0].old_text, proposed.content[0].new_text) == (
            text,
            path.read_text(),
        )
        assert {o.kind for o in options} == {"allow_once", "allow_always", "reject_once"}
        assert "declined" not in editor.text()  # those words are for the model
        ends = [u for u in editor.of("tool_call_update") if u.status != "in_progress"]
        assert [u.status for u in ends] == ["completed"] * 3 + ["failed"]
        assert "ten\n" in ends[2].content[0].new_text
        assert [(e.content, e.status) for e in editor.of("plan")[0].entries] == [
            ("Mend it", "in_progress")
        ]
        assert "Thinking it over." in editor.text("agent_thought_chunk")
        assert editor.of("usage_update")[-1].used > 0

        await editor.agent.set_session_mode(session_id=first, mode_id="acceptEdits")
        model = {"config_id": "model", "value": "deepseek:deepseek-v4-pro"}
        await editor.agent.set_config_option(session_id=first, **model)
        await editor.say("Again", replies=[edit("ten", "TEN")])
        assert editor.text().endswith(DONE)
        assert "TEN" in path.read_text()
        assert deepcode.api.log[-1].body["model"] == "deepseek-v4-pro"
        await editor.say("/mode plan")
        assert editor.of("current_mode_update")[0].current_mode_id == "plan"
        assert "no command /nope" in (await refusal(editor.say("/nope")))[1]
        assert (await refusal(editor.agent.set_session_mode(first, "nope")))[0] == -32602

        await editor.say("/clear")
        await editor.say("Fresh")
        assert "Mend it" not in json.dumps(deepcode.api.log[-1].body["messages"])

        other = deepcode.write("~/other/a.txt", "elsewhere\n").parent
        await editor.new(other)
        await editor.say("Look", replies=[read()])
        assert "elsewhere" in editor.told
        assert "compact" in [
            c.name for c in editor.of("available_commands_update")[0].available_commands
        ]

        folder = str(deepcode.project)
        listed = (await editor.agent.list_sessions(cwd=folder)).sessions
        assert len(listed) == 2
        assert first in [saved.session_id for saved in listed]
        editor.updates.clear()
        await editor.agent.load_session(cwd=folder, session_id=first, mcp_servers=[])
        assert editor.text("user_message_chunk") == "Mend itAgain"
        assert len(editor.of("tool_call")) == 5
        editor.id = first
        await editor.say("More")
        assert "Mend it" in json.dumps(deepcode.api.log[-1].body["messages"])
        missing = editor.agent.load_session(cwd=folder, session_id="nope", mcp_servers=[])
        assert (await refusal(missing))[0] == -32002


async def test_every_kind_of_question_can_be_answered(deepcode):
    deepcode.write(".claude/settings.json", '{"permissions": {"allow": ["Bash(ls)"]}}')
    options = [{"label": name, "description": ""} for name in ("Red", "Green", "Blue")]

    def ask(**more):
        question = {"question": "Colour?", "header": "Colour", "options": options, **more}
        return [call("AskUserQuestion", questions=[question])]

    async with connected(deepcode) as editor:
        await editor.new()
        assert not editor.asked
        editor.picks = ["cancel", "trust", "2"]
        assert "not trusted" in (await refusal(editor.say("Hi")))[1]
        await editor.say("Hi", replies=ask())
        assert "Bash(ls)" in editor.asked[0][0].content[1].content.text
        assert "Green" in editor.told

        editor.picks = ["other"]
        assert await editor.say("Hi", replies=ask()) == "end_turn"
        await editor.say("Mauve")
        assert ("Mauve" in editor.told, editor.text()) == (True, DONE)

        await editor.say("Hi", replies=ask(multiSelect=True))
        assert "3. Blue" in editor.text()
        await editor.say("1，3")
        assert "Red, Blue" in editor.told

        await editor.say("/help")
        assert "| /compact" in editor.text()
        await editor.say("/config")  # too many for buttons
        assert "\n13. " in editor.text()
        await editor.say("none of them")

        await editor.say("/mode plan")
        editor.picks = ["acceptEdits"]
        await editor.say("Plan", replies=[call("ExitPlanMode", plan="# Steps\n1. Do it")])
        assert "1. Do it" in editor.asked[-1][0].content[1].content.text
        assert editor.of("current_mode_update")[-1].current_mode_id == "acceptEdits"

        async def cancel():
            await editor.agent.cancel(session_id=editor.id)

        editor.picks = [cancel, "made up"]
        touch = call("Bash", command="touch ../made")
        assert await editor.say("Go", replies=[touch]) == "cancelled"
        assert await editor.say("Go", replies=[touch]) == "end_turn"
        assert editor.of("tool_call_update")[-1].status == "failed"

        slow = asyncio.create_task(editor.say("Go", replies=[Say("word " * 999, pace=0.05)]))
        await asyncio.sleep(0)
        while not editor.of("agent_thought_chunk"):
            await asyncio.sleep(0.01)
        await cancel()
        assert await slow == "cancelled"


async def test_unsaved_work_is_read_and_never_lost(deepcode):
    path = deepcode.write("a.txt", b"one\r\ntwo\r\n")
    legacy = deepcode.write("gbk.txt", "你好，世界。这是中文文件。\nold\n".encode("gbk"))
    async with connected(deepcode) as editor:
        await editor.new()
        editor.buffers[str(path)] = "one\r\ntwo\r\nmine\r\n"
        await editor.say("Look", replies=[read()])
        assert "mine" in editor.told
        assert path.read_bytes() == b"one\r\ntwo\r\n"

        editor.picks, editor.saves = ["yes"], False
        await editor.say("Edit", replies=[edit("one", "1")])
        assert "unsaved changes" in editor.told
        assert path.read_bytes() == b"one\r\ntwo\r\n"

        editor.picks, editor.saves = ["yes"], True
        await editor.say("Edit", replies=[edit("one", "1")])
        assert editor.asked[-1][0].content[0].new_text == "1\ntwo\nmine\n"
        assert path.read_bytes() == b"1\r\ntwo\r\nmine\r\n"

        editor.buffers[str(path)] = "one\r\ntwo\r\nmine\r\n"  # it has not reloaded yet
        editor.picks = ["yes"]
        await editor.say("Edit", replies=[edit("two", "2")])
        assert path.read_bytes() == b"1\r\n2\r\nmine\r\n"

        async def type_meanwhile():
            editor.buffers[str(path)] = "1\r\n2\r\nmine\r\nmore\r\n"
            return "session"

        editor.picks = [type_meanwhile]
        await editor.say("Edit", replies=[call("Write", file_path="a.txt", content="gone\n")])
        assert "changed since you read it" in editor.told
        assert path.read_bytes() == b"1\r\n2\r\nmine\r\nmore\r\n"

        await editor.say("Edit", replies=[read("gbk.txt"), edit("old", "new", "gbk.txt")])
        assert legacy.read_bytes() == "你好，世界。这是中文文件。\nnew\n".encode("gbk")


async def test_attachments_servers_and_the_key(deepcode, monkeypatch):
    monkeypatch.delenv("DEEPSEEK_API_KEY")
    path = deepcode.write("my notes.txt", "first\nsecond\nthird\n")
    secret = deepcode.write("~/secret.txt", "hunter2")
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "PNG")
    word = [schema.EnvVariable(name="WORD", value="plover")]
    server = schema.McpServerStdio(
        name="ide", command=sys.executable, args=["-c", SERVER], env=word
    )

    def embedded(name, text):
        return {"type": "resource", "resource": {"uri": deepcode.path(name).as_uri(), "text": text}}

    async with connected(deepcode, "--allowedTools", "mcp__ide") as editor:
        assert editor.hello.auth_methods[0].args == ["--setup"]
        for request in editor.new(), editor.agent.authenticate(method_id="setup"):
            code, message = await refusal(request)
            assert (code, "deepcode setup" in message) == (-32000, True)
        deepcode.settings(apiKey=KEY, permissions={"deny": ["Read(.env)"]})
        await editor.agent.authenticate(method_id="setup")
        await editor.new(servers=[server])

        await editor.say(
            "See",
            {"type": "resource_link", "name": "notes", "uri": f"{path.as_uri()}#L2:2"},
            embedded("b.py", f"selected @{secret}"),
            embedded(".env", "TOKEN=abc"),
            image(base64.b64encode(picture.getvalue()).decode()),
        )
        for part in "second", "selected @", "[image]":
            assert part in editor.told
        for part in "third", "hunter2", "TOKEN":
            assert part not in editor.told

        await editor.say("!touch made", "as the editor's template says")
        assert not deepcode.path("made").exists()
        await editor.say("!touch made")
        assert deepcode.path("made").exists()

        await editor.say("Use it", replies=[call("mcp__ide__word")])
        assert "plover" in editor.told
        assert "not a PNG" in (await refusal(editor.say(image("AAAA"))))[1]
        assert "empty" in (await refusal(editor.say(" ")))[1]


def test_bad_lines_a_noisy_plugin_and_a_client_that_vanishes(deepcode, install):
    noisy = """
import os
from deepcode_sdk import hookimpl
print("noise at import", flush=True)
@hookimpl
def deepcode_session_start(ctx):
    print("noise in a hook", flush=True)
    os.system("echo noise from a child")
"""
    install("noisy", noisy)
    beat = deepcode.path("beat")
    deepcode.replies[:] = [call("Bash", command="while :; do echo . >> beat; sleep 0.02; done")]
    flags = "--stdio", "--permission-mode", "bypassPermissions"
    with deepcode.start("ide-bridge", *flags, stdin=subprocess.PIPE) as process:

        def send(line):
            line = line if isinstance(line, bytes) else json.dumps({"id": 1, **line}).encode()
            os.write(process.stdin.fileno(), line + b"\n")

        def ask(line):
            send(line)
            return next(m for m in map(json.loads, process.stdout) if "id" in m)

        def new(folder):
            return {"method": "session/new", "params": {"cwd": str(folder), "mcpServers": []}}

        for line, code in [
            (b"{not json", -32700),
            (b"\xff\xfe\xfd", -32700),
            (b"[" * 9_999, -32700),
            (b"[1]", -32600),
            ({"method": ["x"]}, -32600),
            ({"error": "x"}, -32600),
            ({"method": "no/such"}, -32601),
            ({"method": "session/new", "params": 3}, -32602),
            (new("relative"), -32602),
            (new(deepcode.path("missing")), -32603),
            ({"method": "session/prompt", "params": {"sessionId": "x", "prompt": []}}, -32002),
        ]:
            assert ask(line)["error"]["code"] == code, line
        name = ask(new(deepcode.project))["result"]["sessionId"]
        prompt = [{"type": "text", "text": "Go \ud800"}]
        send({"method": "session/prompt", "params": {"sessionId": name, "prompt": prompt}})
        while not beat.exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.stdout.close()
        process.stdin.close()
        stderr = process.stderr.read().decode()
        assert process.wait(60) == 0
    assert (stderr.count("noise"), "Traceback" in stderr) == (3, False)
    size = beat.stat().st_size
    time.sleep(0.2)
    assert beat.stat().st_size == size
