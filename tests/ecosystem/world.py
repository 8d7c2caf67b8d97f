"""The outside world on loopback: a package index, a git server, GitHub's releases, a notary."""

import base64
import hashlib
import io
import json
import os
import subprocess
import textwrap
import tomllib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from deepcode_kernel.cli import launch

from .notary import Notary, workflow

TOOL = """
from deepcode_sdk import hookimpl, tool

@tool(read_only=True, effects=())
async def greet() -> str:
    '''Say hello.'''
    return {greeting!r}

@hookimpl
def deepcode_tools():
    return [greet]
"""


def wheel_of(distribution, version, files, requires=(), points="", python=""):
    """The name and the bytes of a wheel."""
    stem = f"{distribution.replace('-', '_')}-{version}"
    fields = [f"Name: {distribution}", f"Version: {version}", "Summary: Says 你好"]
    fields += [f"Requires-Dist: {line}" for line in requires]
    fields += [f"Requires-Python: {python}"] * bool(python)
    files = {
        **files,
        f"{stem}.dist-info/METADATA": "\n".join(["Metadata-Version: 2.1", *fields, ""]),
        f"{stem}.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{stem}.dist-info/entry_points.txt": points,
    }
    record = [f"{stem}.dist-info/RECORD,,"]
    for name, text in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=")
        record.append(f"{name},sha256={digest.decode()},{len(text.encode())}")
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in {**files, f"{stem}.dist-info/RECORD": "\n".join(record)}.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return f"{stem}-py3-none-any.whl", buffer.getvalue()


