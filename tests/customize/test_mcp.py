"""Servers on stdio as they are found in the wild: slow, noisy, odd, and hard to end."""

import asyncio
import json
import re
import signal
import subprocess
import sys
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from referencing import Registry

from deepcode_builtin.mcp import entries, moments, names, server
from deepcode_builtin.mcp.schemas import normalised
from deepcode_sdk import DeepCodeError
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.testing import Say, call

from .mcp_peers import BYPASS, configure, notices, shown, states, until, wild
from .mcp_peers.wild_server import Wild, tool

ACT = "mcp__w__act"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(server, "RETRY_SECONDS", (0.01, 0.01))


def test_the_first_request_waits_for_no_server_and_a_call_only_for_its_own(deepcode):
    configure(deepcode, w=wild(), slow=wild(after="go"), mute=wild(ignores=["tools/list"]))
    late = Say(calls=[("ToolSearch", {"query": "slow"})], before=lambda: deepcode.write("go", ""))
    run = deepcode.run(call(ACT), late, call("CallTool", name="mcp__slow__act"), flags=BYPASS)
    assert re.search("Still connecting.*mcp__mute__.*mcp__slow__.*mcp__w__", run.exchanges[0].news)
    assert "ran act" in run.told[0] and "- mcp__w__act: Does what" in run.told[0]
    assert '"name":"mcp__slow__act"' in run.told[1] and "ran act" in run.told[2]
    assert len({tuple(exchange.tools) for exchange in run.exchanges}) == 1


def test_a_search_by_keyword_waits_a_while_and_says_who_is_missing(deepcode, monkeypatch):
    monkeypatch.setattr(moments, "BOUNDED_SECONDS", 0.1)
    configure(deepcode, slow=wild(after="never"))
    assert "slow is still connecting" in deepcode.call("ToolSearch", query="weather").text
    assert "slow" not in deepcode.call("ToolSearch", query="select:Read").text


async def test_a_late_server_is_named_and_still_used_when_it_comes(deepcode, monkeypatch):
    monkeypatch.setenv("MCP_TIMEOUT", "50")
    configure(deepcode, w=wild(after="go"))
    async with deepcode.session(*BYPASS) as session:
        assert "has not answered in 0.05 s" in (await session.ctx.call(ACT, {})).text
        deepcode.write("go", "")
        await until(lambda: ACT in session.ctx.tools)
        assert (await session.ctx.call(ACT, {})).text == "ran act"
    assert len(notices(deepcode)) == 1


def test_missing_and_crashing_servers_are_named_once_and_the_session_goes_on(deepcode):
    crash = {"command": sys.executable, "args": ["-c", "import absent_module"]}
    configure(
        deepcode, gone={"command": "no-such-program"}, crash=crash, bad={"args": []}, w=wild()
    )
    calls = [(f"mcp__{name}__act", {}) for name in ("gone", "crash", "bad", "w")]
    run = deepcode.run(Say(calls=calls), flags=BYPASS)
    gone, crash, bad, good = (result.text for result in run.results)
    assert "no-such-program did not start" in gone and "needs a command" in bad
    assert "code 1. ModuleNotFoundError" in crash and good == "ran act"
    assert len(run.notices) == 3 and "see why in /mcp: bad, crash, gone" in run.told[0]


def test_a_server_that_dies_comes_back_and_the_call_is_not_repeated(deepcode):
    configure(deepcode, w=wild(heard="heard"))
    run = deepcode.run(call(ACT, exit=3), call(ACT), flags=BYPASS)
    assert "It may still have acted" in run.told[0] and run.results[1].text == "ran act"
    assert deepcode.path("heard").read_text().count('"exit"') == 1
    assert run.notices == ["MCP server w: It exited with code 3. Connecting again."]


