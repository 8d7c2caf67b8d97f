"""Bundles every member into the one `deepcode-cli` distribution.

Members depend on each other by names that are on no index, so the root cannot depend on them.
"""

import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

# In a checkout each plugin has a folder of its own, and Python would try them all for each one.
FINDER = """\
import sys
from importlib.machinery import PathFinder

FOLDERS = %r


class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name in FOLDERS and FOLDERS[name] in (path or ()):
            return PathFinder.find_spec(name, [FOLDERS[name]])


sys.meta_path.insert(0, Finder)
"""


def members(root: str) -> list[Path]:
    patterns = ("kernel", "plugin_sdk", "builtin_plugins/*/*")
    files = (file for pattern in patterns for file in Path(root).glob(f"{pattern}/pyproject.toml"))
    return sorted(file.parent for file in files)


def outside(requirements: list[str]) -> set[str]:
    return {item for item in requirements if not item.startswith("deepcode-")}


def editable_files(sources: list[Path]) -> dict[str, str]:
    plugins = (path for source in sources for path in source.glob("deepcode_builtin/*"))
    folders = {f"deepcode_builtin.{path.name}": str(path.parent) for path in plugins}
    lines = [*map(str, sources), "import _deepcode_editable", ""]
    return {"deepcode_cli.pth": "\n".join(lines), "_deepcode_editable.py": FINDER % (folders,)}


class Metadata(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        needed: set[str] = set()
        extras: dict[str, set[str]] = {}
        tools: set[str] = set(self.config["dev"])
        points: dict[str, dict[str, str]] = {}
        for member in members(self.root):
            document = tomllib.loads((member / "pyproject.toml").read_text("utf-8"))
            project = document["project"]
            tools.update(document.get("dependency-groups", {}).get("dev", []))
            needed |= outside(project.get("dependencies", []))
            for extra, requirements in project.get("optional-dependencies", {}).items():
                extras.setdefault(extra, set()).update(outside(requirements))
            for group, entries in project.get("entry-points", {}).items():
                points.setdefault(group, {}).update(entries)
        extras["dev"] = tools.union(*extras.values())
        metadata["dependencies"] = sorted(needed)
        metadata["optional-dependencies"] = {name: sorted(items) for name, items in extras.items()}
        metadata["entry-points"] = points


class Bundle(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sources = [member / "src" for member in members(self.root)]
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            for name, text in editable_files(sources).items():
                (path := Path(self.scratch.name, name)).write_text(text, "utf-8")
                build_data["force_include_editable"][str(path)] = name
            return
        for source in sources:
            for file in source.rglob("*"):
                if file.is_file() and "__pycache__" not in file.parts and file.name[0] != ".":
                    build_data["force_include"][str(file)] = str(file.relative_to(source))

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
