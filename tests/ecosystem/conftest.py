import threading

import pytest

from .world import World


@pytest.fixture
def world(deepcode, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(deepcode.project)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    world = World(deepcode, tmp_path / "world", capsys)
    threading.Thread(target=world.server.serve_forever, args=(0.01,), daemon=True).start()
    yield world
    world.server.shutdown()
    world.server.server_close()
