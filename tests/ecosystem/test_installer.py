"""Indexes, libraries, builds, locks and bad input."""

import base64
import io
import json
import os
import shutil
import signal
import tarfile
import threading
import zipfile

import pytest

from deepcode_builtin.installer import index, trees
from deepcode_sdk import App
from deepcode_sdk.installed import in_force
from deepcode_sdk.testing import call

from .world import TOOL, plugin_wheel, wheel_of

UNSIGNED = "--allow-unsigned"
PROJECT_LOCK = ".deepcode/plugins.lock"
BACKEND = """
import base64, pathlib
def build_wheel(folder):
    import maker
    name, data = pathlib.Path("wheel.txt").read_text().split()
    pathlib.Path(folder, name).write_bytes(base64.b64decode(data))
    return name
"""


def project(first="", wheel=None):
    """A source tree whose backend needs `maker` from the index, and runs `first`."""
    name, data = wheel or plugin_wheel()
    return {
        "pyproject.toml": '[project]\nname = "deepcode-plugin-hi"\nversion = "1.0"\n'
        '[project.entry-points.deepcode]\nhi = "plugin_hi"\n[build-system]\n'
        'requires = ["maker"]\nbuild-backend = "backend"\nbackend-path = ["."]\n',
        "backend.py": first + BACKEND,
        "wheel.txt": f"{name} {base64.b64encode(data).decode()}",
        "src/plugin_hi.py": TOOL.format(greeting="Hello from the source"),
    }


def folder_of(world, files, name="我的 插件"):
    for file, text in files.items():
        world.put(f"{name}/{file}", text)
    return world.root / name


def library(world, name, version, requires=()):
    world.publish(wheel_of(name, version, {f"{name}.py": f"VERSION = {version!r}"}, requires))


def test_an_unsigned_plugin_needs_consent_and_a_dry_run_changes_nothing(world):
    path = world.put(*plugin_wheel())
    assert "add: --allow-unsigned" in world.refused("install", path, "--yes")
    assert "NOBODY" in world.ok("install", path, "--dry-run") and not world.stored()
    world.ok("install", path, UNSIGNED)
    assert "hi" in world.ok("list", "--installed")
    assert "Did you mean hi?" in world.refused("remove", "hii")
    world.ok("remove", "hi")
    assert not world.stored() and not world.lock()


def test_github_is_reached_over_https_and_never_prompts(world, monkeypatch):
    """A stand-in for git records its arguments; the API is on loopback."""
    log = world.root / "git.log"
    script = (
        f'#!/bin/sh\necho "$GIT_TERMINAL_PROMPT $@" >> "{log}"\necho "fatal: no such" >&2\nexit 128'
    )
    world.put("bin/git", script).chmod(0o755)
    monkeypatch.setenv("PATH", str(world.root / "bin"), prepend=os.pathsep)
    world.deepcode.settings(plugins={"githubApiUrl": world.url})
    assert "fatal: no such" in world.refused("install", "ann/hi")
    assert "-- https://github.com/ann/hi.git" in log.read_text()
    assert all(line.startswith("0 ") for line in log.read_text().splitlines())


def test_the_index_gives_the_newest_file_that_fits(world):
    for version in "1.0", "1.1", "2.0rc1":
        world.publish(plugin_wheel(version))
    world.publish(plugin_wheel("1.2"), marks="data-yanked")
    world.publish(plugin_wheel("1.3"), marks='data-requires-python="&gt;=4"')
    assert "hi 1.1" in world.ok("install", "deepcode-plugin-hi", "--dry-run")
    assert "hi 1.0" in world.ok("install", "deepcode-plugin-hi<1.1", "--dry-run")
    assert "No release" in world.refused("install", "deepcode-plugin-hi==5")
    assert "has no deepcode-plugin-ho" in world.refused("install", "deepcode-plugin-ho")
    world.put(f"files/{plugin_wheel('1.1')[0]}", plugin_wheel("1.1", code="x = 1")[1])
    assert "hash" in world.refused("install", "deepcode-plugin-hi", UNSIGNED)


def test_the_index_is_that_of_pip_or_uv(deepcode, monkeypatch):
    deepcode.write("~/.config/pip/pip.conf", "[global]\nindex-url = https://pip.invalid/simple/")
    assert index.address(App().settings()) == "https://pip.invalid/simple"
    deepcode.write("~/.config/uv/uv.toml", '[[index]]\nurl = "https://uv.invalid"\ndefault = true')
    assert index.address(App().settings()) == "https://uv.invalid"


