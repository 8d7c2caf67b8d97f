"""The wheel, installed outside the checkout, gives a command that fixes a real bug."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from deepcode_sdk.testing import Say, call

ROOT = Path(__file__).parents[2]
MEMBERS = [ROOT / "kernel", ROOT / "plugin_sdk", *sorted(ROOT.glob("builtin_plugins/*/*"))]
UV = [sys.executable, "-m", "uv", "--offline", "--no-cache", "-q"]


def build(project, folder):
    return next(WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"]))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The root wheel and the example plugin in an environment of their own. It borrows the
    libraries of this one, but not its path to the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    wheels = [build(ROOT, folder), build(ROOT / "examples/deepcode-plugin-hello", folder)]
    subprocess.run([*UV, "venv", "-p", sys.executable, folder / "env"], check=True)
    subprocess.run([*UV, "pip", "install", "--no-deps", "-p", folder / "env", *wheels], check=True)
    (site,) = (folder / "env").glob("lib/*/site-packages")
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "env/bin/deepcode"


def test_the_installed_command_fixes_a_failing_test(deepcode, installed):
    deepcode.write("calc.py", "def add(a, b):\r\n    return a - b\r\n")
    deepcode.write("check.py", "from calc import add\nassert add(2, 3) == 5\nprint('passed')\n")
    test = call("Bash", command=f"{shutil.which('python3')} -B check.py")
    deepcode.replies[:] = [
        test,
        Say(calls=[("Grep", {"pattern": "def add"}), ("Read", {"file_path": "calc.py"})]),
        call("Edit", file_path="calc.py", old_string="a - b", new_string="a + b"),
        test,
        call("word_count", text="the example plugin appears"),
        Say("Fixed add()."),
    ]
    done = subprocess.run(
        [installed, "-p", "fix the failing test", "--allowedTools", "Edit", "Bash"],
        cwd=deepcode.project,
        env={name: value for name, value in os.environ.items() if name != "PYTHONPATH"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "Fixed add().\n"), done.stderr
    told = [exchange.news for exchange in deepcode.api.log[1:]]
    assert "AssertionError" in told[0] and "passed" in told[3] and told[4] == "4"
    assert deepcode.path("calc.py").read_bytes() == b"def add(a, b):\r\n    return a + b\r\n"


def test_every_member_builds_alone_and_the_root_wheel_holds_all_their_files(tmp_path):
    def files(wheel):
        return {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}

    members = [member for member in MEMBERS if (member / "pyproject.toml").exists()]
    parts = [files(build(member, tmp_path)) for member in members]
    assert all(parts) and set().union(*parts) == files(build(ROOT, tmp_path))


def test_the_root_wheel_needs_no_name_of_ours_from_an_index(tmp_path):
    with zipfile.ZipFile(build(ROOT, tmp_path)) as wheel:
        (name,) = [name for name in wheel.namelist() if name.endswith("/METADATA")]
        assert b"Requires-Dist: deepcode" not in wheel.read(name)
