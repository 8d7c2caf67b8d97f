"""A loopback MCP server over HTTP, and the OAuth server that guards it."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from .wild_server import Wild


class Guarded(ThreadingHTTPServer):
    """Its refresh tokens work once. Without `tokens`, anybody may use it."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.base = f"http{'s' * bool(tls)}://127.0.0.1:{self.server_port}"
        self.url, self.issuer = f"{self.base}/mcp", self.base
        self.tokens, self.refresh_tokens, self.codes = None, set(), {}
        self.clients, self.registers, self.session = {}, True, "first"
        self.stranger = 404, {}
        self.grants, self.heard, self.revoked = [], [], []
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def metadata(self):
        names = {"authorization": "authorize", "token": "token", "revocation": "revoke"}
        names |= {"registration": "register"} if self.registers else {}
        return {f"{key}_endpoint": f"{self.base}/{path}" for key, path in names.items()} | {
            "issuer": self.issuer,
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["none", "client_secret_post"],
        }

    def grant(self, form):
        self.grants.append(form["grant_type"])
        if self.clients.get(form.get("client_id"), "unknown") != form.get("client_secret"):
            return 401, {"error": "invalid_client"}
        if form["grant_type"] == "refresh_token":
            valid = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
            time.sleep(0.3)  # leaves room for a race
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            valid = (
                self.codes.pop(form["code"], "") == base64.urlsafe_b64encode(digest).decode()[:-1]
            )
        if not valid:
            return 400, {"error": "invalid_grant"}
        self.tokens.add(access := secrets.token_hex(12))
        self.refresh_tokens.add(refresh := secrets.token_hex(12))
        return 200, {"access_token": access, "refresh_token": refresh, "token_type": "Bearer"}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        if url.path == "/authorize":
            query = dict(parse_qsl(url.query))
            server.codes[code := secrets.token_hex(8)] = query["code_challenge"]
            back = urlencode({"code": code, "state": query["state"]})
            return self.reply(302, {}, {"Location": f"{query['redirect_uri']}?{back}"})
        documents = {
            "/about": {"resource": server.url, "authorization_servers": [server.base]},
            "/.well-known/oauth-authorization-server": server.metadata(),
        }
        return (
            self.reply(200, documents[url.path]) if url.path in documents else self.reply(404, {})
        )

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        path = urlsplit(self.path).path
        if path == "/register":
            server.clients[name := f"client{len(server.clients)}"] = None
            return self.reply(201, {**json.loads(body), "client_id": name})
        if path == "/token":
            return self.reply(*server.grant(dict(parse_qsl(body))))
        if path == "/revoke":
            server.revoked.append(body)
            return self.reply(200, {})
        if path != "/mcp":
            return self.reply(404, {})
        server.heard.append((self.path, self.headers))
        token = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if server.tokens is not None and token not in server.tokens:
            return self.reply(
                401, {}, {"WWW-Authenticate": f'Bearer resource_metadata="{server.base}/about"'}
            )
        if self.headers.get("Mcp-Session-Id", server.session) != server.session:
            return self.reply(*server.stranger)
        answer = Wild({}).answer(json.loads(body))
        return self.reply(200 if answer else 202, answer, {"Mcp-Session-Id": server.session})

    def reply(self, status, data, headers={}):
        body = json.dumps(data).encode()
        self.send_response(status)
        for item in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }.items():
            self.send_header(*item)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