def test_libraries_are_private_and_pinned_and_ours_are_never_looked_up(world):
    library(world, "left", "1.0", ["deepcode-sdk", "deepcode-builtin-bash"])
    requires = ["left", "attrs", "deepcode-cli>=0.1", "deepcode-kernel", "absent; extra == 'x'"]
    world.ok("install", world.put(*plugin_wheel(requires=requires)), UNSIGNED)
    (pin,) = world.lock()["hi"]["dependencies"]
    assert pin.startswith("left==1.0 --hash=sha256:")
    assert (world.stored()[0] / "left.py").is_file()
    assert not [path for path, _ in world.server.seen if "deepcode" in path or "attrs" in path]


@pytest.mark.parametrize(
    ("how", "told"),
    [
        ({"requires": ["left==1.0", "right"]}, "left==2.0"),
        ({"requires": ["attrs<20"]}, "attrs"),
        ({"requires": ["left @ git+https://g.invalid/left"]}, "no wheel"),
        ({"requires": ["deepcode-cli>=9"]}, "needs DeepCode >=9, and this is"),
        ({"python": ">=4"}, "needs Python >=4"),
        ({"wants": ["root:all"]}, "is not a capability"),
        ({"name": "bash"}, "is taken"),
        ({"files": {"../../outside.py": ""}}, "outside its folder"),
    ],
)
def test_a_plugin_that_cannot_work_leaves_nothing(world, how, told):
    library(world, "left", "1.0")
    library(world, "right", "1.0", ["left==2.0"])
    assert told in world.refused("install", world.put(*plugin_wheel(**how)), UNSIGNED, "--yes")


@pytest.mark.parametrize("kind", ["up", "absolute", "link", "through a link", "junk"])
def test_an_archive_cannot_leave_its_folder(world, kind):
    target = world.root / "outside"
    members = {
        "up": [("a/../../outside", "")],
        "absolute": [(str(target), "")],
        "link": [("plugin.json", str(target))],
        "through a link": [("a", "."), ("a/b", ".."), ("b/c", "d")],
    }
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, link in members.get(kind, ()):
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
            archive.addfile(info)
    path = world.put("a.tar.gz", b"junk" if kind == "junk" else buffer.getvalue())
    told = "not a readable archive" if kind == "junk" else "outside its folder"
    assert told in world.refused("install", path, UNSIGNED) and not target.exists()


