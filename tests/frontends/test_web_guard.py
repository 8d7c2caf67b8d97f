"""Who may use the server, what plugins can add to it, and how it starts and stops."""

import http.client
import os
import re
import shlex
import socket
import sys
import time

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from deepcode_builtin.web.guard import MAX_BODY_BYTES
from deepcode_sdk import App, DeepCodeError, extras

from .web_driver import TIMEOUT, serve

PLUGIN = """
    from pathlib import Path
    from deepcode_sdk.server import Routes

    def build(server):
        from starlette.responses import JSONResponse
        from starlette.routing import Route, WebSocketRoute

        async def listing(request):
            routes = [(r.path, getattr(r, "methods", ["GET"])) for r in request.app.routes]
            return JSONResponse([(path, sorted(methods)) for path, methods in routes])

        async def cwd(socket):
            await socket.accept()
            session = await server.session(await socket.receive_text())
            await socket.send_text(str(session.ctx.cwd))

        async def again(request):
            return JSONResponse([server.restart(name) for name in await request.json()])

        return [
            Route("/api/probe", listing),
            Route("/api/probe/fault", lambda request: 1 / 0),
            Route("/api/probe/again", again, methods=["POST"]),
            WebSocketRoute("/api/probe/socket", cwd),
        ]

    @hookimpl
    def deepcode_contributions():
        broken = Routes("broken", lambda server: 1 / 0)
        return [Routes("probe", build, Path.home() / "static"), broken]
"""


def test_every_route_wants_the_token_and_our_origin(deepcode, install):
    install("probe", PLUGIN)
    deepcode.write("~/static/a.js", "export {}")
    deepcode.run(prompt="Earlier.")
    with serve(deepcode) as api, api.client() as stranger, api.client() as browser:
        entry = browser.get(api.address)
        base, cookie = entry.headers["location"], entry.headers["set-cookie"]
        assert f"HttpOnly; Path={base};" in cookie
        assert api.token not in base
        script = browser.get(f"{base}static/probe/a.js")
        assert (script.text, script.headers["referrer-policy"]) == ("export {}", "no-referrer")
        assert "script-src 'self';" in script.headers["content-security-policy"]
        assert "unsafe" not in script.headers["content-security-policy"]
        assert "sandbox" in browser.get(f"{base}api/app").headers["content-security-policy"]
        assert browser.get(f"{base}static/probe/%2e%2e/static/../.deepcode").status_code == 404
        assert browser.get("/api/app").status_code == 401  # the cookie stays on its path

        routes = [(method, path) for path, methods in api("GET", "probe") for method in methods]
        assert len(routes) > 30
        for method, pattern in [*routes, ("GET", "/static/probe/a.js"), ("GET", "/nothing")]:
            path = re.sub(r"\{.*?\}", "1", pattern)
            for status, where, headers in [
                (401, path, {}),
                (401, base + path[1:], {}),
                (401, f"{path}?token=wrong", {"Authorization": f"Bearer {api.token[:-1]}"}),
                (403, path, {**api.bearer, "Origin": "http://127.0.0.1:1"}),
                (403, path, {**api.bearer, "Origin": "null"}),
                (403, path, {**api.bearer, "Host": f"rebound.test:{api.port}"}),
                (403, path, {**api.bearer, "Sec-Fetch-Site": "same-site"}),
            ]:
                response = stranger.request(method, where, headers=headers)
                assert response.status_code == status, (method, where, headers)

        address = f"ws://127.0.0.1:{api.port}{base}api/probe/socket"
        own = {"Cookie": cookie.partition(";")[0]}
        for headers, origin in ({}, api.origin), (own, "http://127.0.0.1:1"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(address, additional_headers=headers, origin=origin).close()
        with connect(address, additional_headers=own, origin=api.origin) as line:
            line.send(api.new())
            assert line.recv(TIMEOUT) == str(deepcode.project)
        with connect(address, additional_headers=own, origin=api.origin) as line:
            line.send("none")
            with pytest.raises(ConnectionClosed, match="There is no session none"):
                line.recv(TIMEOUT)

        large = http.client.HTTPConnection("127.0.0.1", api.port, timeout=TIMEOUT)
        large.request(
            "POST", "/api/images", None, {**api.bearer, "Content-Length": MAX_BODY_BYTES + 1}
        )
        assert large.getresponse().status == 413
        large.close()
        assert api.refused("GET", "probe/fault")[::2] == (
            500,
            "ZeroDivisionError: division by zero",
        )
        assert "broken" not in api("GET", "app")["plugins"]

        saved, empty, released = api("GET", "sessions")["sessions"][0]["id"], api.new(), api.new()
        api("POST", f"sessions/{released}/release")
        again = api("POST", "probe/again", [saved, "", empty, released, "deleted"])
        start = ["serve", f"--port={api.port}", "--no-open"]
        assert again == [[*start, f"--resume={saved}"], *[[*start, "--resume="]] * 4]
        assert api.process.wait(TIMEOUT) == 0


def test_the_browser_gets_an_address_that_works_once(deepcode, monkeypatch):
    deepcode.run(prompt="Earlier.")
    opened = deepcode.home / "opened"
    script = deepcode.write("~/browser", f'#!/bin/sh\necho "$1" > {shlex.quote(str(opened))}\n')
    script.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(script))
    monkeypatch.setenv("DEEPCODE_SERVE_TOKEN", "a-token-of-my-own")
    with serve(deepcode, "--continue", opens=True) as api, api.client() as browser:
        deadline = time.monotonic() + TIMEOUT
        while not (opened.exists() and (address := opened.read_text().strip())):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        assert api.token == "a-token-of-my-own"
        assert api.token not in address
        assert [browser.get(address).status_code for _ in range(2)] == [303, 401]
        assert (
            api("GET", f"sessions/{api('GET', 'app')['session']}")["state"]["title"] == "Earlier."
        )
    assert "a-token" not in deepcode.call("Bash", command="env").text


def test_what_keeps_it_from_starting_is_named(deepcode, monkeypatch):
    def problem(*arguments):
        with pytest.raises(DeepCodeError) as raised:
            App().main([*arguments, f"--workspace={deepcode.project}"])
        return str(raised.value)

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert problem("serve", f"--port={port}").startswith(f"Port {port} is in use.")
    assert problem("serve", "nowhere") == "nowhere is not a folder."
    assert "There is no session gone" in problem("serve", "--resume=gone")
    if sys.platform != "darwin":
        assert problem("desktop").startswith("There is no display")
    monkeypatch.setenv("DEEPCODE_SERVE_TOKEN", "short")
    assert "16 to 512" in problem("serve")
    monkeypatch.setitem(sys.modules, "webview", None)
    advice = problem("desktop")
    assert "desktop extra" in advice
    assert "'pywebview" in advice
    assert "deepcode-cli" not in advice


def test_the_advice_fits_the_installer(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pip", None)
    assert shlex.split(extras.install_command("a>1"))[:5] == [
        "uv",
        "pip",
        "install",
        "--python",
        sys.executable,
    ]
    (tmp_path / "pipx_metadata.json").touch()
    monkeypatch.setattr(sys, "prefix", os.fspath(tmp_path))
    assert extras.install_command("a>1") == f"pipx inject {tmp_path.name} 'a>1'"
