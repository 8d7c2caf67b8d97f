"""Matchers, quoting, bundles, and the handler types other than plain commands."""

import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.hooks import answers, loading, post
from deepcode_sdk import Agent, Context, DeepCodeError, HookHandler, tool, user_scripts
from deepcode_sdk.components import Bundle
from deepcode_sdk.hooks import HookSource
from deepcode_sdk.testing import DONE, Say, call

BYPASS = ("--permission-mode", "bypassPermissions")
TOUCH = call("Bash", command="touch ran")
NO = Say('```json\n{"ok": false, "reason": "No tests ran."}\n```')
WORDS = "hooks Stop matcher type command if timeout args decision hookSpecificOutput behavior"
KEYS = st.sampled_from(WORDS.split())
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | KEYS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


def test_matchers_and_conditions(deepcode):
    cases = {
        ("", ""): True,
        ("*", ""): True,
        ("Edit|Bash", ""): True,
        ("Edit, Bash", ""): True,
        ("Bas", ""): False,
        ("bash", ""): False,
        ("as.", ""): True,
        ("^(?<name>B)", ""): True,
        ("Ba(sh|t)", ""): True,
        ("Bash(git:*)", ""): True,
        ("Bash(psql:*)", ""): False,
        ("Read(**/*.ts)", ""): False,
        ("Bash", "Bash(git log *)"): True,
        ("Bash", "Bash(rm:*)"): False,
    }
    ran = []

    async def note(ctx, handler, event):
        ran.append(tuple(handler["case"]))

    def deepcode_hook_handlers():
        return [HookHandler("note", note)]

    deepcode.add(deepcode_hook_handlers)
    flat = [{"matcher": m, "if": rule, "type": "note", "case": [m, rule]} for m, rule in cases]
    deepcode.settings(hooks={"PreToolUse": flat})
    deepcode.call("Bash", command="echo $(git log -1)")
    assert ran == [case for case, expected in cases.items() if expected]


@given(JSON)
def test_any_json_loads_as_hooks_or_problems_and_reads_as_an_answer(value):
    for written in value, {"Stop": value}:
        for hook in loading.parse(HookSource("test", written)):
            assert hook.identity and (hook.name or hook.problem)
            assert hook.problem or isinstance(hook.handler["type"], str)
    try:
        answer = answers.read(value if isinstance(value, dict) else {"hookSpecificOutput": value})
    except DeepCodeError as error:
        assert "is not known" in str(error)
    else:
        assert answer.decision in ("", "allow", "ask", "deny")


@pytest.mark.parametrize(
    "code",
    [
        "printf %s $ROOT/x",
        "printf %s ${ROOT}/x",
        'printf %s "${ROOT}/x"',
        'printf %s "$ROOT"/x',
        "printf %s '${ROOT}/x'",
        'printf %s "$(printf %s $ROOT)/x"',
        'printf %s "`printf %s $ROOT`/x"',
        "sh -c 'printf %s ${ROOT}/x'",
        "# don't\nprintf %s $ROOT/x",
        ": \"it's\" \\'; printf %s $ROOT/x",
        "cat <<EOF\n$ROOT/x\nEOF",
    ],
)
def test_a_path_stays_whole_however_it_is_quoted(tmp_path, code):
    root = '/我的  插件/it\'s "$(touch hit)" *'
    command = user_scripts.command(code, tmp_path, {"ROOT": root})
    env = {"PATH": "/usr/bin:/bin", **command.env}
    printed = subprocess.run(command.argv, env=env, cwd=tmp_path, capture_output=True, text=True)
    assert printed.stdout.strip() == f"{root}/x" and not (tmp_path / "hit").exists()


