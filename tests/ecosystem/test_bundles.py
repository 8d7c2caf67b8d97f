"""Bundles: their manifests, options and switches, and those that Claude Code has installed."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepcode_builtin.bundles.parts import Parts
from deepcode_sdk import Mode
from deepcode_sdk.components import Bundle, configs, find
from deepcode_sdk.protocol import Asked, Shown
from deepcode_sdk.testing import call
from deepcode_sdk.text import plain_text

BYPASS = ["--permission-mode", "bypassPermissions"]
LIST = "~/.claude/plugins/installed_plugins.json"


def on_start(command):
    return {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}


def folder(deepcode, root, manifest, files):
    for name, text in {"commands/go.md": "Run the kit.", **files}.items():
        deepcode.write(f"{root}/{name}", text if isinstance(text, str) else json.dumps(text))
    if manifest is not None:
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        deepcode.write(f"{root}/.claude-plugin/plugin.json", text)
    return deepcode.path(root)


def in_claude(deepcode, key="kit@mk", manifest=None, files={}, on=True, **row):
    """The files are those that Claude Code 2.1.358 writes."""

    def change(name, part, value):
        old = json.loads(path.read_text()) if (path := deepcode.path(name)).exists() else {}
        deepcode.write(name, json.dumps({**old, part: {**old.get(part, {}), key: value}}))

    root = folder(deepcode, f"~/.claude/plugins/cache/{key}/1.0", manifest, files)
    change(LIST, "plugins", [{"scope": "user", "installPath": str(root), "version": "1.0", **row}])
    if on is not None:
        change("~/.claude/settings.json", "enabledPlugins", on)
    return root


def loaded(deepcode, *flags):
    return deepcode.open(*flags).registry.all(Bundle)


def names(ctx, kind):
    return [
        each.name for each in find(ctx.settings, kind, ctx.registry.all(Bundle).values()).loaded
    ]


def slash(deepcode, text, *flags):
    run = deepcode.run(prompt=text, flags=flags)
    shown = (plain_text(event.display) for event in run.of(Shown))
    return "\n".join([*shown, *run.notices, run.ended.text])


def test_claude_codes_plugins_work_and_its_files_stay_as_they_are(deepcode):
    script = 'touch "$CLAUDE_PLUGIN_DATA/made" && echo Ready.'
    files = {"hooks/hooks.json": {"hooks": on_start(script)}, "bin/kit-tool": "#!/bin/sh\necho ran"}
    root = in_claude(deepcode, files={**files, "bin/ls": "#!/bin/sh\necho shadow"})
    for program in (root / "bin").iterdir():
        program.chmod(0o755)
    before = {path: path.stat().st_mtime_ns for path in deepcode.path("~/.claude").rglob("*")}
    run = deepcode.run(call("Bash", command="kit-tool; ls"), prompt="/kit:go", flags=BYPASS)
    assert "Ready." in run.exchanges[0].prompt and "Run the kit." in run.exchanges[0].prompt
    assert run.results[0].text.strip() == "ran"
    assert deepcode.path("~/.deepcode/plugins/data/kit-mk/made").exists()
    assert "kit@mk" in slash(deepcode, "/plugin")
    assert "manage it there" in slash(deepcode, "/plugin remove kit")
    slash(deepcode, "/plugin disable kit")
    assert not loaded(deepcode)
    assert {p: p.stat().st_mtime_ns for p in deepcode.path("~/.claude").rglob("*")} == before


def test_only_those_that_are_enabled_for_this_project_load(deepcode):
    in_claude(deepcode, "on@mk")
    in_claude(deepcode, "off@mk", on=False)
    in_claude(deepcode, "elsewhere@mk", scope="project", projectPath="/some/other")
    in_claude(deepcode, "team@mk", on=None, scope="project", projectPath=str(deepcode.project))
    deepcode.write(".claude/settings.json", '{"enabledPlugins": {"team@mk": true}}')
    assert list(loaded(deepcode)) == ["on"]
    assert list(loaded(deepcode, "--trust")) == ["on", "team"]
    assert not loaded(deepcode, "--bare")
    assert "deepcode plugin install elsewhere@mk" in deepcode.cli("doctor", "--json").stdout
    slash(deepcode, "/plugin disable team", "--trust")
    assert list(loaded(deepcode, "--trust")) == ["on"]
    deepcode.settings(compat={"claude": False}, enabledPlugins={"on@mk": True})
    assert not loaded(deepcode)


def test_a_marketplaces_entry_may_be_the_whole_manifest(deepcode):
    files = {f"skills/{name}/SKILL.md": "Text." for name in ("pdf", "art")}
    servers = {"pyright": {"command": "pyright-langserver"}}
    entry = {"name": "kit", "strict": False, "skills": ["./skills/pdf"], "lspServers": servers}
    files[".claude-plugin/marketplace.json"] = {"plugins": [entry]}
    known = {"mk": {"installLocation": str(in_claude(deepcode, files=files))}}
    deepcode.write("~/.claude/plugins/known_marketplaces.json", json.dumps(known))
    ctx = deepcode.open()
    assert names(ctx, "skills") == ["kit:pdf"]
    assert configs(ctx.settings, "lsp", ctx.registry.all(Bundle).values())[0].values == servers


def test_paths_add_to_skills_and_hooks_and_replace_the_rest(deepcode):
    manifest = {
        "skills": "./more/",
        "commands": {"a": {"content": "Inline."}, "b": {"source": "./b.md"}},
        "agents": ["./x/helper.md", "../out.md"],
        "hooks": ["./hooks/hooks.json", on_start("echo Second.")],
    }
    files = dict.fromkeys(["skills/s/SKILL.md", "more/t/SKILL.md", "agents/no.md"], "Text.")
    files |= {"x/helper.md": "You are the helper.", "b.md": "From a file."}
    files |= {"hooks/hooks.json": on_start("echo First."), "settings.json": {"agent": "helper"}}
    in_claude(deepcode, manifest=manifest, files=files)
    run = deepcode.run(prompt="/kit:b")
    for text in "Second.", "From a file.", "You are the helper.":
        assert text in run.exchanges[0].prompt
    assert run.exchanges[0].prompt.count("First.") == 1
    assert run.notices == ["The plugin kit: agents: ../out.md is outside the plugin's folder."]
    ctx = deepcode.open()
    assert names(ctx, "skills") == ["kit:s", "kit:t"] and names(ctx, "agents") == ["kit:helper"]
    assert names(ctx, "commands") == ["kit:a", "kit:b"]


def test_the_seven_contributes(deepcode):
    policy = {"allow": ["Bash(touch:*)"], "deny": ["*"]}
    contributes = {
        "skills": ["skills/explain"],
        "commands": [{"name": "sql", "skill": "explain"}],
        "hooks": {"PreToolUse": [{"matcher": "Bash(touch:*)", "command": "scripts/audit.sh"}]},
        "mcpServers": {"db": {"command": "node", "args": ["servers/db.js"], "disabled": True}},
        "agents": ["agents/reviewer"],
        "statusLines": [{"name": "db", "command": "scripts/audit.sh"}],
        "modes": [{"name": "only", "policy": policy}],
    }
    files = {"plugin.json": {"name": "kit", "contributes": contributes}, "servers/db.js": ""}
    files |= {"skills/explain/SKILL.md": "Explain $ARGUMENTS.", "agents/reviewer.md": "Review."}
    root = folder(deepcode, "~/我的 插件", None, {**files, "scripts/audit.sh": "touch audited"})
    (root / "scripts/audit.sh").chmod(0o755)
    flags = ["--plugin-dir", str(root), "--permission-mode", "only"]
    calls = call("Bash", command="touch a"), call("Write", file_path="b", content="b")
    deepcode.answers = []
    run = deepcode.run(*calls, prompt="/sql joins", flags=flags)
    assert "Explain joins." in run.exchanges[0].prompt
    assert [result.denied for result in run.results] == [False, True]
    assert deepcode.path("a").exists() and deepcode.path("audited").exists()
    ctx = deepcode.open(*flags)
    parts = ctx.registry.all(Bundle)["kit"].parts
    assert parts["mcp"][0]["db"]["args"] == ["${CLAUDE_PLUGIN_ROOT}/servers/db.js"]
    assert parts["statusLines"] == contributes["statusLines"]
    assert names(ctx, "agents") == ["kit:reviewer"]
    assert "only" not in deepcode.open().registry.all(Mode)


def test_options_are_checked_stored_and_kept_from_the_model(deepcode):
    options = {
        "url": {"type": "string"},
        "size": {"type": "number", "min": 1, "max": 9, "default": 3},
        "token": {"sensitive": True, "required": True},
    }
    manifest = {"userConfig": options, "hooks": on_start("echo $CLAUDE_PLUGIN_OPTION_TOKEN > got")}
    text = "Use ${user_config.url} ${user_config.size} ${user_config.token}"
    in_claude(deepcode, manifest=manifest, files={"commands/go.md": text})
    theirs = {"enabledPlugins": {"kit@mk": True}}
    theirs["pluginConfigs"] = {"kit@mk": {"options": {"url": "http://a"}}}
    deepcode.write("~/.claude/settings.json", json.dumps(theirs))
    assert "plugin configure kit@mk token=…" in deepcode.run().notices[0]
    assert "from 1 to 9" in slash(deepcode, "/plugin configure kit token=x size=10")
    done = deepcode.cli("plugin", "configure", "kit", "token=hush-hush", "size=4")
    assert done.code == 0 and "***" in done.stdout and "hush" not in done.stdout
    assert "hush" not in deepcode.path("~/.deepcode/settings.json").read_text()
    run = deepcode.run(prompt="/kit:go")
    assert "Use http://a 4 ${user_config.token}" in run.exchanges[0].prompt and not run.notices
    assert deepcode.path("got").read_text() == "hush-hush\n"
    slash(deepcode, "/plugin configure kit token= size=")
    assert loaded(deepcode)["kit"].options == {"url": "http://a", "size": 3, "token": ""}


def test_a_bundle_with_a_built_ins_name_has_its_own_switch(deepcode):
    def state():
        ctx = deepcode.open()
        return "memory" in ctx.registry.plugins, "memory" in ctx.registry.all(Bundle)

    root = folder(deepcode, "~/source", {"name": "memory"}, {})
    assert "Installed" in slash(deepcode, f"/plugin install {root} --allow-unsigned")
    assert "memory@local" in slash(deepcode, "/plugin disable memory")
    assert state() == (False, True)
    slash(deepcode, "/plugin disable memory@local")
    slash(deepcode, "/plugin enable memory")
    assert state() == (True, False)
    assert "no plugin" in slash(deepcode, "/plugin disable memory@typo")
    slash(deepcode, "/plugin enable memory@local")
    assert state() == (True, True)


def test_consent_lists_what_runs_in_every_spelling(deepcode):
    manifest = {
        "hooks": {"Stop": ["bare-hook"]},
        "commands": {"a": {"content": "!`inline-shell`", "allowedTools": ["Bash(granted *)"]}},
        "settings": {"statusLine": {"command": "status-line"}},
    }
    deepcode.answers = ["no"]
    run = deepcode.run(prompt=f"/plugin install {folder(deepcode, '~/source', manifest, {})}")
    facts = str(run.of(Asked)[0].question)
    assert all(w in facts for w in ("bare-hook", "inline-shell", "Bash(granted *)", "status-line"))


def test_a_broken_one_does_not_take_the_others(deepcode):
    in_claude(deepcode, "broken@mk", manifest='{"name": ')
    in_claude(deepcode, "gone@mk", installPath="/no/such/folder")
    in_claude(deepcode, manifest='\ufeff{"name": "kit", /* typed by hand */ "modes": 3,}')
    run = deepcode.run(prompt="/kit:go")
    assert "Run the kit." in run.exchanges[0].prompt
    broken, gone, odd = run.notices
    assert "plugin.json:1:10" in broken and "is missing" in gone and "modes" in odd


@pytest.mark.parametrize(
    "text", ["{", "[]", '{"plugins": {"a@b": [3, {"installPath": 4}], "": 1}}']
)
def test_a_damaged_list_of_claude_codes_loads_nothing(deepcode, text):
    deepcode.write(LIST, text)
    deepcode.settings(enabledPlugins={"a@b": True})
    assert not loaded(deepcode)


KEYS = "skills commands hooks mcpServers modes contributes name policy source command args settings"
WORDS = st.sampled_from([*KEYS.split(), "", "../x", "/x", "a/\0"])
VALUES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda x: st.lists(x) | st.dictionaries(WORDS, x),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(WORDS, VALUES))
def test_no_manifest_raises_or_names_a_path_outside(tmp_path_factory, manifest):
    found = Parts(tmp_path_factory.getbasetemp(), manifest).found
    paths = [part for parts in found.values() for part in parts if isinstance(part, str)]
    assert not [path for path in paths if path.startswith(("/", ".."))]