def test_absurd_sizes_are_refused_before_they_are_unpacked(world, monkeypatch):
    monkeypatch.setattr(trees, "MAX_BYTES", 1_000_000)
    with zipfile.ZipFile(path := world.root / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("plugin.json", bytes(2_000_000))
    assert "holds more than" in world.refused("install", path, UNSIGNED)

    def endless(handler):
        handler.send_response(200)
        handler.send_header("Content-Length", str(10**12))
        handler.end_headers()

    world.server.answers["/big.zip"] = endless
    assert "larger than 500 MB" in world.refused("install", f"{world.url}/big.zip", UNSIGNED)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_install_leaves_nothing(world, number):
    reached, over = threading.Event(), threading.Event()
    world.server.answers["/simple/left/"] = lambda _: (reached.set(), over.wait())
    path = world.put(*plugin_wheel(requires=["left"]))
    with world.deepcode.start("plugin", "install", str(path), UNSIGNED) as process:
        assert reached.wait(100)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    over.set()
    assert world.deepcode.run().ended.outcome == "done"
    if number == signal.SIGKILL:
        world.ok("doctor")
    assert not world.stored() and not world.lock()


def test_a_source_is_built_in_the_sandbox_and_only_after_consent(world):
    library(world, "maker", "1.0")
    secret, mark = world.deepcode.write("~/secret", "key"), world.root / "ran"
    probe = f"""
import os, pathlib, contextlib
assert not os.path.exists({str(secret)!r}) and "DEEPSEEK_API_KEY" not in os.environ
with contextlib.suppress(OSError): pathlib.Path({str(mark)!r}).touch()
"""
    commit = world.commit("ann/all", {f"hi/{k}": v for k, v in project(probe).items()})
    assert UNSIGNED in world.refused("install", "gh:ann/all#hi")
    assert not any("maker" in path for path, _ in world.server.seen)
    world.ok("install", f"gh:ann/all@{commit[:8]}#hi", UNSIGNED)
    assert world.lock()["hi"]["commit"] == commit and not mark.exists()
    assert "no branch, tag or commit v9" in world.refused("install", "gh:ann/all@v9#hi")
    assert "no folder ho" in world.refused("install", "gh:ann/all#ho")


def test_a_build_that_fails_or_grants_itself_more_is_refused(world):
    library(world, "maker", "1.0")
    path = folder_of(world, project("raise SystemExit('no compiler')"))
    assert "no compiler" in world.refused("install", path, UNSIGNED)
    folder_of(world, project(wheel=plugin_wheel(wants=["read:/"])))
    assert "other entry points" in world.refused("install", path, UNSIGNED, "--yes")
    world.settings(sandbox={"enabled": False})
    assert "add --trusted" in world.refused("install", path, UNSIGNED)


def test_a_linked_folder_is_not_built(world):
    path = folder_of(world, project("raise SystemExit(1)"))
    world.ok("install", "-e", path, UNSIGNED)
    (plugin,) = in_force(App().settings())
    assert plugin.paths == (path / "src", plugin.folder)
    assert "up to date" in world.ok("update")


def test_sync_reproduces_a_project_from_its_lock(world):
    library(world, "left", "1.0")
    world.release("ann/hi", "v1.0", plugin_wheel(requires=["left"], wants=["read:project"]))
    world.ok("install", "gh:ann/hi", "--scope", "project", "--yes")
    locked = world.lock(PROJECT_LOCK)
    assert not world.deepcode.run().notices
    library(world, "left", "2.0")
    world.release("ann/hi", "v2.0", plugin_wheel("2.0"))
    shutil.rmtree(world.deepcode.path("~/.deepcode"))
    world.settings()
    assert "read the project" in world.refused("sync")
    assert "deepcode trust" in world.ok("sync", "--yes")
    assert world.lock(PROJECT_LOCK) == locked
    assert (world.stored()[0] / "left.py").read_text() == "VERSION = '1.0'"
    settings = App().settings()
    assert not in_force(settings) and in_force(settings.reread(True))[0].version == "1.0"
    assert "plugin hi 1.0" in world.deepcode.cli("trust", "--show").stdout


def test_sync_refuses_what_differs_from_the_lock(world):
    world.release("ann/hi", "v1.0", plugin_wheel())
    world.ok("install", "gh:ann/hi", "--scope", "project")
    shutil.rmtree(world.stored()[0])
    assert "deepcode plugin sync" in world.deepcode.run().notices[0]
    lock = world.deepcode.path(PROJECT_LOCK)
    text = lock.read_text()
    for line in "deepcode-sdk==1 --hash=sha256:00", "--index-url https://x.invalid", "left":
        lock.write_text(f'{text}dependencies = ["{line}"]')
        assert line.split()[0] in world.refused("sync", "--yes")
    lock.write_text(f"{text}trusted = true")
    assert "all your rights" in world.refused("sync")
    world.release("ann/hi", "v1.0", plugin_wheel(code="x = 1"))
    assert "no longer what the lock pins" in world.refused("sync", "--yes")


def test_doctor_finds_an_altered_file_and_sync_mends_it(world):
    world.ok("install", world.put(*plugin_wheel()), UNSIGNED)
    (world.stored()[0] / "plugin_hi.py").write_text("changed = True")
    assert "plugin_hi.py has changed" in world.refused("doctor")
    world.ok("sync")
    assert "✓ hi 1.0, unsigned" in world.ok("doctor")


@pytest.mark.parametrize(
    "text",
    [
        "[[plugins",
        "version = 2",
        'version = 1\n[[plugins]]\nname = "../x"\nversion = "1"',
        'version = 1\n[[plugins]]\nname = "x"\nversion = "1"\ntrusted = "no"',
    ],
)
def test_a_damaged_lock_is_named_and_kept_and_deepcode_starts(world, text):
    lock = world.deepcode.write("~/.deepcode/plugins/plugins.lock", text)
    done = world.plugin("install", world.put(*plugin_wheel()), UNSIGNED)
    assert done.code == 1 and str(lock) in done.err and lock.read_text() == text
    assert world.deepcode.run().ended.outcome == "done"


def test_configure_changes_rights_and_settings(world):
    world.ok("install", world.put(*plugin_wheel(wants=["read:project"])), UNSIGNED, "--yes")
    world.ok("configure", "hi", "--revoke", "read:project", "--grant", "env:TOKEN")
    assert world.lock()["hi"]["capabilities"] == ["env:TOKEN"]
    assert "is not a capability" in world.refused("configure", "hi", "--grant", "all")
    assert "false" in world.ok("configure", "sandbox", "enabled=false")
    assert App().settings()["sandbox.enabled"] is False
    assert "true or false" in world.refused("configure", "sandbox", "enabled=maybe")
    assert "sandbox.backend" in world.refused("configure", "sandbox", "colour=red")


def test_the_slash_command_asks_through_the_session(world):
    path, deepcode = world.put(*plugin_wheel(wants=["read:project"])), world.deepcode
    shown = []
    deepcode.answers = ["no", lambda question: shown.append(question.display.text) or "yes"]
    assert "Nothing was changed" in deepcode.run(prompt=f"/plugin install '{path}'").ended.text
    assert not world.lock()
    deepcode.run(prompt=f"/plugin install '{path}'")
    assert "read the project" in shown[0] and "hi" in world.lock()
    assert "Says 你好" in str(deepcode.run(prompt="/plugin").events)
    assert "--dry-run" in str(deepcode.run(prompt="/plugin install --help").events)
    assert "/plugin help" in deepcode.run(prompt="/plugin frob").ended.text
    deepcode.run(prompt="/plugin disable hi")
    assert json.loads(world.ok("list", "--installed", "--json"))[0]["status"] == "disabled"


@pytest.mark.parametrize(
    ("code", "told"), [("import no_such_module", "no_such_module"), ("while True: pass", "load")]
)
def test_a_plugin_that_raises_or_hangs_at_import_leaves_nothing(world, code, told):
    world.settings(pluginWorker={"hookSeconds": 1 if "while" in code else 60})
    assert told in world.refused("install", world.put(*plugin_wheel(code=code)), UNSIGNED)


def test_an_untrusted_project_cannot_hand_down_its_grants(world):
    world.release("ann/hi", "v1.0", plugin_wheel())
    world.ok("install", "gh:ann/hi", "--scope", "project")
    lock = world.deepcode.path(PROJECT_LOCK)
    lock.write_text(lock.read_text() + "trusted = true")
    assert "deepcode trust" in world.refused("update")
    assert "deepcode trust" in world.refused("configure", "hi", "--grant", "env:A")
    world.ok("install", "gh:ann/hi", "--scope", "project")
    assert "trusted" not in world.lock(PROJECT_LOCK)["hi"]


@pytest.mark.parametrize("sandbox", [True, False])
def test_the_model_calls_a_tool_from_a_plugin_dir(world, sandbox):
    world.settings(sandbox={"enabled": sandbox})
    world.put("pad/hi/pyproject.toml", project()["pyproject.toml"])
    world.put("pad/hi/plugin_hi.py", TOOL.format(greeting="Hello from the folder"))
    done = world.deepcode.cli(
        "-p", "Hi.", "--plugin-dir", str(world.root / "pad"), replies=[call("greet")]
    )
    assert "Hello from the folder" in done.told[0], done.stderr
    assert ("all your rights" in done.stderr) != sandbox and not world.lock()


def test_a_folder_cannot_stand_in_for_a_recorded_source(world):
    world.publish(plugin_wheel(), "ann/hi")
    world.ok("install", "deepcode-plugin-hi")
    world.deepcode.write("deepcode-plugin-hi/commands/go.md", "Go.")
    assert "up to date" in world.ok("update")
    assert str(world.deepcode.project) in world.ok("install", "deepcode-plugin-hi", "--dry-run")


def test_an_index_may_answer_in_json(world):
    name, data = plugin_wheel()
    world.put(f"files/{name}", data)
    files = [{"filename": name, "url": f"../../files/{name}", "hashes": {}, "provenance": None}]
    world.put("simple/deepcode-plugin-hi/index.html", json.dumps({"files": files}))
    assert "hi 1.0" in world.ok("install", "deepcode-plugin-hi", "--dry-run")


def test_a_release_of_several_projects_gives_that_of_the_folder(world):
    world.commit("ann/all", {"hi/pyproject.toml": project()["pyproject.toml"]}, tag="v1")
    world.release("ann/all", "v1", plugin_wheel("9.0", name="other"), plugin_wheel())
    assert "hi 1.0" in world.ok("install", "gh:ann/all#hi", "--dry-run")


def test_a_trusted_plugin_and_its_library_load_in_process(world):
    library(world, "left", "1.0")
    code = TOOL.format(greeting="").replace(
        "return ''", "import left, os; return f'{left.VERSION} {os.getpid()}'"
    )
    path = world.put(*plugin_wheel(code=code, requires=["left"]))
    assert world.deepcode.cli("plugin", "install", str(path), UNSIGNED, "--trusted").code == 0
    world.deepcode.replies[:] = [call("greet")]
    with world.deepcode.start("-p", "Hi.") as process:
        process.communicate()
    assert f"1.0 {process.pid}" in world.deepcode.api.log[-1].news
