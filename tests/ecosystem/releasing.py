"""DeepCode's own releases on loopback, and real installations of it to upgrade."""

import io
import json
import os
import subprocess
import sysconfig
import zipfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from hatchling.builders.wheel import WheelBuilder
from uv import find_uv_bin

from deepcode_builtin.updates import versions
from deepcode_kernel import __version__

from .notary import workflow

ROOT = Path(__file__).parents[2]
REPOSITORY = "acme/deepcode"
UV = [find_uv_bin(), "-q"]
# Enough for `upgrade`, and far quicker to install than all of them.
KEPT = ("updates", "installer", "plugins", "shell")


@cache
def _built():
    with TemporaryDirectory() as folder:
        (path,) = WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"])
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}


def wheel(version, files={}, says=None, needs=()):
    """The real wheel, cut down to `KEPT`, under another version. It needs only `needs`."""
    info, found = f"deepcode_cli-{version}.dist-info", {}
    for name, data in _built().items():
        parts = name.split("/")
        if parts[0] != "deepcode_builtin" or parts[1] in KEPT:
            found[name.replace(f"deepcode_cli-{__version__}.dist-info", info)] = data
    points = "".join(f"{name} = deepcode_builtin.{name}\n" for name in KEPT)
    fields = ["Metadata-Version: 2.1", "Name: deepcode-cli", f"Version: {version}"]
    fields += ["Provides-Extra: voice", "Provides-Extra: other"]
    found[f"{info}/METADATA"] = "\n".join([*fields, *(f"Requires-Dist: {n}" for n in needs), ""])
    found[f"{info}/entry_points.txt"] = (
        f"[console_scripts]\ndeepcode = deepcode.__main__:main\n[deepcode]\n{points}"
    )
    found["deepcode_kernel/__init__.py"] = f"__version__ = {says or version!r}\n"
    found |= files
    found[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in found)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in found.items():
            archive.writestr(name, data)
    return buffer.getvalue()


class Publisher:
    def __init__(self, world):
        self.world, self.listed = world, []
        self.settings()
        self._list()

    def settings(self, **update):
        self.world.settings(update={"repository": REPOSITORY, **update})

    def release(self, tag, data=b"a wheel", name="", signer="", **more):
        """Signed by the release workflow's run for this tag, unless `signer` is `None`."""
        files = {(name := name or versions.parse(tag).wheel): data}
        if signer is not None:
            identity = signer or workflow(REPOSITORY, "release.yml", tag)
            files[f"{name}.sigstore.json"] = self.world.notary.bundle(data, identity)
        for each, content in files.items():
            self.world.put(f"{REPOSITORY}/releases/download/{tag}/{each}", content)
        assets = [{"name": each, "id": number} for number, each in enumerate(files)]
        about = {"body": f"What is new in {tag}", "published_at": "2027-01-02T03:04:05Z"}
        self.listed.insert(0, {"tag_name": tag, "assets": assets, **about, **more})
        self._list()
        return self.world.root / REPOSITORY / "releases/download" / tag / name

    def _list(self):
        def answer(handler):
            handler.send_response(200)
            handler.end_headers()
            handler.wfile.write(json.dumps(self.listed).encode())

        self.world.server.answers[f"/api/v3/repos/{REPOSITORY}/releases?per_page=100"] = answer


def borrow_libraries(prefix, links):
    """Those of this environment, but not its DeepCode."""
    (site,) = prefix.glob("lib/*/site-packages")
    (links / "bin").mkdir(parents=True)
    (links / "bin/uv").symlink_to(find_uv_bin())
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "deepcode" not in path.name:
            (links / path.name).symlink_to(path)
    (site / "libraries.pth").write_text(str(links), "utf-8")
    return site


def run(*argv, **options):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    options = {"env": env, "stdin": subprocess.DEVNULL, **options}
    return subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)


def ok(*argv, **options):
    done = run(*argv, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def snapshot(folder):
    """All that is in a folder but for Python's caches."""
    found = (p for p in folder.rglob("*") if "__pycache__" not in p.parts)
    return {p: p.is_file() and not p.is_symlink() and p.read_bytes() for p in found}
