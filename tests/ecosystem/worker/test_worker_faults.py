"""What an author is told when a plugin in a worker goes wrong, and how it recovers."""

import sys

import pytest

from deepcode_sdk import App

from .test_worker_isolation import EVALUATE


def test_an_import_that_fails_says_where(deepcode, put):
    plugin = put("kit", None, entry_point="guest_kit.hooks")
    deepcode.write(f"{plugin.folder}/guest_kit/__init__.py", "")
    deepcode.write(f"{plugin.folder}/guest_kit/hooks.py", "import os\nimport nowhere\n")
    assert "No module named 'nowhere' (guest_kit/hooks.py:2)" in App().plugins.info["kit"].problem


@pytest.mark.parametrize("linked", [True, False])
def test_what_a_linked_plugin_prints_and_raises_is_logged(deepcode, put, evaluate, linked):
    folder = deepcode.write("~/kit/README", "").parent
    put("kit", EVALUATE, editable=str(folder) * linked)
    assert "ZeroDivisionError" in evaluate("print('你好'), 1 / 0")
    assert "exited" in evaluate("os._exit(1)")  # by when all that it printed has been read
    log = deepcode.path("~/.deepcode/plugins/logs/kit.log")
    assert log.exists() == linked
    if linked:
        assert "你好\nTraceback" in log.read_text() and "guest_kit.py" in log.read_text()


def test_a_slip_is_not_blamed_on_the_sandbox(put, evaluate):
    put("kit", EVALUATE)
    assert "Did you mean settings?" in evaluate("ctx.setings")
    assert "Did you mean language?" in evaluate("ctx.settings['langauge']")
    assert evaluate("hasattr(ctx, 'wake'), hasattr(ctx, 'ask')") == "(False, True)"


@pytest.mark.skipif(sys.platform != "linux", reason="Seatbelt gives other errors")
def test_a_file_that_the_sandbox_withholds_names_the_capability(deepcode, put, evaluate):
    deepcode.write("a.txt", "")
    put("kit", EVALUATE)
    assert "lacks the capability read:project" in evaluate("open(ctx.project / 'a.txt')")
    put("kit", EVALUATE, "read:project")
    deepcode.open()
    assert "lacks the capability write:project" in evaluate("open('a.txt', 'w')")
    assert "lacks" not in evaluate("open('b.txt')")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_memory_is_limited(deepcode, put, evaluate):
    deepcode.settings(pluginWorker={"memoryMB": 300})
    put("kit", EVALUATE)
    assert "pluginWorker.memoryMB" in evaluate("len(bytearray(400_000_000))")
    assert evaluate("len(bytearray(1_000_000))") == "1000000"


def test_a_new_worker_is_told_again_that_the_session_has_started(deepcode, put, evaluate):
    source = """
    starts = []

    @hookimpl
    async def deepcode_session_start(ctx):
        await asyncio.sleep(0.01)
        starts.append(ctx.session_id)
    """
    put("kit", EVALUATE + source)
    ctx = deepcode.open()
    once = repr([ctx.session_id])
    ctx.configure("effortLevel", "low")
    assert evaluate("starts") == once
    assert "exited" in evaluate("os._exit(1)")
    assert evaluate("starts") == once
    put("kit", EVALUATE + source, version="2.0")
    ctx.reload()
    assert evaluate("starts") == once