async def test_a_server_that_keeps_dying_is_given_up(deepcode):
    configure(deepcode, w=wild())
    async with deepcode.session(*BYPASS) as session:
        for _ in range(3):
            await session.ctx.call(ACT, {"exit": 1})
        await until(lambda: states(session.ctx)["w"].status == "failed")
        assert ACT not in session.ctx.tools
        await session.run("/mcp reconnect w")
        assert "connected" in shown(deepcode) and ACT in session.ctx.tools


def test_a_server_that_was_given_up_is_tried_again_when_it_is_needed(deepcode, monkeypatch):
    monkeypatch.setattr(server, "REST_SECONDS", 0)
    configure(deepcode, w={**wild(), "cwd": "built"})
    assert "did not start" in deepcode.call(ACT).text
    deepcode.path("built").mkdir()
    assert deepcode.call(ACT).text == "ran act"


async def test_noise_is_logged_and_a_long_reply_goes_to_a_file(deepcode):
    configure(deepcode, w=wild(noisy=True))
    async with deepcode.session(*BYPASS) as session:
        text = (await session.ctx.call(ACT, {"times": 300_000, "stderr": 200_000})).text
        (saved,) = (session.ctx.scratch / "mcp").iterdir()
        assert len(text) < 85_000 and str(saved) in text and saved.stat().st_size == 2_100_000
        await session.ctx.call(ACT, {})
        await session.run("/mcp logs w")
        assert "booting\n{not json}\nno newline" in shown(deepcode)


def test_output_caps(deepcode, monkeypatch):
    monkeypatch.setenv("MAX_MCP_OUTPUT_TOKENS", "30")
    roomy = {**tool("roomy"), "_meta": {"anthropic/maxResultSizeChars": 500}}
    configure(deepcode, w=wild(tools=["act", roomy]))
    assert "[Cut after 100 of 700 char" in deepcode.call(ACT, times=100).text
    assert "[Cut after 500 of 900 char" in deepcode.call("mcp__w__roomy", times=100).text


def test_each_kind_of_result(deepcode):
    configure(deepcode, w=wild())

    def result(**answer):
        return deepcode.call(ACT, result=answer)

    failed = result(content=[{"type": "text", "text": "No."}], isError=True)
    assert (failed.text, failed.is_error) == ("No.", True)
    assert result(structuredContent={"城": 1, "b": None}).text == '{"城": 1, "b": null}'
    both = result(content=[{"type": "text", "text": "2 rows"}], structuredContent={"rows": [1, 2]})
    assert both.text == '2 rows\n{"rows": [1, 2]}' and both.data == {"rows": [1, 2]}
    assert result(content=[{"type": "json", "json": 1}]).text == '{"type": "json", "json": 1}'
    assert result(content=[]).text == "(no content)"
    sound = result(content=[{"type": "audio", "data": "AAAA", "mimeType": "audio/mpeg"}])
    assert "3 bytes of audio/mpeg, saved as" in sound.text
    assert "MCP error -32602: Bad." in result(code=-32602, message="Bad.").text
    assert "not valid MCP" in result(content=[{"type": "text"}]).text
    assert result(content=[{"type": "text", "text": "half \ud83d"}]).text.startswith("half ")
    odd = [{"type": "text", "text": "a", "annotations": {"priority": 5}}]
    assert result(content=odd, isError=None, structuredContent=[7]).text == 'a\n{"result": [7]}'
    assert "3 bytes of data" in result(content=[{"type": "image", "data": "AAAA"}]).text


def test_structured_content_is_left_out_only_if_it_repeats_the_rest(deepcode):
    def text(structured, *texts):
        blocks = [t if isinstance(t, dict) else {"type": "text", "text": t} for t in texts]
        return deepcode.call(ACT, result={"content": blocks, "structuredContent": structured}).text

    configure(deepcode, w=wild())
    assert text({"content": "a\nb"}, "a\nb") == "a\nb"
    assert text({"b": 1, "a": "\n"}, same := '{"a": "\\n", "b": 1}') == same
    assert text({"result": [{"a": "x\n"}, 2]}, row := '{"a": "x\\n"}', "2") == f"{row}\n2"
    assert text({"result": ["Ann"]}, "1 row") == '1 row\n{"result": ["Ann"]}'
    assert text({"result": []}) == '{"result": []}'
    sound = {"type": "audio", "data": "QUJD", "mimeType": "audio/mpeg"}
    assert "QUJD" not in text({"content": [sound]}, sound)


