"""A web site on the loopback address, for the tools that use the web."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest


class Site(ThreadingHTTPServer):
    """`seen` holds the requests. A body is text, bytes, a dict or a function that yields bytes."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.pages, self.seen = f"http://127.0.0.1:{self.server_port}", {}, []
        self.closing = threading.Event()

    def serve(self, path, body=b"", kind="text/plain", status=200, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        self.pages[path] = status, {"content_type": kind, **headers}, body
        return self.url + path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append(SimpleNamespace(path=self.path, headers=self.headers, body=sent))
        status, headers, body = self.server.pages.get(urlsplit(self.path).path, (404, {}, "Gone"))
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        with suppress(OSError):
            for piece in body() if callable(body) else [body]:
                self.wfile.write(piece.encode() if isinstance(piece, str) else piece)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with Site() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()
