"""One running language server, kept in step with the files on disk."""

import asyncio
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_builtin.lsp.catalogue import Definition
from deepcode_builtin.lsp.connection import Connection
from deepcode_builtin.lsp.positions import path_of
from deepcode_sdk import Context, ToolError, __version__
from deepcode_sdk.files import Files, gathered
from deepcode_sdk.shell import Process

MAX_OPEN_FILES = 64
MAX_WATCHED_FILES = 100_000
MAX_FILE_CHARS = 4_000_000
QUIET_SECONDS = 0.15  # a server may publish a file's errors in several goes
BUILD_START_SECONDS = 0.3  # for a server that builds on saving to report that it has begun
_POLL_SECONDS = 0.02
_CONFIGURATION = (".json", ".toml", ".mod", ".sum", ".work", ".cfg")
_CREATED, _CHANGED, _DELETED = 1, 2, 3
_TSSERVER = "typescript.tsserverRequest"
_CAPABILITIES = {
    "textDocument": {
        "synchronization": {"didSave": True},
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "publishDiagnostics": {"versionSupport": True},
        **{key: {} for key in ("definition", "implementation", "references", "callHierarchy")},
        "diagnostic": {},
    },
    "workspace": {"configuration": True, "workspaceFolders": True, "symbol": {}},
    "window": {"workDoneProgress": True},
    "experimental": {"serverStatusNotification": True},
}


class _Open(NamedTuple):
    version: int
    text: str
    stamp: object


class _Published(NamedTuple):
    items: list[Any]
    version: int
    time: float


