"""What the steps of an installation hand to each other."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.installer.signatures import Signer
from deepcode_sdk.installed import Installed


class Fetched(NamedTuple):
    """A file, or a folder below `root`, and what its source says about it.

    `name`, `version` and `sha256` are checked if they are given. `release` is what fetches the
    same file again. `manifest` holds what a marketplace's entry adds to a bundle's own.
    """

    path: Path
    root: Path | None = None
    commit: str = ""
    release: str = ""
    signature: bytes | None = None
    signer: Signer = Signer()
    name: str = ""
    version: str = ""
    sha256: str = ""
    manifest: Mapping[str, Any] = {}


class Draft(NamedTuple):
    """A plugin as it describes itself, read from `path` without running any of it.

    `runs` are the commands that it would start outside the sandbox, and `offers` what else it has.
    """

    plugin: Installed
    path: Path
    requirements: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    offers: str = ""
