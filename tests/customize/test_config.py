"""`deepcode config`, `/config`, and the reloading of settings."""

import json

import jsonschema
import pytest

from deepcode_sdk import App, DeepCodeError, trust
from deepcode_sdk import protocol as p
from deepcode_sdk.testing import KEY, Say, call

USER = "~/.deepcode/settings.json"
PROJECT = ".deepcode/settings.json"


@pytest.fixture
def config(deepcode, monkeypatch, capsys):
    monkeypatch.chdir(deepcode.project)

    def run(*arguments):
        assert App().main(["config", *arguments]) == 0
        return capsys.readouterr()

    return run


def saved(deepcode, name=USER):
    return json.loads(deepcode.path(name).read_text())


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["maxTurns", "7"], {"maxTurns": 7}),
        (["compat.claude", "Off"], {"compat": {"claude": False}}),
        (["model", "42"], {"model": "42"}),
        (["language", "简体", "中文"], {"language": "简体 中文"}),
        (["disabledPlugins", "a", "b c"], {"disabledPlugins": ["a", "b c"]}),
        (["disabledPlugins", '["a"]'], {"disabledPlugins": ["a"]}),
        (["env.PORT", "80"], {"env": {"PORT": "80"}}),
    ],
)
def test_set_reads_a_value_by_its_declared_kind(deepcode, config, words, expected):
    config("set", *words)
    assert saved(deepcode) == expected


@pytest.mark.parametrize(
    ("words", "problem"),
    [
        (["maxTurns", "many"], "^maxTurns must be a whole number"),
        (["guardTimeoutSeconds", "NaN"], "must be a number"),
        (["effortLevel", "huge"], "must be one of off"),
        (["permissions.defaultMode", "wild"], "must be one of default"),
        (["disabledPlugins", '["a"'], "must be a list"),
        (["maxturn", "1"], "Did you mean maxTurns"),
        (["apiKey", "x", "-s", "project"], "secret"),
        (["model", "x", "--add"], "no list"),
        (["providers", '[{"name": "x"}]'], "baseURL"),
        (["permissions.deny", "Bash(rm"], r"Bash\(rm"),
    ],
)
def test_set_refuses_what_would_not_work(deepcode, config, words, problem):
    with pytest.raises(DeepCodeError, match=problem):
        config("set", *words)
    assert not deepcode.path(USER).exists() and not deepcode.path(PROJECT).exists()


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", '{\n  // mine\n  "permissions": {"deny": ["Read(a)"]},\n  "model": "pro"\n}\n'),
        ("toml", '# mine\nmodel = "pro"\n[permissions]\ndeny = ["Read(a)"]\n'),
    ],
)
def test_changes_keep_comments(deepcode, config, suffix, text):
    path = deepcode.write(f"~/.deepcode/settings.{suffix}", text)
    config("set", "permissions.deny", "--add", "Read(b)", "Read(a)")
    assert json.loads(config("get", "permissions.deny").out) == ["Read(a)", "Read(b)"]
    assert '["Read(a)", "Read(b)"]' in config("get", "permissions").out
    config("unset", "permissions.deny", "Read(b)")
    assert path.read_text() == text
    config("unset", "model")
    assert "pro" not in path.read_text() and "mine" in path.read_text()
    with pytest.raises(DeepCodeError, match="does not set model"):
        config("unset", "model")


def test_the_source_of_a_value_is_shown(deepcode, config, monkeypatch):
    config("set", "model", "pro")
    assert config("get", "model") == ("pro\n", "From: ~/.deepcode/settings.json\n")
    config("set", "model", "flash", "--scope", "local")
    assert config("get", "model") == ("flash\n", "From: .deepcode/settings.local.json\n")
    monkeypatch.setenv("DEEPSEEK_MODEL", "other")
    assert config("set", "model", "pro").err == "It is overridden by DEEPSEEK_MODEL.\n"
    source = {"scope": "variable", "name": "DEEPSEEK_MODEL"}
    assert json.loads(config("list", "--json").out)["model"]["sources"] == [source]


def test_a_change_to_the_project_does_not_trust_what_was_there(deepcode, config):
    deepcode.write(PROJECT, '{"apiKeyHelper": "true"}')
    assert "deepcode trust" in config("set", "maxTurns", "3", "-s", "project").err
    assert config("get", "apiKeyHelper").out == "\n"
    assert "apiKeyHelper" in config("list").err


def test_secrets_are_never_printed(deepcode, config):
    deepcode.settings(env={"GITHUB_TOKEN": "hunter2", "DB": "pg://me:hunter2@db/x", "A": "b"})
    for words in ["list"], ["list", "--json"], ["get", "apiKey"], ["get", "env.GITHUB_TOKEN"]:
        out = config(*words).out
        assert "****" in out and "hunter2" not in out and KEY not in out
    assert config("get", "env.A").out == "b\n"


@pytest.mark.parametrize("name", [USER, PROJECT])
def test_edit_opens_the_broken_file_and_checks_it(deepcode, monkeypatch, name):
    deepcode.write(name, '{"maxTurns": 1，}')
    monkeypatch.setenv("EDITOR", "true")
    process = deepcode.cli("config", "edit")
    assert process.code == 1 and "settings.json:1:15" in process.stderr
    monkeypatch.setenv("EDITOR", f"cp {deepcode.write('good.json', '{}')}")
    assert deepcode.cli("config", "edit").code == 0
    assert saved(deepcode, name) == {}


