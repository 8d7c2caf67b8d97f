"""The control protocol, driven over the real command's pipes."""

import json
import os
import select
import signal
import subprocess
import threading
from contextlib import ExitStack, suppress
from uuid import UUID

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.headless import incoming
from deepcode_sdk import DeepCodeError
from deepcode_sdk.testing import DONE, Say, call

HOSTED = ("--output-format", "stream-json", "--input-format", "stream-json")
ASKS = ("--permission-prompt-tool", "stdio")
ALLOW = {"behavior": "allow"}


def write(name):
    return call("Write", file_path=name, content="x")


def user(content, **more):
    return {"type": "user", "message": {"role": "user", "content": content}, **more}


def blocks(lines, kind):
    said = (line for line in lines if isinstance(line.get("message"), dict))
    listed = (line["message"]["content"] for line in said)
    return [
        b for content in listed if isinstance(content, list) for b in content if b["type"] == kind
    ]


class Host:
    """`handlers` answer the agent's requests by subtype. One that returns `None` stays silent."""

    def __init__(self, process, handlers):
        self.process, self.handlers, self.lines = process, handlers, []

    def send(self, line):
        self.process.stdin.write(json.dumps(line).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, kind):
        while raw := self.process.stdout.readline():
            self.lines.append(line := json.loads(raw))
            if line["type"] == kind:
                return line
            if line["type"] == "control_request":
                answer = self.handlers[line["request"]["subtype"]](line["request"])
                body = {"subtype": "success", "request_id": line["request_id"], "response": answer}
                if answer is not None:
                    self.send({"type": "control_response", "response": body})
        pytest.fail(self.process.stderr.read().decode())

    def control(self, subtype, **fields):
        request = {"subtype": subtype, **fields}
        self.send({"type": "control_request", "request_id": "r", "request": request})
        response = self.until("control_response")["response"]
        return response.get("error") or response["response"]

    def ask(self, content, **more):
        self.send(user(content, **more))
        return self.until("result")

    def end(self):
        self.process.stdin.close()
        return self.process.wait(60)


@pytest.fixture
def host(deepcode):
    with ExitStack() as stack:

        def start(*flags, **handlers):
            process = stack.enter_context(deepcode.start(*HOSTED, *flags, stdin=subprocess.PIPE))
            stack.callback(process.kill)
            watchdog = threading.Timer(120, process.kill)
            watchdog.start()
            stack.callback(watchdog.cancel)
            return Host(process, handlers)

        yield start


def test_turns_share_a_session_that_the_host_can_steer(deepcode, host):
    agent = host("--system-prompt=", "--replay-user-messages")
    assert "compact" in [c["name"] for c in agent.control("initialize")["commands"]]
    deepcode.replies[:] = [write("a.txt")]
    first = agent.ask("One.")
    assert first["permission_denials"][0]["tool_name"] == "Write" and first["result"] == DONE
    assert agent.control("set_permission_mode", mode="acceptEdits") == {"mode": "acceptEdits"}
    assert agent.control("set_model", model="pro") == {}
    deepcode.replies[:] = [write("a.txt")]
    second = agent.ask([{"type": "text", "text": "Two."}], uuid="mine")
    assert (second["session_id"], second["permission_denials"]) == (first["session_id"], [])
    assert second["total_cost_usd"] > first["total_cost_usd"] and second["num_turns"] == 2
    assert [line["uuid"] for line in agent.lines if line.get("isReplay")][1] == "mine"
    last = deepcode.api.log[-1]
    assert last.body["model"] == "deepseek-v4-pro" and "One." in last.prompt
    made = deepcode.path("a.txt")
    assert made.exists()
    assert agent.control("rewind_files", user_message_id="mine")["filesChanged"] == [str(made)]
    assert not made.exists() and agent.control("get_context_usage")["totalTokens"] > 0
    agent.ask("/clear")
    assert agent.ask("Three.")["session_id"] != first["session_id"]
    assert "One." not in deepcode.api.log[-1].prompt and agent.end() == 0


