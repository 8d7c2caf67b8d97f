"""Where servers come from, which may run, and the commands that manage them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.mcp import entries
from deepcode_sdk import App, DeepCodeError
from deepcode_sdk.components import Bundle
from deepcode_sdk.mcp import McpServers

from .mcp_peers import BYPASS, configure, listing, notices, shown, states, wild


def named(label):
    return {"command": label}


def found(deepcode, *flags):
    """Each server that may run, and its command."""
    return {
        s.name: s.target for s in states(deepcode.open(*flags)).values() if s.status != "disabled"
    }


@pytest.fixture
def cli(deepcode, capsys, monkeypatch):
    monkeypatch.chdir(deepcode.project)

    def run(*arguments):
        assert App().main(["mcp", *arguments]) == 0
        return capsys.readouterr().out

    return run


def test_the_whole_entry_of_the_strongest_scope_counts(deepcode):
    def each(names, label):
        return dict.fromkeys(names, named(label))

    local = {str(deepcode.project): {"mcpServers": each("efg", "claude-local")}}
    state = {"mcpServers": each("abcdefg", "claude"), "projects": local}
    deepcode.write("~/.claude.json", json.dumps(state))
    configure(deepcode, **each("bcdefg", "user"))
    deepcode.settings(mcpServers=each("cdefg", "settings"))
    deepcode.write(".mcp.json", listing(**each("defg", "project")))
    deepcode.write(".deepcode/mcp.local.json", json.dumps(each("fg", "local")))
    flag = "--mcp-config", listing(g=named("flag"))
    order = ["claude", "user", "settings", "project", "claude-local", "local", "flag"]
    assert list(found(deepcode, "--trust", *flag).values()) == order
    assert found(deepcode, "--strict-mcp-config", *flag) == {"g": "flag"}
    assert found(deepcode)["d"] == "settings" and found(deepcode, "--bare") == {}
    deepcode.settings(compat={"claude": False})
    assert set(found(deepcode, "--trust").values()) == {"user", "local"}


def test_a_large_claude_json_is_read_again_only_when_it_changes(deepcode, monkeypatch):
    state = {"projects": {"/else": {"history": "x" * 200_000, "mcpServers": {"a": named("a")}}}}
    path = deepcode.write("~/.claude.json", json.dumps(state))
    assert found(deepcode) == {}
    with monkeypatch.context() as patch:
        read = type(path).read_bytes
        patch.setattr(type(path), "read_bytes", lambda p: pytest.fail() if p == path else read(p))
        assert found(deepcode) == {}
    path.write_text(json.dumps({**state, "mcpServers": {"b": named("b")}}))
    assert found(deepcode) == found(deepcode) == {"b": "b"}


def test_trust_approves_the_projects_servers_with_one_question(deepcode):
    def trust(question):
        assert "MCP server w" in question.display.rows[1] and "NODE_OPTIONS" in str(
            question.display
        )
        return "trust"

    entry = {**named("tool"), "env": {"NODE_OPTIONS": "-r x"}}
    deepcode.write(".mcp.json", listing(w=entry))
    assert found(deepcode) == {} and "MCP server w (.mcp.json)" in notices(deepcode)[0]
    assert "not trusted" in deepcode.run(prompt="/mcp enable w").ended.text
    deepcode.answers = [trust]
    assert found(deepcode) == found(deepcode) == {"w": "tool"}
    deepcode.answers = None
    deepcode.write(".mcp.json", listing(w={**entry, "cwd": "/"}))
    assert found(deepcode) == {}


@pytest.mark.parametrize(
    ("settings", "running"),
    [
        ({}, "ab"),
        ({"disabledMcpjsonServers": ["a"], "enableAllProjectMcpServers": True}, "b"),
        ({"enabledMcpjsonServers": ["a"]}, "a"),
        ({"enabledMcpjsonServers": ["a"], "enableAllProjectMcpServers": True}, "ab"),
        ({"enableAllProjectMcpServers": False}, ""),
    ],
)
def test_the_approval_settings(deepcode, settings, running):
    deepcode.write(".mcp.json", listing(a=named("a"), b=named("b")))
    deepcode.write(".claude/settings.local.json", json.dumps(settings))
    assert found(deepcode) == {} and "".join(found(deepcode, "--trust")) == running


def test_variables_are_filled_in_and_our_key_is_not_passed_on(deepcode, monkeypatch):
    monkeypatch.setenv("GIVEN", "1")
    env = {"A": "${GIVEN}-${ABSENT:-2}-${ABSENT}", "B": "${DEEPSEEK_API_KEY}", "C": 3}
    deepcode.write(".mcp.json", listing(w={**wild(), "env": env}))
    deepcode.open("--trust", *BYPASS)
    seen = [deepcode.call("mcp__w__act", variable=n).text for n in (*"ABC", "DEEPSEEK_API_KEY")]
    assert seen == ["1-2-${ABSENT}", "${DEEPSEEK_API_KEY}", "3", "unset"]
    assert notices(deepcode) == [
        "MCP server w: These variables are not set: ABSENT, DEEPSEEK_API_KEY"
    ]


def test_a_bundles_server(deepcode):
    entry = {**wild(), "env": {"A": "${CLAUDE_PLUGIN_ROOT} ${user_config.key}"}}
    root = deepcode.write("~/kit/.mcp.json", json.dumps({"db": entry})).parent

    def deepcode_contributions():
        return [Bundle("kit", root, root, options={"key": "k"}, secret=("key",))]

    deepcode.add(deepcode_contributions)
    assert deepcode.call("mcp__plugin_kit_db__act", variable="A").text == f"{root} k"


def test_a_broken_file_costs_only_its_own_servers_unless_it_was_named(deepcode):
    deepcode.write("~/.deepcode/mcp.json", '{"mcpServers": {"a" {}}}')
    deepcode.write("~/.claude.json", "{half")
    deepcode.settings(mcpServers={"b": named("b")})
    assert found(deepcode) == {"b": "b"} and "mcp.json:1:21" in notices(deepcode)[0]
    for source, problem in ("absent.json", "no file"), ('{"command": "x"}', "write the servers as"):
        with pytest.raises(DeepCodeError, match=problem):
            deepcode.open("--mcp-config", source)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ({"command": "npx -y 'a b'"}, {"argv": ("npx", "-y", "a b")}),
        ({"command": "/My Apps/x", "args": None}, {"argv": ("/My Apps/x",)}),
        ({"command": "x", "args": ["--port", 80]}, {"argv": ("x", "--port", "80")}),
        ({"command": "x", "timeout": 60, "autoApprove": []}, {"timeout": 0}),
        ({"command": "x", "timeout": 60_000}, {"timeout": 60_000}),
        ({"url": "https://a.test/sse?key=1"}, {"transport": "sse"}),
        ({"url": "https://a.test/sse", "type": "streamable-http"}, {"transport": "http"}),
        ({"url": "https://a.test", "transport": "sse"}, {"transport": "sse"}),
    ],
)
def test_entries_as_people_write_them(written, expected):
    assert expected.items() <= entries.parse(written, {})._asdict().items()


FIELDS = st.sampled_from(
    [
        "type",
        "command",
        "args",
        "env",
        "url",
        "headers",
        "oauth",
        "timeout",
        "scopes",
        "callbackPort",
    ]
)
VALUES = st.none() | st.floats() | st.text() | st.sampled_from(["http://[", "http://a.test", "sse"])


@given(st.recursive(VALUES, lambda inner: st.lists(inner) | st.dictionaries(FIELDS, inner)))
def test_any_entry_is_usable_or_explained(written):
    assert isinstance(entries.target(written), str)
    try:
        entry = entries.parse(written, {})
    except DeepCodeError as error:
        assert str(error).startswith("Its ")
    else:
        assert entry.argv or entry.url


def test_add_list_get_and_remove(deepcode, cli):
    entry = wild()
    cli("add", "w", "-e", "API_TOKEN=hush=hush", "--", entry["command"], *entry["args"])
    assert "/mcp.local.json" in deepcode.path(".deepcode/.gitignore").read_text()
    (state,) = json.loads(cli("list", "--json"))
    assert (state["status"], state["scope"], state["tools"]) == (
        "connected",
        "local",
        ["mcp__w__act"],
    )
    assert "mcp__w__act" in (about := cli("get", "w")) and "hush" not in about
    with pytest.raises(DeepCodeError, match="already"):
        cli("add", "w", "other")
    user = deepcode.write("~/.deepcode/mcp.json", '{\n  // mine\n  "mcpServers": {}\n}')
    cli("add", "-s", "user", "-t", "sse", "w", "https://a.test/x", "-H", "X-Key: a:b")
    assert "// mine" in user.read_text() and '"X-Key": "a:b"' in user.read_text()
    with pytest.raises(DeepCodeError, match="user, local"):
        cli("remove", "w")
    cli("remove", "w", "-s", "user")
    cli("remove", "w")
    cli("add-json", "-s", "project", "天气", '{"command": "x"}')
    assert found(deepcode) == {"天气": "x"}


def test_claude_codes_files_are_never_written(deepcode, cli):
    theirs = deepcode.write("~/.claude.json", text := listing(w=named("w")))
    with pytest.raises(DeepCodeError, match="deepcode mcp disable w"):
        cli("remove", "w")
    assert "turned off" in cli("disable", "w") and found(deepcode) == {}
    assert "turned on" in cli("enable", "w") and theirs.read_text() == text


async def test_the_menu_turns_a_server_off_and_the_project_remembers(deepcode):
    configure(deepcode, w=wild())
    deepcode.answers = ["w", "disable"]
    async with deepcode.session() as session:
        await session.ctx.get(McpServers).ready()
        await session.run("/mcp")
        assert "disabled" in shown(deepcode) and "mcp__w__act" not in session.ctx.tools
    async with deepcode.session() as session:
        assert states(session.ctx)["w"].status == "disabled"
        await session.run("/mcp enable w")
        assert "mcp__w__act" in session.ctx.tools


def test_the_doctor_names_what_is_wrong(deepcode):
    configure(deepcode, good=wild(), gone=named("absent"), odd={"type": "ws"}, key=named("${KEY}"))
    report = deepcode.cli("doctor").stdout
    for text in "absent was not found", "Its type is ws", "not set: KEY", "good: /":
        assert text in report
