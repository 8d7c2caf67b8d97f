"""Which hosts count as package indexes. No connection is made but to a loopback index."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from deepcode_builtin.installer import index as installer
from deepcode_builtin.sandbox import indexes
from deepcode_builtin.sandbox.hosts import SessionHosts

PAGE = b"""<a href="https://files.test/pip-1-py3-none-any.whl#sha256=0">pip</a>
<a href="https://advert.test/">more</a> <a href="http://localhost:5432/a.whl">a</a>"""


@pytest.fixture
def mirror(deepcode, monkeypatch):
    class Index(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append(self.path)
            self.send_response(200 if self.path == "/simple/pip/" else 302)
            if self.path.endswith(".tgz"):
                self.send_header("Location", "https://cdn.test/ms.tgz")
            self.end_headers()
            self.wfile.write(PAGE)

    with HTTPServer(("127.0.0.1", 0), Index) as server:
        server.seen = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{server.server_port}/simple")
        yield server
        server.shutdown()


async def test_offline_no_index_is_asked_and_pip_names_its_file_host(deepcode, mirror):
    from pip._internal.models.index import PyPI

    async with deepcode.session() as session:
        hosts = SessionHosts(session.ctx)
        assert not await hosts.refusal("127.0.0.1", mirror.server_port)
        assert await hosts.refusal("files.test", 443) and not mirror.seen
        assert not await hosts.refusal(PyPI.file_storage_domain, 443)


async def test_an_index_in_use_brings_the_hosts_of_its_files(deepcode, mirror, monkeypatch):
    monkeypatch.delenv("DEEPCODE_OFFLINE")
    async with deepcode.session() as session:
        hosts = SessionHosts(session.ctx)
        assert await hosts.refusal("files.test", 443) and not mirror.seen
        assert not await hosts.refusal("127.0.0.1", mirror.server_port)
        assert not await hosts.refusal("files.test", 443)
        assert not await hosts.refusal("cdn.test", 443)
        for other in ("advert.test", 443), ("files.test", 22), ("localhost", 5432):
            assert await hosts.refusal(*other)
        assert len(mirror.seen) == 2 and not hosts.named("files.test", 443)


async def test_the_managers_name_their_defaults_but_none_from_the_project(deepcode, monkeypatch):
    for path, host in ("bin/npm", "planted.test"), ("~/bin/npm", "default.test"):
        deepcode.write(path, f"#!/bin/sh\necho https://{host}/\n").chmod(0o755)
    folders = deepcode.path("bin"), deepcode.path("~/bin"), os.environ["PATH"]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    async with deepcode.session() as session:
        hosts = SessionHosts(session.ctx)
        assert not await hosts.refusal("default.test", 443)
        assert await hosts.refusal("planted.test", 443)
        (pythons,) = indexes._places(installer._usual())
        assert pythons in hosts.allowed()
