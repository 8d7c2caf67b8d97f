"""Lets package managers work: the indexes that they are set up for, and caches of their own."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from deepcode_sdk.storage import private_folder

_PUBLIC = (
    *("index.invalid", "index.invalid", "index.invalid", "index.invalid"),
    *("index.invalid", "index.invalid", "index.invalid", "index.invalid"),
)
_REDIRECTS = {"index.invalid": "index.invalid"}
# The user's files only: a command can write the project's, and would then allow itself a host.
_FILES = (
    *("{config}/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf", "/etc/xdg/pip/pip.conf"),
    *("~/Library/Application Support/pip/pip.conf", "{config}/uv/uv.toml", "/etc/uv/uv.toml"),
    *("~/.npmrc", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "{config}/pnpm/rc"),
    *("~/.yarnrc", "~/.yarnrc.yml", "~/.bunfig.toml", "~/.cargo/config.toml", "~/.cargo/config"),
    *("{config}/go/env", "~/Library/Application Support/go/env", "~/.condarc", "~/.gemrc"),
    *("{config}/pdm/config.toml", "~/.m2/settings.xml"),
)
_FILE_VARIABLES = ("PIP_CONFIG_FILE", "UV_CONFIG_FILE", "NPM_CONFIG_USERCONFIG")
_INDEX_VARIABLE = re.compile(
    r"(?:PIP|UV)_\w*(?:INDEX|FIND_LINKS)\w*|(?:NPM|YARN|COREPACK|BUN)_\w*REGISTRY\w*|GOPROXY", re.I
)
_NO_INDEX = re.compile(
    r"^\s*[#;]|xmlns|schemaLocation|^[^=]*(?<!go)proxy\W*[=: ]|^\s*https?: ", re.I
)
_HOST = re.compile(r"(https?)://(?:[^/\s]*@)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?", re.I)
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


def indexes(env: Mapping[str, str]) -> list[str]:
    """The public indexes, and the `host:port` of each that the user has configured."""
    texts = [value for name, value in env.items() if _INDEX_VARIABLE.fullmatch(name)]
    found = [match for text in (*texts, *_configured(env)) for match in _HOST.finditer(text)]
    hosts = [f"{m[2]}:{m[3] or (443 if m[1].lower() == 'https' else 80)}" for m in found]
    hosts += [_REDIRECTS[match[2]] for match in found if match[2] in _REDIRECTS]
    return list(dict.fromkeys([*_PUBLIC, *hosts]))


def _configured(env: Mapping[str, str]) -> Iterator[str]:
    config = env.get("XDG_CONFIG_HOME") or "~/.config"
    names = [name.format(config=config) for name in _FILES]
    for name in names + [value for key, value in env.items() if key.upper() in _FILE_VARIABLES]:
        with suppress(OSError):
            lines = Path(name).expanduser().read_text("utf-8", "replace").splitlines()
            yield from (line for line in lines if not _NO_INDEX.search(line))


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
