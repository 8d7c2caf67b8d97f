"""Reads the two formats of marketplace, and fetches what an entry of each names."""

import json
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urljoin

from deepcode_builtin.installer import index, signatures, sources
from deepcode_builtin.installer.fetched import Fetched
from deepcode_builtin.installer.job import Job, file_name
from deepcode_builtin.installer.sources import Source
from deepcode_sdk import DeepCodeError, __version__, storage
from deepcode_sdk.i18n import translator

_ = translator(__file__)
INDEX = "index.json"
FILES = (INDEX, ".claude-plugin/marketplace.json", "marketplace.json")
INDEX_VERSION = 1


class Catalogue(NamedTuple):
    """`signed` is true of DeepCode's format, whose plugins must be, and false of Claude Code's."""

    name: str
    signed: bool
    entries: Mapping[str, Mapping[str, Any]]
    document: Mapping[str, Any]

    @property
    def serial(self) -> int:
        return int(self.document["serial"]) if self.signed else 0

    @property
    def revoked(self) -> dict[str, str]:
        listed = self.document.get("revoked", ()) if self.signed else ()
        return {entry["sha256"]: entry["reason"] for entry in listed}


def read(path: Path) -> Catalogue:
    document = storage.parse(storage.read_text(path) or "", path.name)
    if signed := path.name == INDEX or "serial" in document:
        _validate(document, path.name)
    elif not isinstance(document.get("plugins"), list) or not document.get("name"):
        raise DeepCodeError(_("{name} has no name or no list of plugins.").format(name=path.name))
    listed = (entry for entry in document["plugins"] if isinstance(entry, dict))
    entries = {entry["name"]: entry for entry in listed if isinstance(entry.get("name"), str)}
    return Catalogue(str(document["name"]), signed, entries, document)


async def release(job: Job, catalogue: Catalogue, base: str, wanted: Source) -> Fetched:
    """The best release of an entry in DeepCode's format. `base` is the address of the index."""
    entry = catalogue.entries[wanted.at]
    usable = {
        file_name(item["url"]): item
        for item in entry["releases"]
        if item["sha256"] not in catalogue.revoked
        if index.allows(item.get("deepcode", ""), __version__)
        if index.allows(item.get("python", ""), platform.python_version())
    }
    if not (name := index.best(usable, wanted.ref)):
        problem = _("{source} has no release that is not revoked and that runs here.")
        raise DeepCodeError(problem.format(source=wanted))
    item = usable[name]
    url = urljoin(base, item["url"])
    if "bundle" in item:
        signature = await job.read(urljoin(base, item["bundle"]))
    else:
        signature = await signatures.beside(job, url)
    if not signature:
        problem = _("{name} has no signature, which a plugin of a DeepCode marketplace must have.")
        raise DeepCodeError(problem.format(name=name))
    return Fetched(
        await job.download(url),
        release=item["version"],
        signature=signature,
        signer=signatures.expect(entry.get("signer", entry["repository"]), entry.get("issuer", "")),
        name=entry["name"],
        version=item["version"],
        sha256=item["sha256"],
    )


def location(catalogue: Catalogue, name: str, root: Path) -> Source | str:
    """Where an entry in Claude Code's format is: elsewhere, or in a folder of the marketplace."""
    source, about = catalogue.entries[name].get("source"), catalogue.document.get("metadata")
    if isinstance(source, dict):
        return sources.from_object(source, root)
    below = about.get("pluginRoot", "") if isinstance(about, dict) else ""
    places = (str(Path(str(below), str(source))), str(source))
    return next((place for place in places if (root / place).is_dir()), places[1])


def _validate(document: Mapping[str, Any], name: str) -> None:
    from jsonschema import Draft202012Validator
    from jsonschema.exceptions import best_match

    if isinstance(version := document.get("version"), int) and version > INDEX_VERSION:
        raise DeepCodeError(_("{name} is for a newer DeepCode. Update it.").format(name=name))
    schema = json.loads(Path(__file__).with_name("index.schema.json").read_bytes())
    if error := best_match(Draft202012Validator(schema).iter_errors(document)):
        raise DeepCodeError(f"{name}: {error.json_path}: {error.message[:300]}.")