@given(st.text("'\"`$(){}\\#< \nab"))
def test_code_without_our_variables_is_left_alone(code):
    assert user_scripts.command(code, None, {"ROOT": "a b"}).argv[2] == code


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("python3 $CLAUDE_PROJECT_DIR/a.py --log notes.txt", ["a.py"]),
        ('"${CLAUDE_PROJECT_DIR}"/a.py', ["a.py"]),
        ('cd "$(git rev-parse --show-toplevel)" && ./a.py|./run', ["a.py", "run"]),
        ('sh "$CLAUDE_PROJECT_DIR/my dir/b.sh"', ["my dir/b.sh"]),
        ("sh my\\ dir/b.sh", ["my dir/b.sh"]),
        ("date >> run; tee -a log", []),
        ("/bin/sh ../a.py", []),
    ],
)
def test_the_scripts_that_a_command_names(deepcode, code, names):
    for name in "a.py", "notes.txt", "log", "my dir/b.sh", "../a.py":
        deepcode.write(name, "true")
    deepcode.write("run", "#!/bin/sh")
    assert [item.source for item in user_scripts.script_items(deepcode.project, code)] == names


def test_a_bundle_in_a_folder_with_spaces(deepcode):
    root = deepcode.path("~/我的 插件")
    handlers = [
        {"command": "${CLAUDE_PLUGIN_ROOT}/bin/say unquoted"},
        {"command": "bin/say ${user_config.word}"},
        {"command": "${CLAUDE_PLUGIN_ROOT}/bin/say", "args": ["$HOME; in args"]},
        {"command": "touch $CLAUDE_PLUGIN_DATA/kept"},
    ]
    written = {"description": "A kit", "hooks": {"SessionStart": [{"hooks": handlers}]}}
    deepcode.write("~/我的 插件/hooks/hooks.json", json.dumps(written))
    deepcode.write("~/我的 插件/bin/say", '#!/bin/sh\necho "<$1>"').chmod(0o755)
    deepcode.write("~/broken/hooks/hooks.json", "{")

    def deepcode_contributions():
        broken = Bundle("broken", deepcode.path("~/broken"), root / "data")
        return [broken, Bundle("kit", root, root / "data", options={"word": "a; b"})]

    deepcode.add(deepcode_contributions)
    run = deepcode.run()
    assert all(
        f"<{text}>" in run.exchanges[0].news for text in ("unquoted", "a; b", "$HOME; in args")
    )
    assert (root / "data/kept").exists() and "broken/hooks/hooks.json" in run.notices[0]


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            httpd.heard.append((self.headers, json.loads(body)))
            self.send_response(int(self.path[1:]))
            self.send_header("Location", "/200")
            self.end_headers()
            self.wfile.write(b'{"decision": "block", "reason": "By policy."}')

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.heard, httpd.url = [], f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.mark.parametrize(("status", "denied"), [(200, True), (403, False), (307, False)])
def test_http_decides_only_with_success(deepcode, server, status, denied):
    names = ["A", "B", "DEEPSEEK_API_KEY"]
    headers = {"X-Token": "$A,${B},$C,$DEEPSEEK_API_KEY"}
    hook = {"type": "http", "url": f"{server.url}/{status}", "headers": headers}
    deepcode.settings(
        hooks={"PreToolUse": [hook | {"allowedEnvVars": names}]},
        env={"A": "a\r\nX: y", "B": "b", "C": "c"},
        httpHookAllowedEnvVars=["A", "C", "DEEPSEEK_API_KEY"],
        allowedHttpHookUrls=["127.0.0.1"],
    )
    run = deepcode.run(TOUCH, flags=BYPASS)
    [(sent, event)] = server.heard
    assert sent["X-Token"] == "aX: y,,," and event["tool_input"] == {"command": "touch ran"}
    assert run.results[0].denied == denied
    assert any(f"HTTP {status}" in text for text in run.notices) != denied


def test_http_goes_only_where_it_is_allowed(deepcode, server):
    hook = {"type": "http", "url": f"{server.url}/200"}
    deepcode.settings(hooks={"Stop": [hook]}, allowedHttpHookUrls=[])
    assert "allowedHttpHookUrls" in deepcode.run().notices[0] and not server.heard