def test_set_mends_a_wrong_value_but_leaves_a_broken_file_alone(deepcode, config):
    deepcode.settings(maxTurns="many")
    config("set", "maxTurns", "3")
    assert saved(deepcode) == {"maxTurns": 3}
    path = deepcode.write(USER, "{oops")
    with pytest.raises(DeepCodeError, match=r"settings\.json:1:2"):
        config("set", "maxTurns", "4")
    assert path.read_text() == "{oops"


def test_the_schema_and_the_reference_follow_the_declarations(config):
    schema, table = json.loads(config("schema").out), config("reference").out
    jsonschema.Draft7Validator.check_schema(schema)
    valid = jsonschema.Draft7Validator(schema).is_valid
    assert valid({"permissions": {"deny": ["Bash"]}, "effortLevel": "max", "mine": 1})
    assert not valid({"permissions": {"deny": "Bash"}}) and not valid({"effortLevel": "huge"})
    assert all(f"| `{key}` |" in table for key in App().settings().declared)


async def test_browsing_changes_the_session_and_the_file(deepcode):
    deepcode.answers = ["bash.maxOutputBytes", (["type"], "x"), (["type"], "500"), "local"]
    async with deepcode.session() as session:
        await session.run("/config")
        assert session.ctx.settings["bash.maxOutputBytes"] == 500
        deepcode.answers += ["bash.maxOutputBytes", "reset"]
        await session.run("/config bash.")
        assert session.ctx.settings["bash.maxOutputBytes"] == 30_000
    asked = [event.question for event in deepcode.events if isinstance(event, p.Asked)]
    assert "must be a whole number" in asked[2].text
    assert asked[-1].display.rows[-1] == ("500", ".deepcode/settings.local.json")


def test_the_value_in_force_is_offered_first(deepcode):
    deepcode.answers = ["=max", "session"]
    run = deepcode.run(prompt="/config effortLevel")
    assert run.of(p.Asked)[0].question.choices[0].label == "high"
    assert p.Configure("effortLevel", "max") in run.events and not deepcode.path(USER).exists()


def test_the_command_takes_a_value_and_lists_with_nobody_there(deepcode):
    deepcode.settings(permissions={"deny": ["Read(a)"]})
    deepcode.run(prompt="/config permissions.deny Bash(git push:*)")
    assert saved(deepcode)["permissions"]["deny"] == ["Read(a)", "Bash(git push:*)"]
    (shown,) = deepcode.run(prompt="/config language 中文").of(p.Shown)
    (shown,) = deepcode.run(prompt="/config").of(p.Shown)
    assert ("language", "中文", USER) in shown.display.rows
    assert shown.display.rows[0] == ("设置项", "值", "来源")


def test_a_deny_rule_binds_from_the_next_step(deepcode):
    deepcode.write("a.txt", "text")
    rule = '{"permissions": {"deny": ["Read(a.txt)"]}}'
    read = [("Read", {"file_path": "a.txt"})]
    run = deepcode.run(
        Say(calls=read, before=lambda: deepcode.write(PROJECT, rule)), Say(calls=read)
    )
    assert [result.denied for result in run.results] == [False, True]
    assert "Settings reloaded: permissions.deny" in run.notices


async def test_a_broken_edit_keeps_the_old_settings_and_says_so_once(deepcode):
    deepcode.settings(maxTurns=5)
    async with deepcode.session() as session:
        deepcode.write(USER, '{"maxTurns": ')
        deepcode.replies[:] = [call("TodoWrite", todos=[])]
        assert (await session.run("Go.")).outcome == "done"
        assert session.ctx.settings["maxTurns"] == 5
        deepcode.settings(model="pro")
        await session.run("Go.")
    warnings = [e.text for e in deepcode.events if isinstance(e, p.Notice) and "stay" in e.text]
    assert len(warnings) == 1 and "settings.json:1:" in warnings[0]
    assert deepcode.api.log[-1].body["model"] == "deepseek-v4-pro"


async def test_a_provider_that_an_edit_breaks_stays_in_use(deepcode):
    entry = {"name": "mine", "baseURL": deepcode.api.url, "models": ["deepseek-v4-pro"]}
    deepcode.settings(providers=[entry], model="mine")
    async with deepcode.session() as session:
        deepcode.settings(providers=[{"name": "mine"}], model="mine")
        await session.run("Go.")
        assert session.ctx.log.epoch.provider == "mine"
    assert any("baseURL" in e.text for e in deepcode.events if isinstance(e, p.Notice))


@pytest.mark.parametrize("trusted", [False, True])
async def test_an_edit_to_the_project_waits_for_trust(deepcode, trusted):
    deepcode.write(PROJECT, '{"maxTurns": 5}')
    async with deepcode.session() as session:
        ctx = session.ctx
        ctx.reload(trusted)
        deepcode.write(PROJECT, '{"maxTurns": 5, "permissions": {"allow": ["Bash"]}}')
        deepcode.settings(language="en")
        await session.run("/status")
        assert (ctx.settings["permissions.allow"], ctx.settings["language"]) == ([], "en")
        assert (ctx.settings["maxTurns"] == 5) == trusted
        assert any("/trust" in e.text for e in deepcode.events if isinstance(e, p.Notice))
        deepcode.write(PROJECT, '{"maxTurns": 6}')
        trust.record(ctx.settings, trust.inventory(ctx.app, ctx.settings.reread()))
        await session.run("/status")
        assert ctx.settings["maxTurns"] == 6
