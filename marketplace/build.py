"""Validates the entries in plugins/ and builds index.json from them."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

HERE = Path(__file__).resolve().parent
INDEX = HERE / "index.json"
SCHEMA = json.loads((HERE / "index.schema.json").read_bytes())


def read_entry(path: Path) -> dict[str, Any]:
    """Stricter than DeepCode, which passes over keys that a later version may add."""
    kinds = {
        name: {**kind, "additionalProperties": False} for name, kind in SCHEMA["$defs"].items()
    }
    reason = kinds["revocation"]["properties"]["reason"]
    kinds["release"]["properties"] = {**kinds["release"]["properties"], "revoked": reason}
    try:
        entry = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        sys.exit(f"{path}: {error}")
    validator = Draft202012Validator({"$defs": kinds, "$ref": "#/$defs/plugin"})
    if problem := best_match(validator.iter_errors(entry)):
        sys.exit(f"{path}: {problem.json_path}: {problem.message}")
    if entry["name"] != path.stem:
        sys.exit(f"{path}: must be called {entry['name']}.toml")
    files = [release["url"].rpartition("/")[2] for release in entry["releases"]]
    if len(set(files)) < len(files):
        sys.exit(f"{path}: lists a file twice")
    return entry


def build(old: dict[str, Any]) -> dict[str, Any]:
    """The name and the description are those of the old index. A change raises the serial."""
    plugins = [read_entry(path) for path in sorted(HERE.glob("plugins/*.toml"))]
    revoked = [
        {"name": plugin["name"], **{key: release[key] for key in ("version", "sha256")}}
        | {"reason": release.pop("revoked")}
        for plugin in plugins
        for release in plugin["releases"]
        if "revoked" in release
    ]
    new = {**old, "plugins": plugins, "revoked": revoked}
    return old if new == old else {**new, "serial": old["serial"] + 1}


def verify(index: dict[str, Any], trust_root: str) -> None:
    """Has DeepCode fetch and verify each release as a user would. No plugin's code runs."""
    revoked = {entry["sha256"] for entry in index["revoked"]}
    releases = (
        f"{plugin['name']}=={release['version']}@{index['name']}"
        for plugin in index["plugins"]
        for release in plugin["releases"]
        if release["sha256"] not in revoked
    )
    if not (wanted := list(dict.fromkeys(releases))):
        return
    with tempfile.TemporaryDirectory() as home:
        Path(home, "index.json").write_text(json.dumps(index), "utf-8")
        settings = {"plugins": {"trustRoot": trust_root}, "compat": {"claude": False}}
        Path(home, "settings.json").write_text(json.dumps(settings), "utf-8")
        env = {**os.environ, "DEEPCODE_HOME": home}
        adding = ["marketplace", "add", home, "--allow-unsigned"]
        for arguments in adding, ["install", "--dry-run", *wanted]:
            command = [sys.executable, "-m", "deepcode", "plugin", *arguments]
            if subprocess.run(command, cwd=home, env=env, stdin=subprocess.DEVNULL).returncode:
                sys.exit("A release did not verify.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if index.json would change")
    parser.add_argument("--verify", action="store_true", help="fetch and verify each release")
    parser.add_argument("--trust-root", type=os.path.abspath, help="a sigstore trusted_root.json")
    flags = parser.parse_args()
    index = build(old := json.loads(INDEX.read_bytes()))
    if problem := best_match(Draft202012Validator(SCHEMA).iter_errors(index)):
        sys.exit(f"{INDEX}: {problem.json_path}: {problem.message}")
    if flags.check and index != old:
        sys.exit(f"{INDEX} is out of date. Run: python marketplace/build.py")
    if flags.verify:
        verify(index, flags.trust_root or "")
    if index != old:
        INDEX.write_text(json.dumps(index, ensure_ascii=False, indent=2) + "\n", "utf-8")
    print(f"{INDEX.name}: serial {index['serial']}, plugins: {len(index['plugins'])}")


if __name__ == "__main__":
    main()