def test_the_host_approves_amends_denies_and_answers(deepcode, host):
    question = {"question": "Which?", "options": [{"label": "A"}, {"label": "B"}]}
    answers = [
        lambda r: {"behavior": "deny", "message": "Not that one."},
        lambda r: {"behavior": "maybe"},
        lambda r: ALLOW | {"updatedInput": r["input"] | {"answers": {"Which?": "B"}}},
        lambda r: ALLOW | {"updatedInput": r["input"] | {"content": "amended"}},
        lambda r: ALLOW | {"updatedPermissions": r["permission_suggestions"]},
    ]
    deepcode.write(".claude/settings.json", '{"permissions": {"allow": ["Write"]}}')  # untrusted
    asking = call("AskUserQuestion", questions=[question])
    deepcode.replies[:] = [write("a"), write("b"), asking, write("c"), write("d"), write("e")]
    agent = host(*ASKS, can_use_tool=lambda request: answers.pop(0)(request))
    assert len(agent.ask("Go.")["permission_denials"]) == 2 and agent.end() == 0
    made = {path.name: path.read_text() for path in deepcode.project.glob("?")}
    assert made == {"c": "amended", "d": "x", "e": "x"}
    assert "Not that one." in deepcode.api.log[1].news and "A: B" in deepcode.api.log[3].news
    asked = [line["request"]["tool_use_id"] for line in agent.lines if "request" in line]
    assert asked == [block["id"] for block in blocks(agent.lines, "tool_use")][:5]


