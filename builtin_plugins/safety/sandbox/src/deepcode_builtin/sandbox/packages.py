"""Gives package managers caches of their own."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from deepcode_sdk.storage import private_folder

_CACHES = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "npm_config_cache": "npm",
    "NPM_CONFIG_CACHE": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go-build",
    "GOPATH": "go",
    "GOMODCACHE": "go/pkg/mod",
    "CARGO_HOME": "cargo",
}
# What was installed into the real cache, and would be missed in the private one.
_INSTALLED = {
    "PLAYWRIGHT_BROWSERS_PATH": "ms-playwright",
    "CYPRESS_CACHE_FOLDER": "Cypress",
    "POETRY_VIRTUALENVS_PATH": "pypoetry/virtualenvs",
    "HF_HUB_CACHE": "huggingface/hub",
}


def caches(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Variables that move the caches to `folder`. The real ones stay read-only, or a command
    could poison what the user later installs outside the sandbox."""
    real = Path(env.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    moved = {name: str(folder / below) for name, below in _CACHES.items()}
    kept = {name: real / below for name, below in _INSTALLED.items() if name not in env}
    cargo = Path(env.get("CARGO_HOME") or Path.home() / ".cargo")
    for name in "config.toml", "config":
        with suppress(OSError):
            if (cargo / name).is_file() and not (folder / "cargo").is_symlink():
                (private_folder(folder / "cargo") / name).symlink_to(cargo / name)
    return moved | {name: str(path) for name, path in kept.items() if os.path.isdir(path)}