def plugin_wheel(version="1.0", name="hi", requires=(), wants=(), code=None, files={}, **more):
    code = code or TOOL.format(greeting=f"Hello from {version}")
    points = f"[deepcode]\n{name} = plugin_{name}\n[deepcode.capabilities]\n"
    points += "".join(f"{capability} = plugin_{name}\n" for capability in wants)
    requires = requires or ["deepcode-cli>=0.1"]
    files = {f"plugin_{name}.py": textwrap.dedent(code), **files}
    return wheel_of(f"deepcode-plugin-{name}", version, files, requires, points, **more)


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        if answer := self.server.answers.get(self.path):
            return answer(self)
        return self.do_POST() if ".git/" in self.path else super().do_GET()

    def do_POST(self):
        path, _, query = self.path.partition("?")
        request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
        request["CONTENT_TYPE"] = self.headers.get("Content-Type", "")
        request["GIT_PROTOCOL"] = self.headers.get("Git-Protocol", "")
        request |= {"GIT_PROJECT_ROOT": self.directory, "GIT_HTTP_EXPORT_ALL": "1"}
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        env = {"PATH": os.environ["PATH"], **request}
        done = subprocess.run(["git", "http-backend"], input=sent, env=env, capture_output=True)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class World:
    def __init__(self, deepcode, root, capsys):
        self.deepcode, self.root, self.capsys, self.notary = deepcode, root, capsys, Notary()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=str(root)))
        self.server.seen, self.server.answers = [], {}
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.serial = 0
        self.settings()

    def settings(self, **more):
        root = self.put("trusted_root.json", self.notary.trusted_root())
        plugins = {"githubUrl": self.url, "indexUrl": f"{self.url}/simple", "trustRoot": str(root)}
        self.deepcode.settings(plugins=plugins | more.pop("plugins", {}), **more)

    def plugin(self, *arguments):
        """`deepcode plugin …`, in this process."""
        self.capsys.readouterr()
        code = launch(["plugin", *map(str, arguments)])
        out, err = self.capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    def ok(self, *arguments):
        done = self.plugin(*arguments)
        assert done.code == 0, done.err
        return done.out

    def refused(self, *arguments):
        """The error of a command that must fail, and leave the lock and the store as they were."""
        before = self.lock(), self.stored()
        done = self.plugin(*arguments)
        assert done.code == 1 and "DEEPCODE_DEBUG" not in done.err, done.out + done.err
        assert (self.lock(), self.stored()) == before
        return done.err.partition("deepcode: ")[2]

    def lock(self, name="~/.deepcode/plugins/plugins.lock"):
        path = self.deepcode.path(name)
        rows = tomllib.loads(path.read_text())["plugins"] if path.exists() else []
        return {row["name"]: row for row in rows}

    def stored(self):
        plugins = self.deepcode.path("~/.deepcode/plugins")
        return sorted([*plugins.glob("store/*/*"), *plugins.glob("tmp/*")])

    def put(self, name, content):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def release(self, repository, tag, *wheels, signer="", **how):
        """A GitHub release, signed by the repository's workflow unless `signer` is `None`."""
        assets = dict(wheels)
        for name, data in wheels if signer is not None else ():
            identity = signer or workflow(repository, ref=tag)
            assets[f"{name}.sigstore.json"] = self.notary.bundle(data, identity, **how)
        for name, data in assets.items():
            self.put(f"{repository}/releases/download/{tag}/{name}", data)
        listed = [{"name": name, "id": number} for number, name in enumerate(assets)]
        for which in "latest", f"tags/{tag}":
            release = json.dumps({"tag_name": tag, "assets": listed})
            self.put(f"api/v3/repos/{repository}/releases/{which}", release)
        return f"{self.url}/{repository}/releases/download/{tag}/{wheels[0][0]}"

    def publish(self, wheel, repository="", signer="", marks=""):
        """To the index, with an attestation if there is a `repository`."""
        name, data = wheel
        self.put(f"files/{name}", data)
        if repository:
            attestation = self.notary.attestation(name, data, signer or workflow(repository))
            publisher = {"kind": "GitHub", "repository": repository, "workflow": "publish.yml"}
            groups = [{"publisher": publisher, "attestations": [attestation]}]
            self.put(
                f"files/{name}.json", json.dumps({"version": 1, "attestation_bundles": groups})
            )
            marks += f' data-provenance="{self.url}/files/{name}.json"'
        link = (
            f'<a href="/files/{name}#sha256={hashlib.sha256(data).hexdigest()}" {marks}>{name}</a>'
        )
        page = self.root / f"simple/{name.partition('-')[0].replace('_', '-')}/index.html"
        self.put(page, (page.read_text() if page.exists() else "") + link)

    def commit(self, repository, files, tag=""):
        """Push to the git server. Files that end in .sh are executable."""
        folder = self.root / f"{repository}.git"
        for name, content in files.items():
            self.put(folder / name, content).chmod(0o755 if name.endswith(".sh") else 0o644)
        steps = ["init -q -b main", "add -A", "commit -q -m Change", *[f"tag {tag}"] * bool(tag)]
        for step in *steps, "rev-parse HEAD":
            git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
            done = subprocess.run(
                [*git, *step.split()], cwd=folder, check=True, capture_output=True
            )
        return done.stdout.decode().strip()

    def marketplace(self, *wheels, revoked=(), signer="", repository="ann/hi", **more):
        """Release the wheels of `hi`, and list them in acme/market."""
        releases = [
            {
                "version": (version := name.split("-")[1]),
                "url": self.release(repository, f"v{version}", (name, data)),
                "sha256": hashlib.sha256(data).hexdigest(),
            }
            for name, data in wheels
        ]
        entry = {"name": "hi", "description": "Greets you 问候", "releases": releases}
        self.serial += 1
        index = {"version": 1, "name": "acme", "serial": self.serial}
        index["plugins"] = [{**entry, "repository": "https://github.com/ann/hi"}]
        index["revoked"] = [
            {"name": "hi", "version": r["version"], "sha256": r["sha256"], "reason": "It leaks."}
            for r in releases
            if r["version"] in revoked
        ]
        self.index(json.dumps(index | more), signer)

    def index(self, text, signer=""):
        (self.root / "acme/market.git/index.json.sigstore.json").unlink(missing_ok=True)
        files = {"index.json": text}
        if signer is not None:
            identity = signer or workflow("acme/market")
            files["index.json.sigstore.json"] = self.notary.bundle(text.encode(), identity)
        self.commit("acme/market", files)