def test_the_hosts_hooks_tools_and_agents(deepcode, host):
    def server(request):
        message = request["message"]
        version = message.get("params", {}).get("protocolVersion")
        about = {"protocolVersion": version, "serverInfo": {"name": "calc", "version": "1"}}
        results = {
            "initialize": {**about, "capabilities": {"tools": {}}},
            "tools/list": {"tools": [{"name": "add", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": "It is 42."}]},
        }
        result = results.get(message["method"])
        body = {"result": result} if result else {"error": {"code": -32601, "message": "no"}}
        return {"mcp_response": {"jsonrpc": "2.0", "id": message.get("id"), **body}}

    def hook(request):
        reason = f"{request['callback_id']} saw {request['input']['tool_input']['pattern']}"
        verdict = {"permissionDecision": "deny", "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **verdict}}

    config = json.dumps({"mcpServers": {"calc": {"type": "sdk", "name": "calc"}}})
    flags = "--mcp-config", config, "--allowedTools", "mcp__calc", "--include-hook-events"
    agent = host(*flags, mcp_message=server, hook_callback=hook)
    hooks = {"PreToolUse": [{"matcher": "Glob", "hookCallbackIds": ["h1"]}]}
    agents = {"scout": {"description": "Looks.", "prompt": "You scout."}}
    agent.control("initialize", hooks=hooks, agents=agents)
    deepcode.replies[:] = [
        call("CallTool", name="mcp__calc__add", arguments={"a": 1}),
        call("Task", prompt="Look.", subagent_type="scout"),
        call("Glob", pattern="*.py"),
    ]
    assert agent.ask("Go.")["result"] == DONE
    add, task, glob = blocks(agent.lines, "tool_use")
    assert (add["name"], add["input"]) == ("mcp__calc__add", {"a": 1})
    assert "It is 42." in deepcode.api.log[1].news and "h1 saw *.py" in deepcode.api.log[3].news
    childs = [line for line in agent.lines if line.get("parent_tool_use_id") == task["id"]]
    assert blocks(childs, "tool_use") == [glob] and len(blocks(childs, "tool_result")) == 1
    assert blocks(childs, "text") == [{"type": "text", "text": "Look."}]  # and not its answer
    assert {"hook_started", "hook_response"} <= {line.get("subtype") for line in agent.lines}
    assert agent.control("mcp_status")["mcpServers"][0]["tools"] == [{"name": "add"}]
    assert agent.control("mcp_reconnect", serverName="calc") == {}
    assert agent.control("mcp_toggle", serverName="calc", enabled=False) == {}
    assert agent.control("mcp_status")["mcpServers"][0]["status"] == "disabled"


def test_a_host_chooses_skills_verbatim_prompts_and_where_to_resume(deepcode, host):
    deepcode.write("notes.txt", "plover")
    for name in "kept", "hidden":
        deepcode.write(
            f"~/.deepcode/skills/{name}/SKILL.md", f"---\ndescription: Is {name}.\n---\nGo."
        )
    agent = host()
    agent.control(
        "initialize", skills=["kept"], forwardSubagentText=True, systemPrompt=["A.", "B."]
    )
    deepcode.replies[:] = [
        call("Skill", skill="hidden"),
        call("Task", prompt="Look."),
        Say("Seen."),
    ]
    name = agent.ask("/clear @notes.txt", client_composed=True)["session_id"]
    sent = deepcode.api.log[0].prompt
    assert "/clear @notes.txt" in sent and "Is kept." in sent and "A.\n\nB." in sent
    assert "plover" not in sent and "Is hidden." not in sent
    assert blocks(agent.lines, "tool_result")[0]["is_error"]
    childs = [line for line in agent.lines if line.get("parent_tool_use_id")]
    assert [block["text"] for block in blocks(childs, "text")] == ["Look.", "Seen."]
    uuids = [line["uuid"] for line in agent.lines if "uuid" in line]
    assert len(set(uuids)) == len(uuids) and {UUID(text).version for text in uuids} == {4}
    at = [line["uuid"] for line in agent.lines if line["type"] == "assistant"][-1]
    agent.ask("See @notes.txt", uuid="second")
    assert "plover" in deepcode.api.log[-1].news and agent.end() == 0

    resume = "-p", "Again.", "--resume", name, "--resume-session-at"
    for flags, problem in [(["nope"], "no message"), ([at, "--resume-drops-turn=x"], "rejected")]:
        refused = deepcode.cli(*resume, *flags)
        assert (refused.code, refused.exchanges) == (1, []) and problem in refused.stderr
    assert deepcode.cli(*resume, at, "--resume-drops-turn=second").code == 0
    assert "Seen." in (sent := deepcode.api.log[-1].prompt) and "plover" not in sent


def test_interrupt_withdraws_a_question_and_a_job_can_be_stopped(deepcode, host):
    job = call("Bash", command="sleep 600", run_in_background=True)
    deepcode.replies[:] = [job, write("a")]
    agent = host(*ASKS, "--allowedTools", "Bash")
    agent.send(user("Go."))
    asked = agent.until("control_request")
    assert agent.control("interrupt") == {}
    assert agent.until("control_cancel_request")["request_id"] == asked["request_id"]
    assert agent.until("result")["is_error"] and not deepcode.path("a").exists()
    [started] = [line for line in agent.lines if line.get("subtype") == "task_started"]
    assert agent.control("stop_task", task_id=started["task_id"]) == {}
    assert agent.ask("Again.")["result"] == DONE
    ended = [line["status"] for line in agent.lines if line.get("subtype") == "task_notification"]
    assert ended == ["stopped"]
    agent.process.send_signal(signal.SIGTERM)
    assert agent.process.wait(60) == 143


def test_bad_input_gets_errors_and_the_session_goes_on(host):
    agent = host()
    for raw in b"{oops", b"[1]", b"\xff\xfe", b'{"type":"x"}', b'{"type":"control_request"}':
        agent.process.stdin.write(raw + b"\r\n\n")
    assert "no control request 'dance'" in agent.control("dance")
    faults = [line["line"] for line in agent.lines if line.get("subtype") == "input_error"]
    assert faults == [1, 3, 5, 7, 9]
    assert '"mode" must be a string' in agent.control("set_permission_mode", mode=3)
    assert "Choose from" in agent.control("set_permission_mode", mode="wild")
    assert "must be a string" in agent.control("set_model", model=9)
    assert "No prompt" in agent.control("rewind_files", user_message_id="none")
    assert "first line" in agent.control("initialize")
    for content in "", 7, [{"type": "document"}], [{"type": "image", "source": {"data": "abcd"}}]:
        assert agent.ask(content)["is_error"]
    assert agent.ask("Go.")["result"] == DONE and agent.end() == 1
    assert b"Traceback" not in agent.process.stderr.read()


_KEYS = st.sampled_from(["message", "content", "type", "text", "source", "data"])
_LEAVES = st.none() | st.integers() | st.sampled_from(["text", "image", "", "\ud800", "aGk="])


@given(st.recursive(_LEAVES, lambda x: st.lists(x, max_size=2) | st.dictionaries(_KEYS, x)))
def test_any_content_is_a_prompt_or_a_clear_error(content):
    with suppress(DeepCodeError):
        assert incoming.prompt_of(incoming.message_of(json.dumps(user(content)).encode())).text


def test_prompts_from_a_file_are_all_answered_and_nobody_approves(deepcode):
    path = deepcode.write("~/in.jsonl", "\n".join(json.dumps(user(t)) for t in ("One.", "Two.")))
    deepcode.replies[:] = [write("a"), Say("1"), Say("2")]
    with path.open() as stdin, deepcode.start(*HOSTED, *ASKS, stdin=stdin) as process:
        lines = [json.loads(line) for line in process.stdout]
    assert [line["result"] for line in lines if line["type"] == "result"] == ["1", "2"]
    assert process.returncode == 0 and not deepcode.path("a").exists()


def test_a_host_that_vanishes_leaves_no_process(deepcode, host):
    os.mkfifo(pipe := deepcode.path("pipe"))
    deepcode.replies[:] = [call("Bash", command="(echo up; sleep 600) > pipe")]
    agent = host("--dangerously-skip-permissions")
    agent.send(user("Go."))
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as held:
        assert select.select([held], [], [], 60)[0] and held.read(3) == b"up\n"
        agent.process.stdout.close()
        assert agent.end() == 141
        assert select.select([held], [], [], 60)[0] and held.read(1) == b""  # no writer is left
    assert b"Traceback" not in agent.process.stderr.read()


def test_a_session_that_cannot_open_fails_the_greeting(host):
    agent = host("--continue")
    assert "no session to continue" in agent.control("initialize") and agent.end() == 1


def test_partial_messages_add_up_and_a_plugin_cannot_print_among_them(deepcode, install):
    install(
        "noisy",
        """
        import os, subprocess
        print("loading", flush=True)
        @hookimpl
        def deepcode_before_step(ctx):
            print("printed")
            os.write(1, b"written")
            subprocess.run(["echo", "echoed"])
        """,
    )
    replies = [Say("Lost.", cut_events=2), Say("Reading.", [("Glob", {"pattern": "*"})])]
    flags = "--output-format", "stream-json", "--include-partial-messages"
    done = deepcode.cli("-p", "Go.", *flags, replies=replies)
    assert all(word in done.stderr for word in ("loading", "printed", "written", "echoed"))
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    built = {}
    for event in (line["event"] for line in lines if line["type"] == "stream_event"):
        if event["type"] == "message_start":
            parts = built[event["message"]["id"]] = []
        elif event["type"] == "content_block_start":
            parts.append("")
        elif event["type"] == "content_block_delta":
            parts[event["index"]] += list(event["delta"].values())[1]
    _lost, first, second = built
    assert [part.strip() for part in built[first][1:]] == ["Reading.", '{"pattern": "*"}']
    assert {x["message"]["id"] for x in lines if x["type"] == "assistant"} == {first, second}
    assert sum(x.get("event", {}).get("type") == "message_stop" for x in lines) == 3


def test_a_tool_can_be_the_approver(deepcode, install):
    install(
        "gate",
        """
        import json
        @tool
        def approve(tool_name: str, input: dict, tool_use_id: str):
            return json.dumps({"behavior": "allow" if input["file_path"].endswith("a") else "deny"})
        @hookimpl
        def deepcode_tools():
            return [approve]
        """,
    )
    flags = "--permission-prompt-tool", "approve"
    done = deepcode.cli("-p", "Go.", *flags, replies=[write("a"), write("b")])
    assert done.code == 3 and [path.name for path in deepcode.project.glob("?")] == ["a"]