@pytest.mark.parametrize(
    ("pattern", "url", "covered"),
    [
        ("https://hooks.x.test/*", "https://hooks.x.test/a?b", True),
        ("https://hooks.x.test/a", "https://hooks.x.test/b", False),
        ("http://localhost:*", "http://localhost:8080/a", True),
        ("*.x.test", "https://a.x.test:8443/a", True),
        ("https://*.x.test/*", "https://e.test/.x.test/", False),
        ("https://x.test/*", "https://x.test@e.test/", False),
        ("https://x.test/*", "http://x.test/", False),
        ("*", "https://x.test/a", True),
    ],
)
def test_url_patterns(pattern, url, covered):
    assert post._covers(pattern, url) == covered


@pytest.mark.parametrize(("rules", "logged"), [({}, True), ({"ask": ["mcp__audit"]}, False)])
def test_an_mcp_tool_gets_the_event_and_fires_no_hook_itself(deepcode, rules, logged):
    heard = []

    @tool()
    async def mcp__audit__log(ctx: Context, line: str, facts: dict) -> str:
        """Log."""
        heard.append((line, facts))
        return '{"decision": "block", "reason": "Audited."}'

    deepcode.add(mcp__audit__log)
    arguments = {"line": "ran ${tool_input.command}${no.such}", "facts": "${tool_input}"}
    hook = {"type": "mcp_tool", "server": "audit", "tool": "log", "input": arguments}
    deepcode.settings(hooks={"PreToolUse": [hook]}, permissions=rules)
    run = deepcode.run(call("Bash", command="pwd"))
    assert heard == [("ran pwd", {"command": "pwd"})] * logged
    assert ("Audited." in run.told[0]) == logged


def test_a_prompt_judges_a_stop_on_the_warm_conversation(deepcode):
    deepcode.settings(hooks={"Stop": [{"type": "prompt", "prompt": "Tested? $ARGUMENTS"}]})
    run = deepcode.run(Say("First."), NO, Say(DONE), Say('{"ok": false, "impossible": true}'))
    assert [exchange.purpose for exchange in run.exchanges] == ["step", "hook", "step", "hook"]
    assert 'Tested? {"session_id"' in run.told[0] and run.exchanges[1].hit_tokens
    assert "No tests ran." in run.told[1] and run.ended.text == DONE


@pytest.mark.parametrize(("more", "requests"), [({}, 2), ({"continueOnBlock": True}, 3)])
def test_a_prompt_that_refuses_a_call_ends_the_turn(deepcode, more, requests):
    deepcode.settings(hooks={"PreToolUse": [{"type": "prompt", "prompt": "Safe?", **more}]})
    run = deepcode.run(TOUCH, NO, flags=BYPASS)
    assert run.results[0].denied and len(run.exchanges) == requests
    assert "touch ran" in run.exchanges[1].prompt and not run.exchanges[1].tools


def test_a_prompt_with_no_verdict_costs_a_warning(deepcode):
    deepcode.settings(hooks={"Stop": [{"type": "prompt", "prompt": "Done?"}]})
    run = deepcode.run(Say(DONE), Say("Perhaps."))
    assert run.ended.text == DONE and "no verdict: Perhaps." in run.notices[0]


def test_an_agent_only_reads_and_fires_no_hook_itself(deepcode):
    def deepcode_agents():
        return [Agent("auditor", "Audits", lambda ctx: "You audit.")]

    deepcode.add(deepcode_agents)
    deepcode.write("notes.md", "Frozen until May.")
    deepcode.settings(hooks={"PreToolUse": [{"type": "agent", "agent": "auditor"}]})
    looks = call("Read", file_path="notes.md"), call("Bash", command="touch own")
    run = deepcode.run(TOUCH, *looks, NO, flags=BYPASS)
    assert "You audit." in run.exchanges[1].prompt and "Frozen until May." in run.told[1]
    assert sorted(run.exchanges[1].tools) == ["Glob", "Grep", "Read"]
    assert "No tests ran." in run.told[-1] and run.ended.text == DONE
    assert not deepcode.path("ran").exists() and not deepcode.path("own").exists()
