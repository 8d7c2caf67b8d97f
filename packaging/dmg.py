"""Signs the macOS app, has Apple notarise it, and puts it in a notarised disk image.

The keychain must hold the Developer ID certificate, and a profile for notarytool.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from app import HERE, run
from stamp import ROOT, tag_argument

_THIN, _FAT = b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"


def binaries(app: Path) -> Iterator[Path]:
    """By content: `codesign --deep` misses those in Resources, and Apple then refuses the app."""
    for path in sorted(app.glob("Contents/Resources/**/*")):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                head = file.read(8)
            # Java's class files begin as universal binaries do, and go on with a larger number.
            if head[:4] == _THIN or (head[:4] == _FAT and int.from_bytes(head[4:]) < 20):
                yield path


def notarise(upload: Path, stapled: Path, login: list[str]) -> None:
    waiting = "--wait", "--timeout", "1h", "--output-format", "json"
    answer = json.loads(run("xcrun", "notarytool", "submit", upload, *login, *waiting))
    if answer["status"] != "Accepted":  # notarytool exits with 0 all the same
        log = run("xcrun", "notarytool", "log", answer["id"], *login)
        sys.exit(f"Apple refused {upload.name}:\n{log}")
    run("xcrun", "stapler", "staple", stapled)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", type=tag_argument)
    parser.add_argument("--dist", type=Path, default=ROOT / "dist", help="Holds DeepCode.app.")
    parser.add_argument("--keychain", required=True)
    parser.add_argument("--identity", default="Developer ID Application")
    parser.add_argument("--profile", default="notary")
    flags = parser.parse_args(arguments)
    app, image = flags.dist / "DeepCode.app", flags.dist / flags.tag.app
    if not app.is_dir():
        sys.exit(f"There is no {app}. Run packaging/app.py first.")
    login = ["--keychain-profile", flags.profile, "--keychain", flags.keychain]
    sign = "codesign", "--force", "--timestamp", "--keychain", flags.keychain, "-s", flags.identity
    hardened = "--options", "runtime", "--entitlements", HERE / "entitlements.plist"
    for path in *binaries(app), app:
        run(*sign, *hardened, path)
    run("codesign", "--verify", "--strict", app)
    with tempfile.TemporaryDirectory() as scratch:
        # The app gets a ticket of its own, since an update takes it out of the image.
        run("ditto", "-c", "-k", "--keepParent", app, upload := Path(scratch, "DeepCode.zip"))
        notarise(upload, app, login)
        (contents := Path(scratch, "contents")).mkdir()
        run("ditto", app, contents / app.name)
        (contents / "Applications").symlink_to("/Applications")
        shape = "-volname", "DeepCode", "-format", "ULFO", "-ov"
        run("hdiutil", "create", "-srcfolder", contents, *shape, image)
    run(*sign, image)
    notarise(image, image, login)
    run("spctl", "--assess", "--type", "execute", app)
    print(image)


if __name__ == "__main__":
    main(sys.argv[1:])
