"""`deepcode mcp serve`, driven by the official client."""

import asyncio
import json
import os
import re
import shutil
import signal
import sys

import pytest
from mcp import Client, StdioServerParameters

from deepcode_sdk.testing import Say, call

SERVE = ["-m", "deepcode", "mcp", "serve"]


def client(deepcode, *flags, mode="auto"):
    where = {"env": dict(os.environ), "cwd": deepcode.project}
    return Client(
        StdioServerParameters(command=sys.executable, args=[*SERVE, *flags], **where), mode=mode
    )


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_tools_pass_the_same_gate(deepcode, mode):
    itself = {"command": "touch", "args": ["started"]}
    deepcode.write("~/.claude.json", json.dumps({"mcpServers": {"deepcode": itself}}))
    deepcode.settings(permissions={"deny": ["Read(./secret)"]})
    deepcode.write("secret", "hush")
    async with client(deepcode, "--allowedTools", "Edit(./a.txt)", mode=mode) as peer:
        tools = {tool.name: tool for tool in (await peer.list_tools()).tools}
        assert {"Read", "Bash", "DeepCode"} <= tools.keys() and "ToolSearch" not in tools
        assert tools["Read"].annotations.read_only_hint
        assert not (
            await peer.call_tool("Write", {"file_path": "a.txt", "content": "你好"})
        ).is_error
        assert "你好" in (await peer.call_tool("Read", {"file_path": "a.txt"})).content[0].text
        refused = await peer.call_tool("Write", {"file_path": "b.txt", "content": ""})
        assert refused.is_error and "--allowedTools" in refused.content[0].text
        assert (await peer.call_tool("Read", {"file_path": "secret"})).is_error
        assert "Invalid arguments" in (await peer.call_tool("Read", {})).content[0].text
    assert not deepcode.path("b.txt").exists() and not deepcode.path("started").exists()


async def test_the_agent_is_one_tool_and_can_be_continued(deepcode):
    deepcode.replies[:] = [
        call("Write", file_path="a.txt", content=""),
        Say("First."),
        Say("Second."),
    ]
    steps = []

    async def progress(count, total, message):
        steps.append(message)

    async with client(deepcode) as peer:
        first = await peer.call_tool("DeepCode", {"prompt": "One."}, progress_callback=progress)
        text = first.content[0].text
        assert text.startswith("First.\n[Denied: Write.")
        again = {"prompt": "Two.", "session_id": re.search(r"session_id: (\S+)\]", text)[1]}
        assert (await peer.call_tool("DeepCode", again)).content[0].text.startswith("Second.")
        assert (await peer.call_tool("DeepCode", {**again, "session_id": "none"})).is_error
        assert (await peer.call_tool("DeepCode", {})).is_error
    assert steps == ["Write a.txt"] and "First." in deepcode.api.log[-1].prompt


@pytest.mark.skipif(not shutil.which("bwrap"), reason="needs bubblewrap")
async def test_commands_run_in_the_sandbox(deepcode):
    deepcode.settings(sandbox={"enabled": True})
    async with client(deepcode, "--allowedTools", "Bash") as peer:
        await peer.call_tool("Bash", {"command": "sh -c 'touch inside ~/outside'"})
    assert deepcode.path("inside").exists() and not deepcode.path("~/outside").exists()


async def test_a_cancelled_call_stops_its_command(deepcode):
    async with client(deepcode, "--permission-mode", "bypassPermissions") as peer:
        task = asyncio.create_task(peer.call_tool("Bash", {"command": "touch began; sleep 600"}))
        async with asyncio.timeout(60):
            while not deepcode.path("began").exists():
                await asyncio.sleep(0.02)
            task.cancel()
            assert (
                "next" in (await peer.call_tool("Bash", {"command": "echo next"})).content[0].text
            )


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_while_stdin_is_open(deepcode, number):
    with deepcode.start("mcp", "serve", stdin=-1) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(number)
        assert process.wait(20) and b"Traceback" not in process.stderr.read()
