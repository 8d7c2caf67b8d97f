"""Builds the self-contained app for this machine, from a wheel and a relocatable Python.

It carries a whole Python and uv, and is not frozen, because plugins are installed into it later.
"""

import argparse
import json
import os
import platform
import plistlib
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from uv import find_uv_bin

from deepcode_builtin.updates.installation import APP_MARK
from deepcode_builtin.updates.versions import Tag

from stamp import ROOT, tag_argument

HERE = Path(__file__).resolve().parent
IDENTIFIER = "dev.deepcode.DeepCode"
OLDEST_MACOS = "13.0"
INTEL_MAC = sys.platform == "darwin" and platform.machine() == "x86_64"
SCRIPT = """\
#!/bin/sh
exec "$(dirname "$(readlink -f "$0")")/python3" -I -m deepcode "$@"
"""
MANAGED = """\
[externally-managed]
Error=An update replaces this app whole. Add plugins with: deepcode plugin install
"""


def run(*argv: str | Path, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{argv[0]} failed with exit code {done.returncode}.\n{done.stdout}")
    return done.stdout.strip()


def copy_python(python: Path, prefix: Path) -> Path:
    """Returns the copy's standard library."""
    ask = "import json, sys, os; print(json.dumps([sys.base_prefix, os.path.dirname(os.__file__)]))"
    source, library = (Path(each).resolve() for each in json.loads(run(python, "-I", "-c", ask)))
    if source in (Path("/usr"), Path("/usr/local")):
        sys.exit(f"{python} is the system's. Name a relocatable one, as `uv python install` gives.")
    unused = shutil.ignore_patterns("__pycache__", "*.a", "conda-meta", "idlelib", "man")
    shutil.copytree(source, prefix, symlinks=True, ignore=unused)
    shutil.rmtree(prefix / library.relative_to(source) / "test", ignore_errors=True)
    for link in prefix.rglob("*"):
        if link.is_symlink() and not (link.exists() and link.resolve().is_relative_to(prefix)):
            link.unlink()
    if Path(json.loads(run(prefix / "bin/python3", "-I", "-c", ask))[0]).resolve() != prefix:
        sys.exit(f"{python} is not relocatable: its copy still uses {source}.")
    return prefix / library.relative_to(source)


def install(prefix: Path, library: Path, wheel: Path, url: str, extras: str) -> None:
    python, machine = prefix / "bin/python3", platform.machine().replace("arm64", "aarch64")
    # Or else the libraries would need a system as new as the one that builds the app.
    system = "apple-darwin" if sys.platform == "darwin" else "manylinux_2_28"
    flags = "--quiet", "--link-mode=copy", "--break-system-packages"
    wheels = "--only-binary=:all:", "--no-binary=proxy-tools"  # pure Python, but with no wheel
    target = "--python", python, "--python-platform", f"{machine}-{system}"
    pins = (ROOT / "constraints.txt").read_text("utf-8").splitlines()
    if INTEL_MAC:  # it gets the last one with a wheel
        pins = [line for line in pins if not line.startswith("cryptography==")]
    install = find_uv_bin(), "pip", "install", *flags, *wheels, *target, "--constraints=-"
    run(*install, f"{wheel}[{extras}]", stdin="\n".join(pins))
    (library / "EXTERNALLY-MANAGED").write_text(MANAGED, "utf-8")
    if url:  # where `deepcode plugin new` says that DeepCode is to be had
        (record,) = library.glob("site-packages/deepcode_cli-*/direct_url.json")
        record.write_text(json.dumps({"url": url, "archive_info": {}}), "utf-8")
    for program in (prefix / "bin").iterdir():  # scripts name the folder that they were made in
        if program.name not in ("python3", python.resolve().name, "uv"):
            program.unlink()
    (prefix / "bin/deepcode").write_text(SCRIPT, "utf-8")
    (prefix / "bin/deepcode").chmod(0o755)
    # Caches that no file's time can outdate: writing one later would break the app's signature.
    # Some libraries hold files for other Pythons, so a failure means nothing.
    compiling = "-m", "compileall", "-qqf", "-j0", "--invalidation-mode=unchecked-hash"
    subprocess.run([python, "-I", "-W", "ignore", *compiling, library])


def lay_out(root: Path, tag: Tag, mac: bool) -> Path:
    """Write all of the app but its Python, and return the folder for that."""
    prefix = root / ("Contents/Resources/python" if mac else "python")
    launcher = root / ("Contents/MacOS/DeepCode" if mac else "DeepCode")
    for folder in prefix.parent, launcher.parent:
        folder.mkdir(parents=True, exist_ok=True)
    python = json.dumps(os.path.relpath(prefix / "bin/python3", launcher.parent))
    oldest = [f"-mmacosx-version-min={OLDEST_MACOS}"] * (sys.platform == "darwin")
    # Linux has no web view that a wheel could count on, so there the app opens in the browser.
    names = f"-DPYTHON={python}", '-DCOMMAND="desktop"' if mac else '-DCOMMAND="serve"'
    run("cc", "-Os", *oldest, *names, "-o", launcher, HERE / "launcher.c")
    if mac:
        from PIL import Image

        Image.open(HERE / "icon.png").save(prefix.parent / "DeepCode.icns")
        about = {
            "CFBundleExecutable": launcher.name,
            "CFBundleIconFile": "DeepCode.icns",
            "CFBundleIdentifier": IDENTIFIER,
            "CFBundleName": "DeepCode",
            "CFBundlePackageType": "APPL",
            "CFBundleShortVersionString": tag.version.base_version,
            "CFBundleVersion": tag.version.base_version,
            "LSMinimumSystemVersion": OLDEST_MACOS,
            "NSHighResolutionCapable": True,
            "NSMicrophoneUsageDescription": "DeepCode listens while you dictate a prompt.",
        }
        (root / "Contents/Info.plist").write_bytes(plistlib.dumps(about))
    return prefix


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", type=tag_argument)
    parser.add_argument("--python", type=Path, required=True, help="A relocatable interpreter.")
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="Holds the tag's wheel.")
    parser.add_argument("--wheel-url", default="", help="Where the wheel will be published.")
    extras = "desktop" if INTEL_MAC else "desktop,voice"  # speech recognition has no wheel there
    parser.add_argument("--extras", default=extras, help=f"With commas. [default: {extras}]")
    flags = parser.parse_args(arguments)
    tag, dist, mac = flags.tag, flags.dist.resolve(), sys.platform == "darwin"
    for needed in dist / tag.wheel, flags.python:
        if not needed.is_file():
            sys.exit(f"There is no {needed}.")
    shutil.rmtree(root := dist / ("DeepCode.app" if mac else "DeepCode"), ignore_errors=True)
    library = copy_python(flags.python, prefix := lay_out(root, tag, mac))
    mark = {"version": 1, "root": os.path.relpath(root, prefix)}
    (prefix / APP_MARK).write_text(json.dumps(mark), "utf-8")
    install(prefix, library, dist / tag.wheel, flags.wheel_url, flags.extras)
    if (said := run(prefix / "bin/deepcode", "--version")).split()[0] != str(tag.version):
        sys.exit(f"The app says that it is {said}. Run packaging/stamp.py before the build.")
    if not mac:
        with tarfile.open(dist / tag.app, "w:gz", compresslevel=6) as archive:
            archive.add(root, root.name)
    print(root)


if __name__ == "__main__":
    main(sys.argv[1:])
