"""Finds the hosts of the package indexes that the user's package managers use.

No list of hosts is built in: the settings, the managers and the indexes themselves are asked.
"""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.shell import Command, Shell

ASK_SECONDS = 10
MAX_PAGE_BYTES = 1 << 20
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
_URL = re.compile(
    r"(https?)://(?:[^/\s]*@)?([\w.-]+|\[[\da-f:]+\])(?::(\d+))?([^\s,|\"'<>\]]*)", re.I
)
_UV = ("-I", "-m", "uv", "pip", "compile", "--emit-index-url", "--offline", "--no-config")
# pip has no command for this. Where it is not installed, Python keeps a wheel of it for new venvs.
_PIP = """\
import glob, os, sys, sysconfig
bundled = os.path.join(sysconfig.get_path("stdlib"), "ensurepip", "_bundled")
for folder in sysconfig.get_config_var("WHEEL_PKG_DIR") or bundled, bundled:
    sys.path += glob.glob(os.path.join(folder, "pip-*.whl"))
from pip._internal.models.index import PyPI
print("https://" + PyPI.file_storage_domain)
"""
_MANAGERS = (
    (sys.executable, "-I", "-c", _PIP),
    (sys.executable, *_UV, "--no-cache", "--no-header", "--python", sys.executable, "-"),
    ("npm", "config", "get", "registry"),
    ("yarn", "config", "get", "registry"),
    ("go", "env", "GOPROXY"),
)
_QUIET = {
    "npm_config_update_notifier": "false",
    "npm_config_logs_max": "0",
    "COREPACK_ENABLE_NETWORK": "0",
    "GOTOOLCHAIN": "local",
}
# What every index of Python's or npm's has. The answer shows where it keeps its files.
_SAMPLES = ("pip/", "ms/-/ms-2.1.3.tgz")


class Indexes:
    """`urls` has the address of each known index, by its `host:port`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._env = ctx, ctx.get(Shell).environment()
        self.urls = configured(self._env)
        self._asked: asyncio.Future[None] | None = None
        self._stores: dict[str, asyncio.Future[list[str]] | None] = {}

    def note(self, is_it: Callable[[Iterable[str]], bool]) -> None:
        """Take note of a connection, in case it is to an index."""
        for place in (place for place in self.urls if is_it([place])):
            self._stores.setdefault(place, None)

    async def include(self, is_it: Callable[[Iterable[str]], bool]) -> bool:
        """Whether a host is a manager's default index, or has the files of an index in use."""
        self._asked = self._asked or self._ctx.background(self._ask_managers())
        await asyncio.shield(self._asked)
        if is_it(self.urls):
            self.note(is_it)
            return True
        if self._ctx.settings["offline"]:
            return False
        for place, search in list(self._stores.items()):
            search = self._stores[place] = search or self._ctx.background(self._find_store(place))
            if is_it(await asyncio.shield(search)):
                return True
        return False

    async def _ask_managers(self) -> None:
        """They run outside the sandbox, so none may come from a folder that a command can write."""
        ctx, permissions = self._ctx, self._ctx.find(Permissions)
        writable = [ctx.project, *(permissions.folders() if permissions else ())]
        listed = filter(os.path.isabs, self._env.get("PATH", "").split(os.pathsep))
        path = os.pathsep.join(
            each for each in listed if not any(map(Path(each).resolve().is_relative_to, writable))
        )

        async def ask(name: str, *words: str) -> None:
            with suppress(DeepCodeError):
                if program := shutil.which(name, path=path):
                    command = Command([program, *words], Path("/"), {**_QUIET, "PATH": path})
                    done = await ctx.get(Shell).run(command, timeout=ASK_SECONDS)
                    self.urls |= _places("" if done.code else done.stdout)

        await asyncio.gather(*(ask(*argv) for argv in _MANAGERS))

    async def _find_store(self, place: str) -> list[str]:
        from deepcode_sdk import http

        import httpx  # isort: skip (after `http`, which makes this import cheaper)

        found: list[str] = []
        async with http.client(self._ctx.settings) as client:
            for sample in _SAMPLES:
                with suppress(httpx.HTTPError, httpx.InvalidURL, DeepCodeError, TimeoutError):
                    url, page = f"{self.urls[place].rstrip('/')}/{sample}", b""
                    async with asyncio.timeout(ASK_SECONDS), client.stream("GET", url) as response:
                        async for piece in response.aiter_bytes():
                            if len(page := page + piece) > MAX_PAGE_BYTES:
                                break
                    links = re.findall(r"https?://[^\s\"'<>]+\.whl", page.decode(errors="replace"))
                    found += _places(" ".join([response.headers.get("location", ""), *links]))
        return found


def configured(env: Mapping[str, str]) -> dict[str, str]:
    """The indexes that the user's variables and files name."""
    texts = [value for name, value in env.items() if _INDEX_VARIABLE.fullmatch(name)]
    return _places("\n".join([*texts, *_lines(env)]))


def _places(text: str) -> dict[str, str]:
    ports = {"http": 80, "https": 443}
    return {f"{m[2]}:{m[3] or ports[m[1].lower()]}": m[0] for m in _URL.finditer(text)}


def _lines(env: Mapping[str, str]) -> Iterator[str]:
    config = env.get("XDG_CONFIG_HOME") or "~/.config"
    names = [name.format(config=config) for name in _FILES]
    for name in names + [value for key, value in env.items() if key.upper() in _FILE_VARIABLES]:
        with suppress(OSError):
            lines = Path(name).expanduser().read_text("utf-8", "replace").splitlines()
            yield from (line for line in lines if not _NO_INDEX.search(line))
