"""The scripts behind the release workflow. Apple's tools are stand-ins that log their calls."""

import importlib
import json
import plistlib
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder

from deepcode_builtin.updates import updater, versions

ROOT = Path(__file__).parents[2]
APPLE = """#!/bin/sh
echo "$(basename "$0") $*" >>"$CALLS"
case "$2" in
    submit) echo "{\\"id\\": \\"7\\", \\"status\\": \\"$VERDICT\\"}" ;;
    log) echo unsigned ;;
esac
"""


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    yield importlib.import_module
    for name in "app", "dmg", "notes", "stamp":
        sys.modules.pop(name, None)


def contents(project, folder):
    (path,) = WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        return Path(path).name, {name: archive.read(name) for name in archive.namelist()}


def test_the_sdist_gives_the_same_wheel_and_takes_a_tags_version(script, tmp_path, capsys):
    (sdist,) = SdistBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with tarfile.open(sdist) as archive:
        archive.extractall(tmp_path / "sdist", filter="data")
    (source,) = (tmp_path / "sdist").iterdir()
    assert contents(source, tmp_path) == contents(ROOT, tmp_path)
    with pytest.raises(SystemExit, match="commit, and tag that commit"):
        script("stamp").main(["--committed", "v9.0.0+security.1"], source)
    script("stamp").main(["--committed", tag := "v9.1.0-beta.2+security.1"], source)
    version = "9.1.0b2+security.1"
    assert capsys.readouterr().out == f"version={version}\nchannel=beta\nmandatory=true\n"
    for path in source.glob("builtin_plugins/*/*/pyproject.toml"):
        project = tomllib.loads(path.read_text())["project"]
        assert project["version"] == version
        assert f"deepcode-sdk=={version}" in project["dependencies"]
    (source / "PKG-INFO").unlink()
    name, files = contents(source, tmp_path)
    assert name == versions.parse(tag).wheel
    assert version.encode() in files["deepcode_kernel/__init__.py"]


@pytest.mark.parametrize("tag", ["1.2.3", "v1.2", "v1.2.3-rc.1", "v01.2.3", "v1.2.3+security"])
def test_a_tag_that_no_deepcode_would_see_is_refused(script, capsys, tmp_path, tag):
    with pytest.raises(SystemExit):
        script("stamp").main([tag], tmp_path)
    assert "is no release tag" in capsys.readouterr().err


def test_notes_and_changelog_follow_the_labels(script, tmp_path, capsys):
    notes, pulls = script("notes"), []

    def git(*arguments):
        return notes.git(tmp_path, "-c", "user.name=T", "-c", "user.email=t@x.invalid", *arguments)

    def merge(title, *labels, tag="", pull=True):
        git("commit", "-q", "--allow-empty", "--no-gpg-sign", "-m", title)
        commit = {"oid": git("rev-parse", "HEAD").strip()} if pull else None
        named = [{"name": f"release-notes:{label}"} for label in labels]
        pulls.append({"number": len(pulls), "title": title, "labels": named, "mergeCommit": commit})
        if tag:
            git("tag", "--no-sign", tag)

    def written(tag):
        (tmp_path / "pulls.json").write_text(json.dumps(pulls))
        notes.main([tag, str(tmp_path / "pulls.json")], tmp_path)
        return capsys.readouterr().out

    git("init", "-q")
    merge("Old", "feature", tag="v1.0.0")
    merge("支持 `a_b` <img> [x](y) @ann", "feature", tag="v1.1.0-beta.1")
    merge("Tidy", "internal")
    merge("Drop a flag", "internal", "breaking", tag="v1.1.0-beta.2")
    merge("Pushed", pull=False)
    merge("Unlabelled", tag="v1.1.0")
    merge("Close a hole", "fix", tag="v1.1.0+security.1")
    assert written("v1.1.0-beta.2") == "### Breaking changes\n\n- Drop a flag (#3)\n"
    for _again in range(2):
        assert written("v1.1.0") == (
            "### Breaking changes\n\n- Drop a flag (#3)\n\n"
            "### Features\n\n- 支持 `a_b` \\<img> \\[x\\](y) @\u200bann (#1)\n\n"
            "### Other changes\n\n- Unlabelled (#5)\n"
        )
    assert (
        written("v1.1.0+security.1") == f"{notes.MANDATORY}\n\n### Fixes\n\n- Close a hole (#6)\n"
    )
    changelog = (tmp_path / "CHANGELOG.md").read_text()
    titles = [line.split()[1] for line in changelog.splitlines() if line.startswith("## ")]
    assert titles == ["1.1.0+security.1", "1.1.0", "1.1.0b2"]
    assert "### Internal\n\n- Tidy (#2)" in changelog and "- Pushed (" in changelog