def test_a_reply_is_found_in_any_noise_and_a_malformed_one_ends_the_wait(deepcode):
    def text(raw):
        return deepcode.call(ACT, raw=raw).text

    configure(deepcode, w=wild(echoes=True))
    reply = '{"jsonrpc": "2.0", "id": ID, "result": {"content": "real"}}'
    logged = '{"level": 30, "id": ID, "result": {}}'
    for raw in f"got {{'a': 1}} {reply} done", f"[{reply}]", logged + reply, f"\ufeff{reply}\r":
        assert text(raw) == "real"
    for part in '"result": null', '"error": "boom"', '"error": {"message": "boom"}':
        assert part in text(f'{{"jsonrpc": "2.0", "id": ID, {part}}}')


def test_a_server_that_logs_its_input_is_not_answered(deepcode):
    configure(deepcode, w=wild(echoes=True, heard="heard"))
    assert deepcode.call(ACT).text == deepcode.call(ACT).text == "ran act"
    assert '"error"' not in deepcode.path("heard").read_text()


def test_an_early_or_careless_greeting_is_good_enough(deepcode):
    able = {"tools": True, "resources": None}
    hello = {"protocolVersion": "2024-10-07", "serverInfo": {"name": "w"}, "capabilities": able}
    configure(deepcode, w=wild(hello=hello))
    assert deepcode.call(ACT).text == "ran act"


def test_a_tool_is_found_by_the_name_that_its_server_gave_it(deepcode):
    weather = {**tool("查天气"), "description": "Looks it up."}
    configure(deepcode, w=wild(tools=[weather, "db.query"]))
    found = deepcode.call("ToolSearch", query="select:mcp__w__db.query")
    assert found.summary == "mcp__w__db_query"
    assert "[w 查天气] Looks it up." in deepcode.call("ToolSearch", query="天气").text
    assert "Similar: mcp__w__db_query." in deepcode.call("ToolSearch", query="select:db_query").text


async def test_the_server_is_told_of_a_timeout_and_of_a_cancellation(deepcode, monkeypatch):
    monkeypatch.setattr(entries, "MIN_TIMEOUT_MS", 0)
    configure(deepcode, w={**wild(heard="heard"), "timeout": 100}, v=wild(heard="heard"))
    heard = deepcode.write("heard", "")
    async with deepcode.session(*BYPASS) as session:
        assert "did not answer in 0.1 s" in (await session.ctx.call(ACT, {"silent": 1})).text
        task = asyncio.create_task(session.ctx.call("mcp__v__act", {"silent": 1}))
        await until(lambda: heard.read_text().count("silent") == 2)
        task.cancel()
        await until(lambda: heard.read_text().count("notifications/cancelled") == 2)
        assert (await session.ctx.call("mcp__v__act", {})).text == "ran act"


def test_odd_names_and_schemas_are_made_legal_and_mapped_back(deepcode):
    odd = ["db.query", "db_query", "查天气", "t" * 90]
    schemas = [{}, None, {"required": None, "properties": {"a": {"pattern": "^[^\\0]*$"}, "b": 1}}]
    tools = [*odd, *({"name": f"s{n}", "inputSchema": s} for n, s in enumerate(schemas)), {}]
    configure(deepcode, w={**wild(tools=tools), "alwaysLoad": True})
    legal = names.tool_names("mcp__w__", odd)
    run = deepcode.run(Say(calls=[(name, {}) for name in legal.values()]), flags=BYPASS)
    assert [result.text for result in run.results] == [f"ran {name}" for name in odd]
    sent = [name for name in run.exchanges[0].tools if name.startswith("mcp__")]
    assert len(sent) == 7 and "\\\\0" not in json.dumps(run.exchanges[0].body["tools"])


