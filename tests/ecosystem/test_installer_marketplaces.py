"""Marketplaces in both formats, and bundles."""

import asyncio
import hashlib
import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from deepcode_sdk import App
from deepcode_sdk.installed import in_force

from .notary import workflow
from .world import plugin_wheel

UNSIGNED = "--allow-unsigned"
OFFICIAL = Path(__file__).parents[2] / "marketplace"
HOOK = {"type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hello.sh"}
KIT = {
    ".claude-plugin/plugin.json": '{"name": "kit", "version": "1.0.0"}',
    "hooks/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [HOOK]}]}}),
    ".mcp.json": '{"db": {"command": "node", "args": ["db.js"]}}',
    "hello.sh": "#!/bin/sh\necho one",
    "skills/go/SKILL.md": "---\nname: go\n---\nState: !`git status`",
}


def test_install_search_revoke_and_recover(world):
    first, second = plugin_wheel(), plugin_wheel("2.0")
    world.marketplace(first)
    assert "Added the marketplace acme" in world.ok("marketplace", "add", "acme/market")
    assert "hi@acme  1.0" in world.ok("search", "问候") and "No plugin" in world.ok("search", "zz")
    assert "Did you mean hi?" in world.refused("install", "hii@acme")
    world.marketplace(first, second)
    assert "hi 2.0" in world.ok("install", "hi@acme")
    world.marketplace(first, second, revoked=["2.0"])
    assert "hi 2.0 is revoked by acme: It leaks." in world.ok("marketplace", "update")
    assert not in_force(App().settings()) and "revoked" in world.deepcode.run().notices[0]
    assert "revoked" in world.refused("enable", "hi")
    assert "revoked" in world.refused("install", world.put(*second), UNSIGNED)
    assert "from 2.0 to 1.0" in world.ok("update")
    assert "stay installed" in world.ok("marketplace", "remove", "acme")
    assert not list(world.deepcode.path("~/.deepcode/plugins/marketplaces").iterdir())


async def test_a_session_looks_for_revocations_once_a_day(world, monkeypatch):
    world.marketplace(plugin_wheel())
    world.settings(plugins={"officialMarketplace": "acme/market"})
    await asyncio.to_thread(world.ok, "install", "hi@official")
    world.marketplace(plugin_wheel(), revoked=["1.0"])
    monkeypatch.setattr("deepcode_builtin.installer.revocations.CHECK_SECONDS", -1)
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    world.deepcode.answers = []
    async with asyncio.timeout(100), world.deepcode.session():
        while "It leaks." not in str(world.deepcode.events):
            await asyncio.sleep(0.02)
    assert not in_force(App().settings())


def test_an_entry_must_be_signed_by_its_repository(world):
    name, _ = wheel = plugin_wheel()
    world.marketplace(wheel, repository="eve/hi")
    world.ok("marketplace", "add", "gh:acme/market")
    assert "not by https://github.com/ann/hi" in world.refused("install", "hi@acme", UNSIGNED)
    (world.root / f"eve/hi/releases/download/v1.0/{name}.sigstore.json").unlink()
    assert "has no signature" in world.refused("install", "hi@acme", UNSIGNED)


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ({"signer": workflow("eve/market")}, "not by"),
        ({"signer": None}, "signed by nobody"),
        ({"serial": 0}, "older index"),
        ({"version": 2}, "newer DeepCode"),
        ({"plugins": [{"name": "hi"}]}, "$.plugins[0]"),
    ],
)
def test_a_bad_index_does_not_replace_a_good_one(world, how, told):
    world.marketplace(plugin_wheel())
    world.ok("marketplace", "add", "acme/market")
    world.marketplace(plugin_wheel(), plugin_wheel("2.0"), **how)
    assert told in world.refused("marketplace", "update", UNSIGNED)
    assert "hi@acme  1.0" in world.ok("search")


def test_an_unsigned_index_needs_consent_and_cannot_take_a_name(world):
    world.marketplace(plugin_wheel(), signer=None)
    shutil.copy(world.root / "acme/market.git/index.json", world.root)
    assert UNSIGNED in world.refused("marketplace", "add", f"{world.url}/index.json")
    world.ok("marketplace", "add", f"{world.url}/index.json", UNSIGNED)
    world.ok("install", "hi@acme")
    assert "is taken" in world.refused("marketplace", "add", "acme/market", UNSIGNED)


@pytest.mark.parametrize(
    ("key", "refusing", "allowing"),
    [
        ("blockedMarketplaces", ["acme"], ["other"]),
        ("blockedMarketplaces", ["https://github.com/ACME/market.git"], ["acme/marke"]),
        ("blockedMarketplaces", [{"source": "hostPattern", "hostPattern": "^github"}], ["eve/*"]),
        ("strictKnownMarketplaces", ["acme"], [{"source": "github", "repo": "acme/market"}]),
        ("strictKnownMarketplaces", True, ["acme/*"]),
        ("strictKnownMarketplaces", [], False),
        ("allowedChannelPlugins", ["ho@acme"], [{"plugin": "hi", "marketplace": "acme"}]),
    ],
)
def test_the_settings_limit_marketplaces(world, key, refusing, allowing):
    world.marketplace(plugin_wheel())
    world.ok("marketplace", "add", "acme/market")
    world.settings(**{key: refusing})
    assert key in world.refused("install", "hi@acme")
    world.settings(**{key: allowing}, pluginTrustMessage="Ask the security team.")
    assert "Ask the security team." in world.ok("install", "hi@acme", "--dry-run")


def test_consent_to_a_bundle_lists_what_it_would_run(world):
    world.commit("ann/kit", KIT)
    told = world.refused("install", "gh:ann/kit")
    assert "hooks Stop: ${CLAUDE_PLUGIN_ROOT}/hello.sh" in told
    assert "mcpServers db: node db.js" in told and "SKILL.md: git status" in told