@pytest.mark.skipif(not shutil.which("cc"), reason="the launcher needs a C compiler")
@pytest.mark.parametrize("mac", [True, False])
def test_the_launcher_finds_its_python_wherever_the_app_is(script, tmp_path, mac):
    root = tmp_path / "built"
    prefix = script("app").lay_out(root, versions.parse("v1.2.3-beta.1"), mac)
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/python3").write_text('#!/bin/sh\nprintf "%s|" "$@" "$LOGIN" "$(pwd -P)"')
    (prefix / "bin/python3").chmod(0o755)
    launcher = root = root.rename(tmp_path / "我的 App")
    if mac:
        about = plistlib.loads((root / "Contents/Info.plist").read_bytes())
        icon = root / "Contents/Resources" / about["CFBundleIconFile"]
        assert about["CFBundleVersion"] == "1.2.3" and icon.read_bytes()[:4] == b"icns"
        launcher = root / "Contents/MacOS"
    (tmp_path / "link").symlink_to(launcher / "DeepCode")
    (tmp_path / ".bash_profile").write_text("export LOGIN=yes")
    env = {"HOME": str(tmp_path), "SHELL": shutil.which("bash"), **({} if mac else {"TERM": "vt"})}
    said = subprocess.check_output([tmp_path / "link", "a b"], text=True, env=env, cwd="/")
    assert said == "-I|-m|deepcode|" + (f"desktop|a b|yes|{tmp_path}|" if mac else "serve|a b||/|")


@pytest.mark.parametrize("verdict", ["Accepted", "Invalid"])
def test_binaries_are_signed_before_the_app_and_a_refusal_stops_the_image(
    script, tmp_path, monkeypatch, verdict
):
    (tools := tmp_path / "tools").mkdir()
    for name in "codesign", "ditto", "hdiutil", "xcrun", "spctl":
        (tools / name).write_text(APPLE)
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tools), prepend=":")
    monkeypatch.setenv("CALLS", str(log := tmp_path / "calls"))
    monkeypatch.setenv("VERDICT", verdict)
    (inside := tmp_path / "DeepCode.app/Contents/Resources").mkdir(parents=True)
    heads = {"uv": "cffaedfe0c000001", "a.so": "cafebabe00000002", "A.class": "cafebabe00000034"}
    for name, head in heads.items():
        (inside / name).write_bytes(bytes.fromhex(head))
    arguments = ["v1.0.0", "--dist", str(tmp_path), "--keychain", "k"]
    if verdict == "Invalid":
        with pytest.raises(SystemExit, match=r"Apple refused DeepCode\.zip:\nunsigned"):
            script("dmg").main(arguments)
        assert "hdiutil" not in log.read_text()
        return
    script("dmg").main(arguments)
    calls, image = log.read_text().splitlines(), versions.parse("v1.0.0").app
    signed = [Path(line).name for line in calls if line.startswith("codesign --force")]
    assert signed == ["a.so", "uv", "DeepCode.app", image]
    assert [Path(line).name for line in calls if "staple" in line] == ["DeepCode.app", image]


def test_only_the_approved_job_of_the_pinned_workflow_can_sign():
    workflow = yaml.safe_load((ROOT / ".github/workflows" / updater.WORKFLOW).read_text())
    signing = [job for job in workflow["jobs"].values() if "id-token" in job.get("permissions", {})]
    assert "id-token" not in workflow["permissions"]
    assert [(job["environment"], "test" in job["needs"]) for job in signing] == [
        ("production", True)
    ]
