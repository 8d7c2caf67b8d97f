"""Rules on paths, tools and effects; the modes; and the commands that show and change them."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deepcode_builtin.policy.rules import parse_rule, split_rules
from deepcode_sdk import Call, Effect, Mode, hookimpl
from deepcode_sdk.permissions import EFFECTS, MODE, Permissions, mode_before, next_mode
from deepcode_sdk.protocol import Configure, Notice, Shown
from deepcode_sdk.testing import Say, call

MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
TABLE = {
    "read-in-cwd": "allow allow allow allow allow allow",
    "read-out-cwd": "ask ask ask review deny allow",
    "write-in-cwd": "ask allow deny review deny allow",
    "write-out-cwd": "ask ask deny review deny allow",
    "delete-in-cwd": "ask allow deny review deny allow",
    "delete-out-cwd": "ask ask deny review deny allow",
    "query-git-log": "allow allow allow allow allow allow",
    "mutate-git-log": "ask ask deny review deny allow",
    "network": "ask ask ask review deny allow",
    "mcp": "ask ask deny review deny allow",
    "unknown": "ask ask deny review deny allow",
}


def effect_of(deepcode, name):
    if name.endswith("-cwd"):
        return name.split("-")[0], str(deepcode.path("a" if "-in-" in name else "~/a"))
    commands = {"query-git-log": "git log", "mutate-git-log": "git commit"}
    return ("execute", commands[name]) if name in commands else (name, "")


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_against_every_effect(judge, deepcode, mode):
    deepcode.api.script = lambda _: Say('{"decision": "allow", "reason": "Reviewed."}')
    verdict, found = judge("--mode", mode), {}
    for name in EFFECTS:
        answer = verdict("", "Tool", [effect_of(deepcode, name)])
        assert name in answer.labels
        found[name] = "review" if "Reviewed." in answer.reason else answer.decision
    assert found == {name: row.split()[MODES.index(mode)] for name, row in TABLE.items()}


@pytest.mark.parametrize("decision", ["allow", "ask", "deny"])
def test_every_effect_is_a_rule(judge, deepcode, decision):
    mode = "default" if decision == "allow" else "bypassPermissions"
    for name in EFFECTS:
        verdict = judge("--mode", mode, **{decision: [name]})
        assert verdict("", "Tool", [effect_of(deepcode, name)]).decision == decision, name


def test_deny_beats_ask_beats_allow(judge):
    verdict = judge(allow=["Bash(git push origin)"], ask=["Bash(git *)"], deny=["Bash(* --force)"])
    assert verdict("git push origin").decision == "ask"
    denied = verdict("git push --force")
    assert denied.decision == "deny" and "Bash(* --force)" in denied.reason
    assert "settings.json" in denied.reason


@pytest.mark.parametrize(
    ("pattern", "hidden", "shown"),
    [
        (".env", [".env", "sub/.env"], [".env.example"]),
        ("./.env*", [".env", ".env.local"], ["sub/.env"]),
        ("*.pem", ["a/b/key.pem"], ["pem"]),
        ("secrets/**", ["secrets/a", "x/secrets/a/b"], ["secrets2/a"]),
        ("secrets/", ["secrets/a"], ["other"]),
        ("./**/keys/**", ["keys/a", "a/keys/b"], ["a/keys.py"]),
        ("~/notes/**", ["~/notes/a"], ["notes/a"]),
        ("../home/a", ["~/a"], ["a"]),
        ("/mine", ["~/.deepcode/mine"], ["mine"]),
        ("//**/*.key", ["~/a.key", "a.key"], ["a"]),
        ("./我的 文件", ["我的 文件"], ["我的"]),
    ],
)
def test_path_patterns(judge, deepcode, pattern, hidden, shown):
    rules = judge(deny=[f"Read({pattern})"]).ctx.get(Permissions)
    assert [name for name in hidden + shown if rules.readable(deepcode.path(name))] == shown


def test_a_slash_starts_at_the_project_in_its_own_settings(judge, deepcode):
    deepcode.write(".claude/settings.json", '{"permissions": {"deny": ["Edit(/gen/**)"]}}')
    verdict = judge("--mode", "acceptEdits")
    assert [verdict(name, "Write").decision for name in ("gen/a", "x/gen/a")] == ["deny", "allow"]
    assert verdict("gen/a", "Read").decision == "allow"


@pytest.mark.parametrize("how", ["rule", "ignore file"])
def test_a_hidden_file_is_hidden_from_every_reader(judge, deepcode, how):
    deepcode.path("link").symlink_to(deepcode.write("conf/.env", "TOKEN=1"))
    if how == "ignore file":
        deepcode.write(".deepcodeignore", "\ufeff# keys\r\n.env*\r\n!.env.example\r\n[\r\n")
    verdict = judge("--mode", "bypassPermissions", deny=["Read(.env)"] * (how == "rule"))
    for tool in "Read", "Edit", "Write":
        assert verdict("conf/.env", tool).decision == verdict("link", tool).decision == "deny"
    for command in [
        *("cat link", "cd conf && head .e*", "sort < conf/.env", "cp conf/.env a", "grep -r T ."),
        *(
            "git show HEAD:conf/.env",
            "cp -r conf b",
            "find . -exec cat {} +",
        ),
        *("rg --hidden T", "sed -n p conf/../link", "echo x >> link"),
        *('f=conf/.env; cat "$f"', "cat $(echo link)", "less link", "dd if=conf/.env"),
        *("python3 -c \"print(open('link').read())\"", "node <<E\nfs.readFileSync('link')\nE"),
    ]:
        assert verdict(command).decision == "deny", command
    for command in "ls -a conf", "grep .env .env.example", "grep -r --include=*.py T .":
        assert verdict(command).decision == "allow", command
    assert verdict('f=a.txt; cat "$f"; python app.py --env link').decision == "allow"
    assert verdict("cat $(ls -A conf | head -1)").decision == verdict("$c link").decision == "ask"
    rules = verdict.ctx.get(Permissions)
    assert not rules.readable(deepcode.path("link"))
    assert rules.denied_paths("read") == [f"{deepcode.project}/**/.env"] * (how == "rule")
    assert verdict("rm -r conf").decision == ("deny" if how == "rule" else "allow")


def test_ripgrep_is_let_past_what_it_skips_anyway(judge, deepcode):
    for name in ".gitignore", ".deepcodeignore":
        deepcode.write(name, "dist/\n.env\n")
    for name in ".git/HEAD", ".env", "dist/a.js":
        deepcode.write(name, "")
    verdict = judge()
    for command in "rg x", "rg -g '*.py' x .", "grep -r --exclude-dir=dist --exclude=.env x":
        assert verdict(command).decision == "allow", command
    for command in "rg -u x", "rg -g '.e*' x", "rg x dist":
        assert verdict(command).decision == "deny", command


def test_an_allow_rule_needs_both_ends_of_a_link(judge, deepcode):
    deepcode.write("src/a", "")
    deepcode.path("src/door").symlink_to(deepcode.home)
    verdict = judge(allow=["Edit(src/**)", "Edit(~/shared/**)"])
    names = "src/a", "src/door/a", "x/src/a"
    assert [verdict(name, "Write").decision for name in names] == ["allow", "ask", "ask"]
    assert verdict("echo x > src/b").decision == verdict("~/shared/a", "Read").decision == "allow"


def test_protected_paths_ask_whatever_is_allowed(judge, deepcode):
    names = ".git/hooks/pre-commit", ".git/config", ".deepcode/settings.json", "a/.Claude/x"
    names += ".mcp.json", ".deepcodeignore", "~/.bashrc", "~/.deepcode/x", "~/.config/git/config"
    deepcode.path("door").symlink_to(".git")
    verdict = judge("--mode", "acceptEdits", allow=["Write", "Bash"])
    for name in (*names, "door/config"):
        assert verdict(name, "Write").decision == verdict(f"echo x > {name}").decision == "ask"
    for name in ".gitignore", ".github/ci.yml", ".claude/worktrees/a/b.py":
        assert verdict(name, "Write").decision == "allow"
    assert judge("--dangerously-skip-permissions")(".git/config", "Write").decision == "allow"


@pytest.mark.parametrize(
    ("rule", "tool", "effect", "arguments", "applies"),
    [
        ("mcp__db", "mcp__db__query", "mcp", {}, True),
        ("mcp__db", "mcp__db2__query", "mcp", {}, False),
        ("mcp__db__*", "mcp__db__query", "mcp", {}, True),
        ("mcp__db__drop", "mcp__db__query", "mcp", {}, False),
        ("MCP(db)", "mcp__db__query", "mcp", {}, True),
        ("Agent(Explore)", "Task", "unknown", {"subagent_type": "Explore"}, True),
        ("Task(Explore)", "Task", "unknown", {"subagent_type": "Plan"}, False),
        ("Skill(deploy *)", "Skill", "unknown", {"skill": "deploy", "args": "prod"}, True),
        ("Skill(deploy)", "Skill", "unknown", {"skill": "deploy-all"}, False),
        ("WebFetch(domain:x.com)", "WebFetch", "network", {"url": "https://X.com.:8/a"}, True),
        ("WebFetch(domain:x.com)", "WebFetch", "network", {"url": "https://x.com@y.com"}, False),
        ("WebFetch(domain:*.x.com)", "WebFetch", "network", {"url": "https://a.x.com"}, True),
        ("WebFetch(domain:*.x.com)", "WebFetch", "network", {"url": "https://x.com"}, False),
    ],
)
def test_rule_forms(judge, rule, tool, effect, arguments, applies):
    for decision in "allow", "deny":
        effects = [(effect, arguments.get("url", ""))]
        found = judge(**{decision: [rule]})("", tool, effects, **arguments)
        assert found.decision == (decision if applies else "ask")


def test_a_search_is_judged_by_the_domains_that_it_is_limited_to(judge):
    allow = ["WebSearch(domain:a.com)", "WebSearch(domain:b.com)", "WebFetch(domain:c.com)"]
    verdict = judge(allow=allow, deny=["WebSearch(domain:x.com)"])
    cases = {"a.com": "allow", "a.com b.com": "allow", "a.com c.com": "ask", "": "ask"}
    for domains, decision in (cases | {"a.com x.com": "deny"}).items():
        found = verdict("", "WebSearch", query="q", allowed_domains=domains.split())
        assert found.decision == decision, domains
    assert verdict.ctx.get(Permissions).domains("allow") == ["c.com"]


def test_only_deny_and_ask_take_parameters_and_name_globs(judge):
    verdict = judge(deny=["Bash(dangerouslyDisableSandbox:true)", "mcp__*"], allow=["*"])
    assert verdict("ls", dangerouslyDisableSandbox=True).decision == "deny"
    assert verdict("", "mcp__a__b", [("mcp",)]).decision == "deny"
    assert verdict("make").decision == "ask"


def test_flags_choose_the_tools(deepcode):
    assert "Bash" not in deepcode.open("--disallowedTools", "Bash(rm *) Bash").tools
    assert set(deepcode.open("--tools", "Read,Bash").tools) == {"Read", "Bash"}
    assert not deepcode.open("--tools", "").tools
    assert list(split_rules("Read, Bash (ls *) Edit(a b)")) == ["Read", "Bash (ls *)", "Edit(a b)"]


def test_a_malformed_rule_is_reported_and_the_rest_hold(deepcode):
    deepcode.settings(
        permissions={"deny": ["Bash(rm", 7, "bash(x)", "Bash(a), Bash(b)", "Bash(touch *)"]}
    )
    run = deepcode.run(call("Bash", command="touch b"), flags=["--mode", "bypassPermissions"])
    assert run.results[0].denied
    assert len([text for text in run.notices if "settings.json" in text and "ignored" in text]) == 4


@given(st.text("Bash(Read)*:,/! \\\n", max_size=20))
def test_any_text_is_a_rule_or_a_clear_error(text):
    for piece in split_rules(text):
        assert piece in text
        try:
            assert parse_rule(piece, "deny").tool
        except ValueError as error:
            assert str(error)


def test_what_hooks_and_checkpoints_ask(judge):
    rules = judge().ctx.get(Permissions)

    def matches(command):
        return rules.matches(Call("", "Bash", {"command": command}), "Bash(git push *)")

    assert matches("echo $(git push)") and matches("ls 'open") and not matches("git pull")
    line = Effect("execute", "cat a > /x/b; rm /x/c; git stash")
    assert rules.targets(Call("", "Bash", {}, effects=(line,))) == [Path("/x/b"), Path("/x/c")]
    with pytest.raises(ValueError, match="Tool"):
        rules.grant(["Bash("])


async def test_a_grant_for_the_turn_ends_with_it(deepcode):
    async with deepcode.session() as session:
        session.ctx.get(Permissions).grant(["Bash(touch *)"], "turn")
        for name in "ab":
            deepcode.replies[:] = [call("Bash", command=f"touch {name}")]
            await session.run("Go.")
    assert deepcode.path("a").exists() and not deepcode.path("b").exists()


async def test_plan_mode_holds_for_children_and_ends_in_the_mode_before(deepcode):
    async with deepcode.session("--mode", "acceptEdits", "--allowedTools", "Bash") as session:
        ctx = session.ctx
        ctx.configure(MODE, next_mode(ctx))
        async with ctx.spawn({MODE: "bypassPermissions"}) as child:
            for caller in ctx, child.ctx:
                assert (await caller.call("Write", {"file_path": "a", "content": ""})).denied
                assert (await caller.call("Bash", {"command": "touch a"})).denied
        assert (mode_before(ctx), next_mode(ctx)) == ("acceptEdits", "default")
        async with ctx.spawn() as child:
            ctx.configure(MODE, mode_before(ctx))
            await child.ctx.call("Write", {"file_path": "b", "content": ""})
        session.send(Configure(MODE, "nonsense"))
        assert ctx.settings[MODE] == "acceptEdits"
    assert [path.name for path in deepcode.project.iterdir()] == ["b"]


def test_the_model_hears_of_the_mode_without_a_new_prefix(deepcode):
    first = deepcode.run(flags=["--mode", "plan"]).exchanges[0]
    second = deepcode.run(flags=["-c"]).exchanges[0]
    assert "Plan mode is on" in first.news and "permission mode" in second.news
    assert second.prompt.startswith(first.prompt)


def test_a_plugin_adds_a_mode(judge, deepcode):
    class Docs:
        @hookimpl
        def deepcode_modes(self):
            return [Mode("docs", "Docs only.", "deny", allow=("Edit(*.md)",))]

    deepcode.plugins["docs"] = Docs()
    verdict = judge("--mode", "docs")
    assert [verdict(name, "Write").decision for name in ("a.md", "a.py")] == ["allow", "deny"]


async def test_the_slash_commands(deepcode):
    local, note = deepcode.path(".deepcode/settings.local.json"), deepcode.write("~/lib/a", "x")
    deepcode.answers = ["deny", ([], "Bash(ls *)"), "local", "session", "plan"]
    async with deepcode.session() as session:
        await session.run("/permissions")
        assert (await session.ctx.call("Bash", {"command": "ls"})).denied
        await session.run("/permissions list")
        table = [event.display for event in deepcode.events if isinstance(event, Shown)][-1]
        assert ("deny", "Bash(ls *)", ".deepcode/settings.local.json") in table.rows
        assert "is no rule" in (await session.run("/permissions allow Bash(")).text
        await session.run("/permissions remove Bash(ls *)")
        assert json.loads(local.read_text()) == {"permissions": {"deny": []}}
        assert "not a folder" in (await session.run("/add-dir nowhere")).text
        await session.run("/add-dir ~/lib")
        assert not (await session.ctx.call("Read", {"file_path": str(note)})).is_error
        await session.run("/mode")
        assert session.ctx.settings[MODE] == "plan"
        assert "acceptEdits" in (await session.run("/mode fast")).text


def test_an_added_folder_is_a_working_folder(deepcode):
    path = deepcode.write("~/lib/a", "x")
    flags = ["--add-dir", str(path.parent), "--mode", "acceptEdits"]
    run = deepcode.run(call("Write", file_path=f"{path}2", content="y"), flags=flags)
    assert not run.results[0].is_error and str(path.parent) in run.exchanges[0].prompt


def test_explain(deepcode):
    deepcode.settings(permissions={"deny": ["Bash(rm *)"]})
    text = deepcode.cli("permissions", "explain", "Bash(ls && rm -r a)").stdout
    assert text.startswith("deny: The rule Bash(rm *)") and "delete-in-cwd, destructive" in text
    found = deepcode.cli("permissions", "explain", "--json", "Edit(a)", "--mode", "auto").stdout
    assert json.loads(found)["decision"] == "review"
    assert deepcode.cli("permissions", "explain", "Nothing(a)").code == 1


def test_rules_hold_as_people_write_them_or_say_why_not(judge, deepcode):
    deny = ["Read(**/*.{pem,key})", "Read($HOME/notes/**)", "Wrte(x)", "webfetch", "LS", "Agent"]
    verdict = judge("--mode", "bypassPermissions", deny=deny)
    for name in "a.pem", "x/b.key", "~/notes/a":
        assert verdict(name, "Read").decision == "deny", name
    assert verdict("a.txt", "Read").decision == "allow"
    hints = [e.text.split()[-1] for e in deepcode.events if isinstance(e, Notice)]
    assert hints == ["Write?", "WebFetch?"]
