"""Writes a tag's version into every member, and prints what the release workflow needs to know."""

import argparse
import re
import sys
from pathlib import Path

from deepcode_builtin.updates import versions
from deepcode_builtin.updates.versions import Tag

ROOT = Path(__file__).resolve().parents[1]


def tag_argument(text: str) -> Tag:
    if (tag := versions.parse(text)) is None:
        forms = "v1.2.3, v1.2.3-beta.1, v1.2.3-nightly.20270131 or v1.2.3+security.1"
        raise argparse.ArgumentTypeError(f"{text!r} is no release tag. Write one as {forms}.")
    return tag


def changes(root: Path, tag: Tag) -> dict[Path, str]:
    """The new text of each file that has another version now."""
    members = "", "kernel/", "plugin_sdk/", "builtin_plugins/*/*/"
    project = r'^version = "|"deepcode-(?:kernel|sdk|builtin-[\w-]+)(?:\[\w+\])?=='
    places = {f"{member}pyproject.toml": (project, str(tag.version)) for member in members}
    places["kernel/src/deepcode_kernel/__init__.py"] = r'^__version__ = "', str(tag.version)
    # VS Code takes three numbers and nothing more.
    places["editors/vscode/package.json"] = r'^  "version": "', tag.version.base_version
    changed = {}
    for pattern, (before, version) in places.items():
        for path in sorted(root.glob(pattern)):
            old = path.read_text("utf-8")
            new, count = re.subn(rf'({before})[^"]+', rf"\g<1>{version}", old, flags=re.MULTILINE)
            if not count:
                sys.exit(f"{path} states no version.")
            if new != old:
                changed[path] = new
    return changed


def main(arguments: list[str], root: Path = ROOT) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tag", type=tag_argument)
    about = "Refuse a stable tag whose version is not in the source already."
    parser.add_argument("--committed", action="store_true", help=about)
    flags = parser.parse_args(arguments)
    changed = changes(root, tag := flags.tag)
    if changed and flags.committed and tag.channel == "stable":
        sys.exit(
            f"{min(changed)} has another version than {tag.name}, as an install from git would."
            f" Run packaging/stamp.py {tag.name}, commit, and tag that commit."
        )
    for path, text in changed.items():
        path.write_text(text, "utf-8")
    print(f"version={tag.version}\nchannel={tag.channel}\nmandatory={str(tag.mandatory).lower()}")


if __name__ == "__main__":
    main(sys.argv[1:])
