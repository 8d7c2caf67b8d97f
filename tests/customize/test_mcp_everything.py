"""The reference server, for real, over each transport."""

import json
import shutil
import subprocess

import pytest

from deepcode_sdk.composer import Trigger
from deepcode_sdk.protocol import CallOutput, CallStarted
from deepcode_sdk.testing import call

from .mcp_peers import BYPASS, FOLDER, configure, notices, shown, states, until

SCRIPT = FOLDER / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
NODE = shutil.which("node")
STDIO = {"command": NODE, "args": [str(SCRIPT), "stdio"]}
DOCUMENT = "demo://resource/static/document/architecture.md"
# It would listen on every interface, at a fixed port.
ON_LOOPBACK = """data:text/javascript,import net from "node:net";
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function () {
  return listen.call(this, 0, "127.0.0.1", () => console.log("port", this.address().port));
};"""
pytestmark = pytest.mark.skipif(
    not (NODE and SCRIPT.exists()),
    reason="needs Node, and: npm install --no-package-lock --prefix tests/customize/mcp_peers",
)


@pytest.fixture(params=["stdio", "http", "sse"])
def everything(request, deepcode):
    if request.param == "stdio":
        configure(deepcode, every=STDIO)
        yield None
        return
    mode, path = ("sse", "sse") if request.param == "sse" else ("streamableHttp", "mcp")
    argv = [NODE, "--import", ON_LOOPBACK, SCRIPT, mode]
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as peer:
        try:
            port = next(line for line in peer.stdout if line.startswith("port")).split()[1]
            url = f"http://127.0.0.1:{port}/{path}"
            configure(deepcode, every={"type": request.param, "url": url})
            yield peer
        finally:
            peer.kill()


async def test_tools_resources_prompts_roots_and_questions(deepcode, everything):
    deepcode.answers = ["decline"]
    async with deepcode.session(*BYPASS) as session:
        ctx = session.ctx

        async def run(name, **arguments):
            result = await ctx.call(f"mcp__every__{name}", arguments)
            assert not result.is_error, result.text
            return result

        assert "is 4321" in (await run("get-sum", a=4000, b=321)).text
        assert (await run("echo", message="你好" * 10)).text == "Echo: " + "你好" * 10
        assert (await run("get-tiny-image")).images[0].media_type == "image/png"
        weather = await run("get-structured-content", location="Chicago")
        assert json.loads(weather.text) == weather.data
        assert "[Resource link: demo://" in (await run("get-resource-links", count=1)).text
        await run("trigger-long-running-operation", duration=0.2, steps=2)
        started = [event.call.id for event in deepcode.events if isinstance(event, CallStarted)]
        assert CallOutput(started[-1], "1/2\n") in deepcode.events
        await until(lambda: "mcp__every__get-roots-list" in ctx.tools)
        assert deepcode.project.as_uri() in (await run("get-roots-list")).text
        assert "declined" in (await run("trigger-elicitation-request")).text

        assert DOCUMENT in (await ctx.call("ListMcpResourcesTool", {})).text
        found = await ctx.registry.all(Trigger)["@every:"].complete(ctx, "archit")
        assert [candidate.text for candidate in found] == [f"@every:{DOCUMENT}"]
        await session.run(f"请看@every:{DOCUMENT}，还有 @every:demo://nothing.")
        assert "Architecture" in deepcode.api.log[-1].news
        assert notices(deepcode)[0].startswith("@every:demo://nothing is not attached")
        await session.run("/mcp__every__args-prompt state=CA San Francisco")
        assert "weather in San Francisco, CA" in deepcode.api.log[-1].news
        await session.run("/mcp tools every")
        assert "/mcp__every__simple-prompt" in shown(deepcode) and DOCUMENT in shown(deepcode)

        if everything:
            everything.kill()
            assert (await ctx.call("mcp__every__echo", {"message": "a"})).is_error
            await until(lambda: states(ctx)["every"].status != "connected")


def test_a_prompt_given_on_the_command_line_waits_for_its_server(deepcode):
    configure(deepcode, every=STDIO)
    done = deepcode.cli("-p", "/mcp__every__args-prompt Oslo")
    assert "weather in Oslo" in done.exchanges[0].news and (done.code, done.stderr) == (0, "")


def test_a_denied_server_keeps_its_resources_too(deepcode):
    configure(deepcode, every=STDIO)
    read = call("ReadMcpResourceTool", server="every", uri=DOCUMENT)
    assert "Architecture" in deepcode.run(read).told[0]
    assert "turned off" in deepcode.run(read, flags=["--disallowedTools", "mcp__every"]).told[0]


def test_a_hook_calls_a_tool(deepcode):
    said = {"message": "${prompt}"}
    hook = {"type": "mcp_tool", "server": "every", "tool": "echo", "input": said}
    deepcode.settings(mcpServers={"every": STDIO}, hooks={"UserPromptSubmit": [{"hooks": [hook]}]})
    assert "Echo: Hello there." in deepcode.run(prompt="Hello there.").exchanges[0].news
