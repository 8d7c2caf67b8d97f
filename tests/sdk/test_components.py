"""Components are found in every place, in order, and one bad file costs only itself."""

import json
import os

import pytest

from deepcode_sdk import App, components
from deepcode_sdk import _component_cache as component_cache
from deepcode_sdk.components import Bundle, configs, environment, expand, trust_items, variables


@pytest.fixture
def settings(deepcode):
    return App().settings(deepcode.project).reread(trusted=True)


def names(settings, kind, *bundles):
    return {each.name: each.head.body for each in components.find(settings, kind, bundles).loaded}


def test_who_wins(deepcode, settings):
    for place in "~/.deepcode", "~/.claude", ".deepcode", ".claude":
        deepcode.write(f"{place}/skills/a/SKILL.md", place)
        deepcode.write(f"{place}/agents/x.md", f"---\nname: a\n---\n{place}")
        deepcode.write(f"{place}/rules/a.md", place)
    deepcode.write(".agents/skills/group/b/skill.md", "# Nested")
    deepcode.write(".claude/commands/git/sync.md", "Sync.")
    assert names(settings, "skills") == {"a": "~/.deepcode", "b": "Nested"}
    assert names(settings, "agents") == {"a": ".deepcode"}
    assert names(settings, "commands") == {"git:sync": "Sync."}
    assert len(components.find(settings, "rules").loaded) == 4
    assert names(settings.overlay({"compat.claude": False}), "commands") == {}


def test_an_untrusted_project_gives_only_rules(deepcode, settings):
    deepcode.write(".claude/skills/a/SKILL.md", "---\nallowed-tools: Bash\n---\nText.")
    deepcode.write(".claude/rules/a.md", "Rule.")
    settings = settings.reread(trusted=False)
    assert (names(settings, "skills"), names(settings, "rules")) == ({}, {"a": "Rule."})
    (item,) = trust_items(settings, "skills")
    assert item[:3] == (".claude/skills/a/SKILL.md", "skill a", "allowed-tools: Bash")


def test_a_repository_lends_to_its_subfolders_and_home_needs_no_trust(deepcode):
    deepcode.write(".git/HEAD", "")
    deepcode.write(".claude/commands/top.md", "Top.")
    deepcode.write("~/.claude/commands/mine.md", "Mine.")
    inner = App().settings(deepcode.write("app/x", "").parent)
    assert [item.source for item in trust_items(inner, "commands")] == [
        "../.claude/commands/top.md"
    ]
    assert trust_items(App().settings(deepcode.home), "commands") == []


def test_bad_files_are_skipped_with_a_reason(deepcode, settings):
    folder = deepcode.write("~/.claude/skills/good/SKILL.md", "Good.").parent.parent
    deepcode.write("~/.claude/skills/gbk/SKILL.md", "整理".encode("gbk"))
    deepcode.write("~/.claude/skills/loose.md", "Loose.")
    deepcode.write("~/.claude/skills/empty/notes.txt", "")
    (folder / "loop").symlink_to(folder)
    (folder / "dangling").symlink_to("nowhere")
    (folder / "pipe").mkdir()
    os.mkfifo(folder / "pipe/SKILL.md")
    found = components.find(settings, "skills")
    reasons = {each.path.relative_to(folder).parts[0]: each.reason for each in found.skipped}
    assert [each.name for each in found.loaded] == ["good"]
    assert set(reasons) == {"gbk", "loose.md", "empty", "dangling", "pipe"}
    assert "UTF-8" in reasons["gbk"] and "SKILL.md" in reasons["empty"]


def test_the_cache_spares_reading_and_sees_edits(deepcode, settings, monkeypatch):
    path = deepcode.write("~/.claude/commands/a.md", "One.")
    assert names(settings, "commands") == {"a": "One."}
    component_cache.heads.cache_clear()
    with monkeypatch.context() as patch:
        patch.delattr(component_cache, "read")
        assert names(settings, "commands") == {"a": "One."}
    path.write_text("Another.")
    assert names(settings, "commands") == {"a": "Another."}
    for damage in "{", "[]", json.dumps({"version": 1, "files": {str(path): 3}}):
        deepcode.write("~/.deepcode/cache/commands.json", damage)
        component_cache.heads.cache_clear()
        assert names(settings, "commands") == {"a": "Another."}


def test_a_bundle(deepcode, settings):
    root = deepcode.write("~/kit 1.0/SKILL.md", "Lone.").parent
    deepcode.write("~/kit 1.0/more/go.md", "Go.")
    deepcode.write("~/kit 1.0/hooks/hooks.json", '{"hooks": {},}')
    deepcode.write("~/kit 1.0/.mcp.json", "{oops")
    deepcode.write(".mcp.json", "{}")
    parts = {"commands": ["more/go", "gone", {"name": "sql", "prompt": "Ask."}], "lsp": [{"a": 1}]}
    kit = Bundle("kit", root, root / "data", parts, {"url": "u", "token": "t"}, ("token",))
    assert names(settings, "skills", kit) == {"kit:kit": "Lone."}
    assert names(settings, "commands", kit) == {"kit:go": "Go.", "kit:sql": "Ask."}
    assert components.find(settings, "commands", [kit]).skipped[0].path == root / "gone"
    assert [configs(settings, kind, [kit])[0].values for kind in ("hooks", "lsp")] == [
        {"hooks": {}},
        {"a": 1},
    ]
    project, broken = configs(settings, "mcp", [kit])
    assert project.scope == "project" and ".mcp.json:1:2" in broken.problem
    written = {"args": ["${CLAUDE_PLUGIN_ROOT}/${user_config.url}", "${user_config.token}", 1]}
    assert expand(written, variables(settings, kit))["args"] == [
        f"{root}/u",
        "${user_config.token}",
        1,
    ]
    assert expand(written, variables(settings, kit, secrets=True))["args"][1] == "t"
    assert environment(settings, kit)["CLAUDE_PLUGIN_OPTION_TOKEN"] == "t"
