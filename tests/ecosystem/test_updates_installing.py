"""Real installations are upgraded by their own command, or are left exactly as they were."""

import json
import subprocess
import sys
import tomllib

import pytest

from .releasing import REPOSITORY, UV, Publisher, borrow_libraries, ok, run, snapshot, wheel
from .world import wheel_of

NEEDS = ["base-lib", "voice-lib; extra == 'voice'", "other-lib; extra == 'other'"]


@pytest.fixture
def publisher(world, monkeypatch):
    """Installers know no index but the one on loopback."""
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"{world.url}/simple")
    monkeypatch.setenv("PIP_INDEX_URL", f"{world.url}/simple")
    monkeypatch.setenv("HTTPS_PROXY", world.url)
    monkeypatch.setenv("PIP_CONFIG_FILE", "/dev/null")
    monkeypatch.setenv("PIP_DISABLE_PIP_VERSION_CHECK", "1")
    for name in "base-lib", "voice-lib", "other-lib", "added":
        for version in "1", "2":
            world.publish(wheel_of(name, version, {f"{name.replace('-', '_')}.py": ""}))
    return Publisher(world)


@pytest.fixture
def first(publisher):
    return publisher.release("v1.0.0", wheel("1.0.0", {"deepcode/old.py": ""}, needs=NEEDS))


@pytest.fixture
def venv(first, tmp_path):
    ok(*UV, "venv", "-p", sys.executable, prefix := tmp_path / "it's 环境")
    ok(*UV, "pip", "install", "-p", prefix, f"{first}[voice]", "voice-lib==1", "added==1")
    borrow_libraries(prefix, tmp_path / "libraries")
    return prefix


def installed(prefix):
    found = prefix.glob("lib/*/site-packages/*.dist-info")
    return dict(path.name.removesuffix(".dist-info").split("-") for path in found)


def test_a_venv_keeps_its_extras_and_added_packages(publisher, venv):
    needs = [line.replace("voice-lib", "voice-lib>=2") for line in NEEDS]
    publisher.release("v1.1.0+security.1", wheel("1.1.0+security.1", needs=needs))
    assert "DeepCode 1.1.0+security.1 is installed." in ok(venv / "bin/deepcode", "upgrade")
    assert ok(venv / "bin/deepcode", "--version") == "1.1.0+security.1 (DeepCode)\n"
    kept = {"base_lib": "2", "voice_lib": "2", "added": "1"}
    assert installed(venv) == {"deepcode_cli": "1.1.0+security.1", **kept}
    assert not [*venv.rglob("old.py"), *venv.glob(".deepcode*")]


def test_a_uv_tool_goes_back_and_stays_there(publisher, first, deepcode, world, monkeypatch):
    newer = publisher.release("v1.1.0", wheel("1.1.0", needs=["added"]))
    monkeypatch.delenv("UV_DEFAULT_INDEX")
    index = "--default-index", f"{world.url}/simple"
    ok(*UV, "tool", "install", "-p", sys.executable, *index, f"{newer}[voice]", "--with", "added")
    prefix = deepcode.path("~/.local/share/uv/tools/deepcode-cli")
    site = borrow_libraries(prefix, world.root / "libraries")
    world.settings(update={"repository": REPOSITORY}, plugins={"indexUrl": ""})
    ok(command := deepcode.path("~/.local/bin/deepcode"), "upgrade", "--to", "v1.0.0")
    ours, added = tomllib.loads((prefix / "uv-receipt.toml").read_text())["tool"]["requirements"]
    assert (ours["extras"], added) == (["voice"], {"name": "added"})
    ok(*UV, "tool", "upgrade", "deepcode-cli")
    assert ok(command, "--version") == "1.0.0 (DeepCode)\n" and (site / "base_lib.py").exists()
    record = json.loads(deepcode.path("~/.deepcode/updates/releases.json").read_text())
    assert record["declined"] == "v1.1.0"


@pytest.mark.parametrize(
    ("flaw", "complaint"),
    [
        ({"needs": ["missing-lib"]}, "The installer failed"),
        ({"files": {"deepcode_builtin/shell/__init__.py": "1/0"}}, "shell: ZeroDivisionError"),
        ({"says": "0.5.0"}, "holds another version: 0.5.0"),
        ({}, "picky needs deepcode-cli<1.1"),
    ],
)
def test_a_failed_upgrade_changes_nothing(publisher, venv, flaw, complaint):
    if not flaw:
        picky = publisher.world.put(*wheel_of("picky", "1", {}, ["deepcode-cli<1.1"]))
        ok(*UV, "pip", "install", "--no-deps", "-p", venv, picky)
    publisher.release("v1.1.0", wheel("1.1.0", **flaw))
    before, done = snapshot(venv), run(venv / "bin/deepcode", "upgrade")
    assert done.returncode == 1 and complaint in done.stderr, done.stderr
    assert done.stderr.endswith("The installed version is as it was.\n")
    assert snapshot(venv) == before


def test_an_upgrade_that_is_killed_leaves_the_old_version_and_can_be_repeated(publisher, venv):
    publisher.release("v1.1.0", wheel("1.1.0"))
    command = venv / "bin/deepcode"
    with subprocess.Popen([command, "upgrade"], stderr=subprocess.PIPE, text=True) as process:
        assert "Trying it out\n" in process.stderr
        process.kill()
    assert installed(venv)["deepcode_cli"] == "1.0.0"
    ok(command, "upgrade")
    assert installed(venv)["deepcode_cli"] == "1.1.0" and not list(venv.glob(".deepcode*"))


def test_in_a_session_the_new_version_takes_over_at_the_end_and_is_started(publisher, venv):
    publisher.release("v1.1.0", wheel("1.1.0"))
    publisher.settings(autoInstallOnQuit=True)
    script = """if True:
        import asyncio, importlib.metadata
        from deepcode_sdk import App
        from deepcode_sdk.updates import Updates
        async def main(app):
            async with app.context(app.settings()) as ctx:
                print((await ctx.get(Updates).refresh()).state)
                ctx.get(Updates).relaunch(["--version"])
        asyncio.run(main(App()))
        print(importlib.metadata.version("deepcode-cli"))
    """
    assert ok(venv / "bin/python", "-c", script) == "installed\n1.0.0\n1.1.0 (DeepCode)\n"
