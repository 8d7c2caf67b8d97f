"""A client of the real `deepcode serve`."""

import json
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx

TIMEOUT = 90


class Events:
    def __init__(self, response):
        self.response, self.seen, self.last_id = response, [], ""
        self._lines = response.iter_lines()

    def next(self):
        deadline = time.monotonic() + TIMEOUT
        for line in self._lines:
            assert time.monotonic() < deadline, self.seen[-5:]
            if line.startswith("id: "):
                self.last_id = line[4:]
            elif line.startswith("data: "):
                self.seen.append(json.loads(line[6:]))
                return self.seen[-1]
        raise AssertionError(f"The stream ended after {self.seen[-5:]}")

    def until(self, kind, session=None):
        while True:
            event = self.next()
            if event["type"] == kind and session in (None, event.get("session")):
                return event


class Served:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().decode().strip()
        assert self.address, process.stderr.read().decode()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]
        self.origin = f"http://127.0.0.1:{self.port}"
        self.bearer = {"Authorization": f"Bearer {self.token}"}
        self.http = self.client(headers=self.bearer)

    def client(self, **options):
        return httpx.Client(base_url=self.origin, timeout=TIMEOUT, verify=False, **options)

    def __call__(self, method, path, body=None, /, **query):
        response = self.http.request(method, f"/api/{path}", json=body, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def refused(self, method, path, body=None, /, **options):
        response = self.http.request(method, f"/api/{path}", json=body, **options)
        assert response.is_error, response.text
        return response.status_code, *response.json()["error"].values()

    def new(self, **body):
        return self("POST", "sessions", body)["state"]["id"]

    def send(self, session, kind, **fields):
        return self("POST", f"sessions/{session}/commands", {"type": kind, **fields})

    def turn(self, session, text, **fields):
        with self.events() as events:
            self.send(session, "Submit", text=text, **fields)
            return events.until("TurnEnded", session)

    @contextmanager
    def events(self, after="", **query):
        headers = {"Last-Event-ID": after} if after else {}
        with self.http.stream("GET", "/api/events", headers=headers, params=query) as response:
            events = Events(response)
            assert after or events.next()["type"] == "Hello"
            yield events


@contextmanager
def serve(deepcode, *flags, opens=False):
    with deepcode.start("serve", *["--no-open"] * (not opens), *flags) as process:
        try:
            served = Served(process)
            with served.http:
                yield served
            process.terminate()
            output, complaints = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
    assert (process.returncode, output) == (0, b"")
    assert b"Traceback" not in complaints
    assert served.token.encode() not in complaints