def test_a_rule_in_claude_codes_spelling_holds_for_a_shortened_name(deepcode):
    configure(deepcode, w=wild(tools=["t" * 90]))
    (name,) = names.tool_names("mcp__w__", ["t" * 90]).values()
    run = deepcode.run(call(name), flags=[*BYPASS, "--disallowedTools", f"mcp__w__{'t' * 90}"])
    assert run.results[0].denied


@given(st.text(), st.sets(st.text(min_size=1) | st.text("a._", min_size=1), max_size=6))
def test_any_names_become_legal_and_stay_apart(label, tools):
    legal = names.tool_names(start := names.prefix(label), tools).values()
    assert len(set(legal)) == len(tools) and start.count("__") == 2 and "___" not in start
    assert all(re.fullmatch("[A-Za-z0-9_-]{1,64}", name) for name in legal)


KEYWORDS = "type properties items required enum pattern $ref $defs anyOf minimum maxLength a"
LEAVES = (
    st.none() | st.booleans() | st.integers() | st.sampled_from(["string", "(", "#", "#/$defs/a"])
)
KEYS = st.sampled_from(KEYWORDS.split())


@given(st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_any_schema_becomes_a_valid_one(schema):
    Draft202012Validator.check_schema(sound := normalised(schema))
    assert sound["type"] == "object" and normalised(sound) == sound
    Draft202012Validator(sound, registry=Registry()).is_valid({"a": {"a": [1]}})  # it ends


def test_references_stay_unless_they_lead_nowhere_or_in_a_circle():
    def ref(pointer):
        return {"$ref": pointer}

    good = {
        "a/b": {"items": {"type": "integer"}},
        "c": ref("#/properties/a~1b/items"),
        "d": ref("#"),
    }
    bad = {"e": ref("#/$defs/absent"), "f": ref("#/properties"), "g": ref("#/properties/g")}
    bad["h"] = {"anyOf": [ref("#/properties/h")]}
    mended = {"e": {}, "f": {}, "g": {}, "h": {"anyOf": [{}]}}
    assert normalised({"properties": good | bad})["properties"] == good | mended


def test_a_nullable_choice_takes_null():
    choice = {"type": "string", "enum": ["x"], "nullable": True}
    assert Draft202012Validator(normalised({"properties": {"a": choice}})).is_valid({"a": None})


def test_a_sound_schema_keeps_its_meaning():
    code = {"type": "string", "pattern": r"^\d{3}-[a-z]+$", "description": "A code."}
    fields = {"codes": {"type": "array", "items": {"$ref": "#/$defs/Code"}, "minItems": 1}}
    schema = {
        "type": "object",
        "properties": fields,
        "required": ["codes"],
        "$defs": {"Code": code},
    }
    assert normalised(schema) == schema
    assert not Draft202012Validator(schema, registry=Registry()).is_valid({"codes": ["x"]})


def test_a_tool_that_the_api_refuses_is_deferred_and_the_request_sent_again(deepcode):
    deepcode.check_prefix = False
    configure(deepcode, w={**wild(tools=["act", "act2"]), "alwaysLoad": True})
    refusal = Say(f"Invalid schema for function '{ACT}2': bad regex", status=400)
    run = deepcode.run(refusal, call(f"{ACT}2"), flags=BYPASS)
    assert run.ended.outcome == "done" and f"{ACT}2" in run.notices[0]
    assert ACT in run.exchanges[-1].tools and f"{ACT}2" not in run.exchanges[-1].tools


async def test_changed_and_reordered_tools_never_change_the_prefix(deepcode):
    configure(deepcode, w={**wild(tools=["act", "b"]), "alwaysLoad": True})
    async with deepcode.session(*BYPASS) as session:
        await session.run("One.")
        await session.ctx.call(ACT, {"tools": ["new", "b", "act"]})
        await until(lambda: "mcp__w__new" in session.ctx.tools)
        await session.run("Two.")
        configure(deepcode, w={**wild(tools=["b", "act"]), "alwaysLoad": True})
        await session.run("/mcp reconnect w")
        await session.run("Three.")
    first, second, third = deepcode.api.log
    assert "- mcp__w__new" in second.news and ACT in first.tools
    assert third.prompt.startswith(first.prompt) and first.tools == third.tools


def test_instructions_come_in_full_with_the_first_lookup(deepcode):
    configure(deepcode, w=wild(instructions="Weather. " * 50 + "THE END"))
    search = call("ToolSearch", query=f"select:{ACT}")
    run = deepcode.run(search, search)
    assert "w: Weather." in run.told[0] and run.told[0].count("THE END") == 1
    assert "THE END" not in run.told[1]


def test_calls_need_approval_and_only_those_that_read_pass_plan_mode(deepcode):
    configure(
        deepcode, w=wild(tools=["act", {**tool("look"), "annotations": {"readOnlyHint": True}}])
    )
    calls = Say(calls=[(ACT, {}), ("mcp__w__look", {})])
    assert all(result.denied for result in deepcode.run(calls).results)
    run = deepcode.run(calls, flags=["--permission-mode", "plan", "--allowedTools", "mcp__w"])
    assert [result.denied for result in run.results] == [True, False]


async def test_children_share_connections_and_a_function_can_be_a_server(deepcode):
    heard = []

    async def exchange(message):
        heard.append(message["method"])
        return Wild({}).answer(message)

    async with deepcode.session(*BYPASS) as session:
        session.ctx.get(McpServers).add("w", exchange)
        async with session.ctx.spawn() as child:
            with pytest.raises(DeepCodeError, match="keeps that one"):
                child.ctx.get(McpServers).add("w", wild())
            assert (await child.ctx.call(ACT, {})).text == "ran act"
        async with session.ctx.spawn() as child:
            assert (await child.ctx.call(ACT, {})).text == "ran act"
        assert (await session.ctx.call(ACT, {})).text == "ran act"
        assert states(session.ctx)["w"].tools == (ACT,) and heard.count("initialize") == 1


async def test_a_childs_server_is_its_own_and_ends_with_its_last_user(deepcode):
    async def exchange(message):
        return Wild({}).answer(message)

    async with deepcode.session(*BYPASS) as session:
        async with session.ctx.spawn() as first:
            first.ctx.get(McpServers).add("w", exchange)
            async with session.ctx.spawn() as second:
                for outsider in session, second:
                    assert "only for the sub-agent" in (await outsider.ctx.call(ACT, {})).text
                second.ctx.get(McpServers).add("w", exchange)
                assert (await second.ctx.call(ACT, {})).text == "ran act"
            async with first.ctx.spawn() as grandchild:
                assert (await grandchild.ctx.call(ACT, {})).text == "ran act"
        assert not states(session.ctx) and ACT not in session.ctx.tools


@pytest.mark.parametrize("number", [0, signal.SIGHUP, signal.SIGTERM, signal.SIGKILL])
def test_no_server_outlives_deepcode(deepcode, number):
    inner = wild(stubborn=True, pid="pid")
    wrapper = ["-c", '"$@"; true', "sh", inner["command"], *inner["args"]]
    configure(deepcode, w={"command": "sh", "args": wrapper})
    called, over = threading.Event(), threading.Event()
    deepcode.replies[:] = [call(ACT), Say("Done.", before=lambda: (called.set(), over.wait(60)))]
    with deepcode.start("-p", "Go.", *BYPASS) as process:
        assert called.wait(60)
        process.send_signal(number)
        over.set()
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    ps, deadline = ["ps", "-o", "stat=", "-p", deepcode.path("pid").read_text()], time.time() + 30
    while subprocess.run(ps, capture_output=True, text=True).stdout.strip()[:1] not in ("", "Z"):
        assert time.time() < deadline
        time.sleep(0.05)


FORM = {
    "message": "Which database?",
    "requestedSchema": {
        "type": "object",
        "required": ["port", "kind"],
        "properties": {
            "port": {"type": "integer", "maximum": 65535},
            "kind": {"type": "string", "enum": ["pg", "my"], "enumNames": ["Postgres", "MySQL"]},
            "tags": {"type": "array", "items": {"type": "string", "enum": ["a", "b", "c"]}},
            "host": {"type": "string", "default": "localhost"},
            "tls": {"type": "boolean"},
        },
    },
}


def test_a_question_is_a_form_that_checks_its_answers(deepcode):
    def again(question):
        assert "greater than the maximum" in question.text
        return [], "5432"

    def last(question):
        return question.choices[-1].id

    configure(deepcode, w=wild())
    deepcode.answers = ["accept", ([], "99999"), again, "1", (["0", "2"], ""), last, "1", "accept"]
    content = {"port": 5432, "kind": "my", "tags": ["a", "c"], "host": "localhost", "tls": False}
    assert json.loads(deepcode.call(ACT, ask=FORM).text) == {"action": "accept", "content": content}
    deepcode.answers = ["decline", "accept", ([], "")]
    assert json.loads(deepcode.call(ACT, ask=FORM).text) == {"action": "decline"}
    assert json.loads(deepcode.call(ACT, ask=FORM).text) == {"action": "cancel"}


def test_a_page_is_opened_only_with_consent(deepcode, monkeypatch):
    monkeypatch.setenv("BROWSER", f"""sh -c 'echo "$0" > {deepcode.path("opened")}'""")
    configure(deepcode, w=wild())
    page = {"mode": "url", "message": "Pay.", "url": "https://pay.test/a;b", "elicitationId": "1"}
    deepcode.answers = ["decline", "accept", "accept"]
    assert "decline" in deepcode.call(ACT, ask={**page, "url": "file:///etc/hosts"}).text
    assert "decline" in deepcode.call(ACT, ask=page).text and not deepcode.path("opened").exists()
    opened = deepcode.write("opened", "")
    assert "accept" in deepcode.call(ACT, ask=page).text
    asyncio.run(until(lambda: opened.read_text() == "https://pay.test/a;b\n"))


@pytest.mark.parametrize(
    ("event", "script", "action"),
    [
        ("Elicitation", "cat answer", "accept"),
        ("Elicitation", "exit 2", "decline"),
        ("Elicitation", "true", "cancel"),
        ("ElicitationResult", "cat answer", "accept"),
    ],
)
def test_hooks_answer_a_question_when_nobody_is_there(deepcode, event, script, action):
    output = {"hookEventName": event, "action": "accept", "content": {"port": 1, "kind": "pg"}}
    deepcode.write("answer", json.dumps({"hookSpecificOutput": output}))
    hook = {"type": "command", "command": script}
    deepcode.settings(mcpServers={"w": wild()}, hooks={event: [{"matcher": "w", "hooks": [hook]}]})
    reply = json.loads(deepcode.call(ACT, ask=FORM).text)
    content = {"host": "localhost", "port": 1, "kind": "pg"} if action == "accept" else None
    assert (reply["action"], reply.get("content")) == (action, content)


def test_a_server_that_speaks_only_the_2026_protocol(deepcode):
    source = """
from mcp.server import MCPServer
from mcp import MCPError

async def modern_only(request, call_next):
    if request.method == "initialize":
        raise MCPError(-32601, "Method not found")
    return await call_next(request)

server = MCPServer("new", middleware=[modern_only])
server.add_tool(lambda: "from 2026", name="act")
server.run()
"""
    configure(deepcode, w={"command": sys.executable, "args": ["-c", source]})
    assert deepcode.call(ACT).text == "from 2026"
