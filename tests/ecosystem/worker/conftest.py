import shutil
import subprocess
import sys
import textwrap

import pytest
import tomli_w

from deepcode_sdk.installed import LOCK_VERSION, Installed, folder_of

PREAMBLE = """
import asyncio, os, time
from attrs import evolve
from deepcode_sdk import *
from deepcode_sdk.protocol import *
"""
ALL_TOOLS = """

@hookimpl
def deepcode_tools():
    return [item for item in globals().values() if isinstance(item, Tool)]
"""


@pytest.fixture(scope="session", autouse=True)
def strong_sandbox():
    trial = ["bwrap", "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "true"]
    if sys.platform == "linux" and (not shutil.which("bwrap") or subprocess.run(trial).returncode):
        pytest.skip("workers need bubblewrap and user namespaces")


@pytest.fixture
def put(deepcode, monkeypatch):
    """Puts a plugin where `deepcode plugin install` would, with all its `@tool`s declared."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    locks = {}

    def put(name, source, *capabilities, lock="~/.deepcode/plugins/plugins.lock", **fields):
        fields = {"version": "1.0", "entry_point": f"guest_{name}", **fields}
        plugin = Installed(name, sha256=fields["version"], capabilities=capabilities, **fields)
        folder = folder_of(deepcode.path("~/.deepcode"), plugin)
        folder.mkdir(parents=True, exist_ok=True)
        if source is not None:
            tools = "" if "deepcode_tools" in source else ALL_TOOLS
            module = plugin._replace(folder=folder).paths[0] / f"guest_{name}.py"
            module.write_text(PREAMBLE + textwrap.dedent(source) + tools)
        locks.setdefault(lock, {})[name] = plugin.stored()
        document = {"version": LOCK_VERSION, "plugins": list(locks[lock].values())}
        deepcode.write(lock, tomli_w.dumps(document))
        return plugin._replace(folder=folder)

    yield put
    for name in [name for name in sys.modules if name.startswith("guest_")]:
        del sys.modules[name]


@pytest.fixture
def evaluate(deepcode):
    return lambda code: deepcode.call("evaluate", code=code).text
