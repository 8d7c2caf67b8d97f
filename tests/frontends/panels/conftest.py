import json
import threading
import time
from contextlib import contextmanager

import httpx
import pytest
from websockets.sync.client import connect

from deepcode_sdk.testing import call

from ...ecosystem.world import World

PATIENCE = 60


class Served:
    """`deepcode serve` in a process of its own, and one session in it."""

    def __init__(self, deepcode, process):
        self.deepcode, self.process = deepcode, process
        self.address = process.stdout.readline().decode().strip()
        assert self.address, process.stderr.read().decode()
        self.base, token = self.address.split("/?token=")
        self.headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=f"{self.base}/api/", headers=self.headers, verify=False)
        self.http.timeout = PATIENCE
        self._session = ""

    @property
    def session(self):
        self._session = self._session or self.post("sessions")["state"]["id"]
        return self._session

    def request(self, method, path, data):
        path = f"sessions/{self.session}{path}" if path.startswith("/") else path
        sent = {"params": data} if method == "GET" else {"content": json.dumps(data)}
        return self.http.request(method, path, **sent)

    def ok(self, method, path, data):
        response = self.request(method, path, data)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, path, /, **query):
        """A path that starts with a slash is within the session."""
        return self.ok("GET", path, query)

    def post(self, path, /, **data):
        return self.ok("POST", path, data)

    def put(self, path, /, **data):
        return self.ok("PUT", path, data)

    def refused(self, method, path, /, **data):
        response = self.request(method, path, data)
        assert 400 <= response.status_code < 500, response.text
        return "{} {code} {message}".format(response.status_code, **response.json()["error"])

    def socket(self, path):
        url = f"{self.base.replace('http', 'ws')}/api/{path}"
        return connect(url, additional_headers=self.headers, max_size=None, proxy=None)

    def turn(self, *replies, text="Do the task."):
        self.deepcode.replies[:] = replies
        self.post("/commands", type="Submit", text=text)
        self.until(lambda: self.get(f"sessions/{self.session}")["state"]["status"] == "idle")

    def edit(self, name, old, new, **more):
        change = call("Edit", file_path=name, old_string=old, new_string=new)
        self.turn(call("Read", file_path=name), change, **more)

    @staticmethod
    def until(test):
        deadline = time.monotonic() + PATIENCE
        while not (result := test()):
            assert time.monotonic() < deadline, "it never came to pass"
            time.sleep(0.02)
        return result


@contextmanager
def serving(deepcode):
    with deepcode.start("serve", "--no-open", "--permission-mode", "acceptEdits") as process:
        try:
            served = Served(deepcode, process)
            with served.http:
                yield served
            process.terminate()
            assert not process.communicate(timeout=PATIENCE)[1].splitlines()[1:]  # but its greeting
        finally:
            process.kill()


@pytest.fixture
def served(deepcode, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    with serving(deepcode) as served:
        yield served


@pytest.fixture
def world(deepcode, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    world = World(deepcode, tmp_path / "world", capsys)
    threading.Thread(target=world.server.serve_forever, args=(0.01,), daemon=True).start()
    yield world
    world.server.shutdown()
    world.server.server_close()
