"""Finds out how the running copy of DeepCode was installed, and with what."""

import json
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

DISTRIBUTION = "deepcode-cli"
APP_MARK, UV_RECEIPT, PIPX_RECORD = "deepcode-app.json", "uv-receipt.toml", "pipx_metadata.json"
Packages = Mapping[str, Distribution]


class Installation(NamedTuple):
    """`prefix` is the Python environment, and `root` the app or the checkout, if it is one.

    A `shared` one lies among other programs' packages, as after `pip install --user`.
    """

    kind: Literal["uv tool", "pipx", "venv", "app", "checkout", "shared"]
    prefix: Path
    site: Path
    root: Path


@cache
def find() -> Installation:
    prefix, site = Path(sys.prefix).resolve(), Path(sysconfig.get_path("purelib")).resolve()
    with suppress(OSError, ValueError, LookupError, TypeError):
        root = json.loads((prefix / APP_MARK).read_bytes())["root"]
        return Installation("app", prefix, site, (prefix / root).resolve())
    here = Installation("shared", prefix, site, prefix)
    own = next(iter(distributions(name=DISTRIBUTION, path=[str(site)])), None)
    if own is None or sys.prefix == sys.base_prefix:
        return here
    if (source := origin(own)).editable:
        root = Path(unquote(urlsplit(source.url).path)).resolve()
        return here._replace(kind="checkout", root=root) if (root / ".git").exists() else here
    if (prefix / UV_RECEIPT).is_file():
        return here._replace(kind="uv tool")
    return here._replace(kind="pipx" if (prefix / PIPX_RECORD).is_file() else "venv")


class Origin(NamedTuple):
    url: str = ""
    editable: bool = False


def origin(package: Distribution) -> Origin:
    """From the record that installers keep (PEP 610). What came from an index has none."""
    with suppress(ValueError, LookupError, TypeError):
        record = json.loads(package.read_text("direct_url.json") or "")
        url, vcs = record["url"], record.get("vcs_info")
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}" if vcs else url
        url += f"#subdirectory={record['subdirectory']}" if "subdirectory" in record else ""
        return Origin(url, bool(record.get("dir_info", {}).get("editable")))
    return Origin()


def packages(*folders: Path | str) -> Packages:
    found = (
        each for each in distributions(path=list(map(str, folders))) if each.read_text("METADATA")
    )
    return {canonicalize_name(each.name): each for each in reversed(list(found))}


def extras(present: Packages) -> list[str]:
    """Those whose libraries are all there: pip keeps no record of the ones that were asked for."""
    own = present[DISTRIBUTION]

    def there(needed: Requirement) -> bool:
        found = present.get(canonicalize_name(needed.name))
        return found is not None and all(
            canonicalize_name(inner.name) in present
            for extra in needed.extras
            for inner in _needs(found, extra)
        )

    offered = own.metadata.get_all("Provides-Extra") or ()
    added = {extra: set(_needs(own, extra)) - set(_needs(own)) for extra in offered}
    return sorted(extra for extra, needs in added.items() if needs and all(map(there, needs)))


def requirement(present: Packages, url: str) -> str:
    """DeepCode with its extras. Never without the address, or it would be sought on an index."""
    return f"{DISTRIBUTION}[{','.join(extras(present))}] @ {url}".replace("[] @", " @", 1)


def conflicts(present: Packages) -> dict[tuple[str, str], str]:
    """The requirement that is not met, by the package that has it and the one that it is about."""
    return {
        (name, found.name): str(needed)
        for name, package in present.items()
        for needed in _needs(package)
        if (found := present.get(canonicalize_name(needed.name)))
        if not needed.specifier.contains(found.version, prereleases=True)
    }


def _needs(package: Distribution, extra: str = "") -> Iterator[Requirement]:
    for line in package.requires or ():
        with suppress(InvalidRequirement):
            needed = Requirement(line)
            if not needed.marker or needed.marker.evaluate({"extra": extra}):
                yield needed