class Server:
    """`busy` has the work that it reports, such as indexing. It is `warm` once it has loaded."""

    def __init__(self, ctx: Context, definition: Definition, root: Path, process: Process) -> None:
        self.definition, self.root, self._process = definition, root, process
        self._files = ctx.get(Files)
        self._folders = [{"uri": root.as_uri(), "name": root.name}]
        self._capabilities: dict[str, Any] = {}
        self._open: dict[Path, _Open] = {}
        self._published: dict[Path | None, _Published] = {}
        self._stamps: dict[str, object] | None = None
        self._versions, self._last_change = count(1), 0
        self._builds, self._saved = False, 0.0
        self._syncing = asyncio.Lock()
        self.busy: dict[object, str] = {}
        self.warm = False
        self.connection = Connection(definition.name, process, self._hear)
        self.request = self.connection.request
        ctx.background(self.connection.serve())
        self._greeting = ctx.background(self._greet())

    async def ready(self) -> None:
        """The handshake outlasts a caller's deadline, so a slow server is there for the next."""
        if problem := await asyncio.shield(self._greeting):
            raise ToolError(f"{problem}\n{self.definition.advice}".strip())

    @property
    def failed(self) -> str:
        greeting = self._greeting
        refusal = greeting.result() if greeting.done() and not greeting.cancelled() else ""
        return self.connection.ended or refusal

    async def sync(self, path: Path) -> list[str]:
        """Tell the server of every change on disk, whoever made it. Returns the file's lines."""
        async with self._syncing:
            await self._report_changes()
            for other, known in list(self._open.items()):
                if other != path and known.stamp != _stamp(other):
                    try:
                        self._load(other)
                    except ToolError:
                        self._close(other)
            self._load(path)
            self._open[path] = self._open.pop(path)  # now the last to be closed
            if len(self._open) > MAX_OPEN_FILES:
                self._close(next(iter(self._open)))
            return self._open[path].text.split("\n")

    async def idle(self, patience: float) -> None:
        """Wait, for at most `patience` seconds, until the server reports no more work."""
        deadline = time.monotonic() + patience
        while (now := time.monotonic()) < deadline and not self.connection.ended:
            if not self.busy and not (self._builds and now < self._saved + BUILD_START_SECONDS):
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def diagnostics(self, path: Path, patience: float) -> list[Any]:
        """Those of a file as it was last synchronised. `patience` is for a build to finish."""
        commands = self._capabilities.get("executeCommandProvider") or {}
        if _TSSERVER in commands.get("commands", ()):
            return await self._ask_tsserver(path)
        if not self._capabilities.get("diagnosticProvider"):
            return await self._await_published(path)
        about = {"textDocument": {"uri": path.as_uri()}}
        pulled = (await self.request("textDocument/diagnostic", about) or {}).get("items", [])
        # rust-analyzer publishes what the compiler says, and gives only its own when asked.
        await self.idle(patience)
        pushed = self._published[path].items if path in self._published else []
        known = {_identity(item) for item in pulled}
        return [*pulled, *(item for item in pushed if _identity(item) not in known)]

    async def stop(self) -> None:
        with suppress(TimeoutError, ToolError):
            async with asyncio.timeout(0.5):
                await self.request("shutdown")
                self.connection.notify("exit")
        await self._process.stop(0.2)

    async def _greet(self) -> str:
        hello = {
            "processId": os.getpid(),
            "clientInfo": {"name": "DeepCode", "version": __version__},
            "rootUri": self.root.as_uri(),
            "rootPath": str(self.root),
            "workspaceFolders": self._folders,
            "capabilities": _CAPABILITIES,
            "initializationOptions": self.definition.options,
        }
        try:
            self._capabilities = dict((await self.request("initialize", hello))["capabilities"])
        except (ToolError, LookupError, TypeError, ValueError) as error:
            await self._process.stop()
            return str(error) if isinstance(error, ToolError) else "It gave no capabilities."
        self.connection.notify("initialized", {})
        settings = {"settings": self.definition.settings}
        self.connection.notify("workspace/didChangeConfiguration", settings)
        return ""

    def _hear(self, method: str, params: Any) -> Any:
        if method == "textDocument/publishDiagnostics":
            if (path := path_of(params["uri"])) in self._open:
                version = params.get("version") or self._open[path].version
                self._published[path] = _Published(params["diagnostics"], version, time.monotonic())
        elif method == "$/progress" and isinstance(value := params["value"], dict):
            if value.get("kind") == "begin":
                self.busy[params["token"]] = str(value.get("title") or "working")
            elif value.get("kind") == "end":
                self.busy.pop(params["token"], None)
        elif method == "experimental/serverStatus":
            self._builds, self.busy[method] = True, "loading the project"
            if params["quiescent"]:
                del self.busy[method]
        elif method == "workspace/configuration":
            return [_section(self.definition.settings, i.get("section")) for i in params["items"]]
        elif method == "workspace/workspaceFolders":
            return self._folders
        elif method == "workspace/applyEdit":
            return {"applied": False}
        return None

    async def _report_changes(self) -> None:
        old, new = self._stamps, dict(await gathered(self._watched()))
        self._stamps = new
        if old is None or old == new:
            return
        kinds = {n: _CHANGED if n in old else _CREATED for n in new if old.get(n) != new[n]}
        kinds |= dict.fromkeys(old.keys() - new.keys(), _DELETED)
        changes = [{"uri": (self.root / n).as_uri(), "type": kind} for n, kind in kinds.items()]
        self._last_change = next(self._versions)
        self.connection.notify("workspace/didChangeWatchedFiles", {"changes": changes})

    def _watched(self) -> Iterator[tuple[str, object] | None]:
        endings = (*self.definition.languages, *_CONFIGURATION)
        for name in islice(self._files.walk(self.root), MAX_WATCHED_FILES):
            yield (name, _stamp(f"{self.root}/{name}")) if name.endswith(endings) else None

    def _load(self, path: Path) -> None:
        # To the protocol a lone carriage return ends a line, and to Read it does not.
        stamp, text = _stamp(path), self._files.read(path).text.replace("\r", " ")
        if len(text) > MAX_FILE_CHARS:
            raise ToolError(f"{path} is over {MAX_FILE_CHARS:,} characters. Use Grep.")
        if (known := self._open.get(path)) and known.text == text:
            self._open[path] = known._replace(stamp=stamp)
        else:
            self._send(path, text, stamp)

    def _send(self, path: Path, text: str, stamp: object) -> None:
        uri, version, notify = path.as_uri(), next(self._versions), self.connection.notify
        if path in self._open:
            change = {"contentChanges": [{"text": text}]}
            notify(
                "textDocument/didChange",
                {"textDocument": {"uri": uri, "version": version}, **change},
            )
            notify("textDocument/didSave", {"textDocument": {"uri": uri}})
            self._saved = time.monotonic()
        else:
            language = self.definition.languages.get(path.suffix.lower(), "")
            document = {"uri": uri, "languageId": language, "version": version, "text": text}
            notify("textDocument/didOpen", {"textDocument": document})
        self._open[path] = _Open(version, text, stamp)

    def _close(self, path: Path) -> None:
        del self._open[path]
        self._published.pop(path, None)
        self.connection.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    async def _await_published(self, path: Path) -> list[Any]:
        if (known := self._open[path]).version < self._last_change:
            # Another file has changed. Only a new version makes sure of a new verdict on this one.
            self._send(path, known.text, known.stamp)
        version = self._open[path].version
        while not self.connection.ended:
            last = self._published.get(path)
            if last and last.version >= version and time.monotonic() > last.time + QUIET_SECONDS:
                return last.items
            await asyncio.sleep(_POLL_SECONDS)
        raise ToolError(self.connection.ended)

    async def _ask_tsserver(self, path: Path) -> list[Any]:
        """typescript-language-server publishes in parts, and nothing for a file still clean."""
        items = []
        for kind in "syntactic", "semantic":
            arguments = [f"{kind}DiagnosticsSync", {"file": path.as_uri()}]
            command = {"command": _TSSERVER, "arguments": arguments}
            for each in (await self.request("workspace/executeCommand", command)).get("body", ()):
                start = {
                    "line": each["start"]["line"] - 1,
                    "character": each["start"]["offset"] - 1,
                }
                severity = {"error": 1, "warning": 2}.get(each["category"], 4)
                item = {"message": each["text"], "code": each.get("code"), "severity": severity}
                items.append({"range": {"start": start}, **item})
        return items


def _identity(item: Any) -> object:
    return item["range"]["start"]["line"], item.get("code")


def _stamp(path: Path | str) -> object:
    try:
        about = os.stat(path)
    except OSError:
        return None
    return about.st_mtime_ns, about.st_ctime_ns, about.st_size


def _section(settings: Any, name: str | None) -> Any:
    if not name or not isinstance(settings, dict):
        return None if name else settings
    head, _dot, rest = name.partition(".")
    return settings[name] if name in settings else _section(settings.get(head), rest)