def test_an_update_sees_a_new_commit_and_spares_a_running_session(world):
    first = world.commit("ann/kit", KIT)
    world.ok("install", "gh:ann/kit", UNSIGNED)
    assert (world.lock()["kit"]["commit"], world.lock()["kit"]["kind"]) == (first, "bundle")
    script = "from deepcode_sdk import App, installed as i\n"
    script += "print(i.in_force(App().settings())[0].folder, flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as session:
        old = Path(session.stdout.readline().strip())
        second = world.commit("ann/kit", {"hello.sh": "#!/bin/sh\necho two"})
        assert UNSIGNED in world.refused("update")
        assert f"({first[:7]}) to 1.0.0 ({second[:7]})" in world.ok("update", UNSIGNED)
        assert subprocess.check_output([old / "hello.sh"]) == b"one\n"
        session.communicate("\n")
    assert "up to date" in world.ok("update")
    (new,) = world.stored()
    assert subprocess.check_output([new / "hello.sh"]) == b"two\n"


def test_a_marketplace_of_claude_code_works_as_it_is(world):
    pinned = world.commit("ann/far", {"a/commands/go.md": "Old."})
    world.commit("ann/far", {"a/commands/go.md": "New."})
    far = {"source": "git-subdir", "url": f"{world.url}/ann/far.git", "path": "a", "sha": pinned}
    plugins = [
        {"name": "kit", "source": "./plugins/kit"},
        {"name": "far", "source": far, "description": "Far away"},
        {"name": "bare", "source": "./", "strict": False, "skills": ["./plugins/kit/skills/go"]},
        {"name": "node", "source": {"source": "npm", "package": "x"}},
        {"name": "thief", "source": "../.."},
    ]
    files = {f"plugins/kit/{name}": text for name, text in KIT.items()}
    files[".claude-plugin/marketplace.json"] = json.dumps({"name": "theirs", "plugins": plugins})
    world.commit("bob/market", files)
    world.ok("marketplace", "add", f"{world.url}/bob/market.git#main")
    world.ok("install", "kit@theirs", "far@theirs", "bare@theirs", UNSIGNED)
    folders = {plugin.name: plugin.folder for plugin in in_force(App().settings())}
    assert (folders["far"] / "commands/go.md").read_text() == "Old."
    assert "skills" in json.loads((folders["bare"] / ".claude-plugin/plugin.json").read_text())
    assert "npm" in world.refused("install", "node@theirs", UNSIGNED)
    assert "outside its folder" in world.refused("install", "thief@theirs", UNSIGNED)
    world.commit("bob/market", {"plugins/kit/skills/go/SKILL.md": "Changed."})
    shutil.rmtree(folders["kit"])
    world.ok("sync")
    assert "git status" in (folders["kit"] / "skills/go/SKILL.md").read_text()
    assert "Updated kit" in world.ok("update", "kit", UNSIGNED)


def test_a_link_out_of_a_bundle_is_refused(world):
    folder = world.put("kit/commands/go.md", "Go.").parents[1]
    (folder / "commands/key.md").symlink_to(world.deepcode.write("~/key", "secret"))
    assert "commands/key.md" in world.refused("install", folder, UNSIGNED)


def test_plugins_for_one_run(world):
    deepcode = world.deepcode
    for name in "a", "b":
        world.put(f"我的 插件/{name}/commands/go.md", "Go.")
    with zipfile.ZipFile(world.root / "kit.zip", "w") as archive:
        for name, text in KIT.items():
            archive.writestr(f"kit-main/{name}", text)
    flags = "--plugin-dir", str(world.root / "我的 插件"), "--plugin-url", f"{world.url}/kit.zip"
    done = deepcode.cli("-p", "Hi.", *flags)
    assert done.code == 1 and UNSIGNED in done.stderr and not done.exchanges
    plugins = {p.name: p for p in in_force(deepcode.open(*flags, UNSIGNED).settings)}
    assert plugins["a"].folder == world.root / "我的 插件/a" and plugins["b"].scope == "run"
    assert (plugins["kit"].folder / "hello.sh").is_file() and not world.lock()


def build(folder, *flags):
    command = [sys.executable, folder / "build.py", *flags]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_official_index_is_current(deepcode):
    done = build(OFFICIAL, "--check")
    assert done.returncode == 0, done.stderr


def test_the_script_builds_and_verifies_an_index(world):
    _, data = wheel = plugin_wheel()
    url, digest = world.release("ann/hi", "v1.0", wheel), hashlib.sha256(data)
    folder = Path(shutil.copytree(OFFICIAL, world.root / "official"))
    entry = 'name = "hi"\ndescription = "Greets"\nrepository = "https://github.com/ann/hi"\n'
    entry += f'[[releases]]\nversion = "1.0"\nurl = "{url}"\nsha256 = "{digest.hexdigest()}"\n'
    world.put("official/plugins/hi.toml", entry)
    verify = "--verify", "--trust-root", str(world.root / "trusted_root.json")
    assert "out of date" in build(folder, "--check").stderr
    assert build(folder, *verify).returncode == 0
    world.put("official/plugins/hi.toml", entry.replace("com/ann", "com/eve"))
    assert "not by https://github.com/eve/hi" in build(folder, *verify).stderr
    world.put("official/plugins/hi.toml", entry.replace("sha256", "sha"))
    assert "hi.toml" in build(folder).stderr
    world.put("official/plugins/hi.toml", entry + 'revoked = "It leaks."')
    assert build(folder).returncode == 0
    world.ok("marketplace", "add", folder, UNSIGNED)
    assert "is revoked by official: It leaks." in world.refused("install", url, UNSIGNED)
