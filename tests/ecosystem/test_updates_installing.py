"""Real installations are upgraded by their own command, or are left exactly as they were."""

import io
import json
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from deepcode_builtin.updates import installation, versions

from . import notary
from .releasing import REPOSITORY, UV, Publisher, borrow_libraries, ok, run, snapshot, wheel
from .world import wheel_of

NEEDS = ["base-lib", "voice-lib; extra == 'voice'", "other-lib; extra == 'other'"]
PROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
BACKEND = """
import pathlib, zipfile
def build_editable(folder, *_, **__):
    tree, stem = pathlib.Path("tree").absolute(), "deepcode_cli-%s"
    with zipfile.ZipFile(f"{folder}/{stem}-py3-none-any.whl", "w") as archive:
        archive.writestr("ours.pth", str(tree))
        archive.writestr(f"{stem}.dist-info/RECORD", "ours.pth,,")
        for name in "METADATA", "WHEEL", "entry_points.txt":
            archive.write(tree / f"{stem}.dist-info" / name, f"{stem}.dist-info/{name}")
    return f"{stem}-py3-none-any.whl"
"""
slow = pytest.mark.skipif(
    "DEEPCODE_TEST_INSTALLERS" not in os.environ, reason="opt-in: see docs/releasing.md"
)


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


@slow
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
        pytest.param({"needs": ["missing-lib"]}, "The installer failed", marks=slow),
        ({"files": {"deepcode_builtin/shell/__init__.py": "1/0"}}, "shell: ZeroDivisionError"),
        pytest.param({"says": "0.5.0"}, "holds another version: 0.5.0", marks=slow),
        pytest.param({}, "picky needs deepcode-cli<1.1", marks=slow),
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


@slow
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


@slow
def test_pip_upgrades_what_pip_installed(publisher, first, tmp_path):
    ok(sys.executable, "-m", "venv", prefix := tmp_path / "an env")
    ok(prefix / "bin/pip", "install", f"{first}[voice]")
    site = borrow_libraries(prefix, tmp_path / "libraries")
    publisher.release("v1.1.0", wheel("1.1.0", needs=NEEDS))
    ok(prefix / "bin/deepcode", "upgrade")
    assert ok(prefix / "bin/deepcode", "--version") == "1.1.0 (DeepCode)\n"
    assert (site / "deepcode_cli-1.1.0.dist-info/INSTALLER").read_text() == "pip\n"


@slow
@pytest.mark.skipif(sys.platform == "darwin", reason="there the app comes in a disk image")
def test_an_app_is_replaced_and_what_lies_beside_it_stays(publisher, tmp_path):
    def build(version):
        prefix = tmp_path / version / "DeepCode/python"
        ok(*UV, "venv", "-p", sys.executable, prefix)
        path = publisher.world.put(versions.named(version).wheel, wheel(version))
        ok(*UV, "pip", "install", "-p", prefix, path)
        borrow_libraries(prefix, tmp_path / f"libraries-{version}")
        (prefix / installation.APP_MARK).write_text('{"version": 1, "root": ".."}')
        return prefix.parent

    app = build("1.0.0").rename(tmp_path / "1.0.0/Renamed")
    command = app / "python/bin/python3", "-m", "deepcode"
    archive = shutil.make_archive(tmp_path / "app", "gztar", build("1.1.0").parent, "DeepCode")
    data, name = Path(archive).read_bytes(), versions.parse("v1.1.0").app
    publisher.release("v1.1.0", data[:-5000], name)
    assert "could not be unpacked" in run(*command, "upgrade").stderr
    publisher.release("v1.1.0", data, name)
    shutil.rmtree(publisher.world.deepcode.path("~/.deepcode/updates"))
    (app / "mine.txt").write_text("Work done in the folder that the app was started from.")
    folder = app.stat().st_ino  # a relaunch, or the user's shell, may be standing in it
    ok(*command, "upgrade")
    assert ok(*command, "--version") == "1.1.0 (DeepCode)\n"
    assert sorted(path.name for path in app.iterdir()) == ["mine.txt", "python"]
    assert (list(app.parent.iterdir()), app.stat().st_ino) == ([app], folder)


@slow
def test_a_checkout_moves_only_to_the_signed_commit(publisher, world, tmp_path, monkeypatch):
    def commit(version, tag=""):
        with zipfile.ZipFile(io.BytesIO(wheel(version))) as archive:
            files = {f"tree/{name}": archive.read(name) for name in archive.namelist()}
        files |= {"pyproject.toml": PROJECT, "backend.py": BACKEND % version}
        return world.commit(REPOSITORY, files, tag)

    commit("1.0.0")
    ok("git", "clone", "-q", world.root / f"{REPOSITORY}.git", root := tmp_path / "checkout")
    ok(*UV, "venv", "-p", sys.executable, root / ".venv")
    ok(*UV, "pip", "install", "-p", root / ".venv", "-e", root)
    borrow_libraries(root / ".venv", tmp_path / "libraries")
    command, signed = root / ".venv/bin/deepcode", commit("1.1.0", "v1.1.0")
    publisher.release("v1.1.0")
    assert "not at the commit that was signed" in run(command, "upgrade").stderr
    monkeypatch.setattr(notary, "COMMIT", signed)
    shutil.rmtree(world.deepcode.path("~/.deepcode/updates"))
    publisher.release("v1.1.0")
    (root / "pyproject.toml").write_text(f"{PROJECT}# mine")
    assert "has changes" in run(command, "upgrade").stderr
    (root / "pyproject.toml").write_text(PROJECT)
    ok(command, "upgrade")
    assert ok(command, "--version") == "1.1.0 (DeepCode)\n"
    assert ok("git", "-C", root, "rev-parse", "main").strip() == signed


@slow
def test_migrating_makes_a_uv_tool_with_the_same_extras(publisher, first, deepcode, tmp_path):
    libraries = tmp_path / "libraries"
    needs = [*NEEDS, "borrowed"]
    publisher.world.publish(wheel_of("borrowed", "1", {"borrowed.pth": str(libraries)}))
    source = publisher.release("v1.1.0", wheel("1.1.0", needs=needs))
    ok(*UV, "venv", "-p", sys.executable, prefix := tmp_path / "env")
    ok(*UV, "pip", "install", "-p", prefix, f"{source}[voice]")
    borrow_libraries(prefix, libraries)
    script = """if True:
        import asyncio
        from deepcode_sdk import App, SlashCommand, protocol
        async def main(app):
            async with app.context(app.settings()) as ctx:
                async def agree(question):
                    return protocol.Answer("", ("yes",))
                ctx.ask = agree
                print(await ctx.registry.find(SlashCommand, "migrate-installer").run(ctx, ""))
        asyncio.run(main(App()))
    """
    command = deepcode.path("~/.local/bin/deepcode")
    assert str(command) in ok(prefix / "bin/python", "-c", script)
    assert ok(command, "--version") == "1.1.0 (DeepCode)\n"
    assert {"voice_lib", "other_lib"} & set(installed(command.resolve().parents[1])) == {
        "voice_lib"
    }
