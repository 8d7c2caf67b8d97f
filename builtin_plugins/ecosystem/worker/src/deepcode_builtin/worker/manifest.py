"""Keeps what a plugin declares, so that its worker need not start with DeepCode."""

import hashlib
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from deepcode_builtin.worker import HOOK_SECONDS
from deepcode_builtin.worker.border import SHARED_SETTINGS
from deepcode_sdk import App, DeepCodeError, Settings, __version__, i18n
from deepcode_sdk.installed import Installed

FORMAT = 1
MAX_VARIANTS = 16
MAX_STAMPED_FILES = 5_000
RETRY_SECONDS = 3_600
_NOT_SOURCE = ("__pycache__", "node_modules", "venv", "dist", "build")
Row = tuple[str, dict[str, Any]]
"""A declaration: the name of its class, and its fields. A callable is `true`."""


class Manifest:
    """`facts` hold whatever the settings are. The other declarations come in variants: one for
    each combination of values of the settings that the plugin read to make them.

    Only what has been vetted is stored, and in a place that no plugin can write to.
    """

    def __init__(self, app: App, settings: Settings, plugin: Installed, fresh: bool = False):
        self._app, self.plugin = app, plugin
        self._path = f"{settings.home}/plugins/declarations/{plugin.name}/{plugin.folder.name}.json"
        sources = _digest(list(_sources(plugin.paths[0]))) if plugin.editable else ""
        self._stamp = [FORMAT, __version__, sources, *plugin.capabilities]
        self._failures: dict[str, DeepCodeError] = {}
        stored = {} if fresh else self._read()
        self.facts: dict[str, Any] = stored.get("facts", {})
        self._variants: list[dict[str, Any]] = stored.get("variants", [])
        if stored.get("retry", 0) > time.time() and stored["waited"] >= settings[HOOK_SECONDS]:
            raise DeepCodeError(stored["problem"])
        if not self.facts:
            self._learn(settings)

    def declared(self, settings: Settings) -> dict[str, list[Row]]:
        """The declarations under these settings, by hook."""
        known = (v for v in self._variants if v["key"] == self._key(settings, v["reads"]))
        if (variant := next(known, None)) is None:
            # Every declaration hook comes here, and a worker that hangs is to be waited for once.
            if (view := _digest(self.view(settings))) in self._failures:
                raise self._failures[view]
            try:
                variant = self._learn(settings)
            except DeepCodeError as error:
                self._failures[view] = error
                raise
        declared: dict[str, list[Row]] = variant["declared"]
        return declared

    def view(self, settings: Settings) -> dict[str, Any]:
        """All that the plugin may know of the settings: its own, and a few harmless ones."""
        view = {key: settings[key] for key in SHARED_SETTINGS}
        for _kind, own in self.facts["deepcode_settings"]:
            value = settings[own["key"]]
            view[own["key"]] = own["default"] if value is None else value
        flags = (flag for _kind, own in self.facts["deepcode_cli"] for flag in own["flags"])
        names = {flag.lstrip("-").replace("-", "_") for flag in flags}
        options = {name: value for name, value in settings.options.items() if name in names}
        where = {"$project": str(settings.project), "$trusted": settings.trusted}
        return {**view, **where, "$options": options, "language": _language(settings)}

    def _key(self, settings: Settings, reads: Iterable[str]) -> str:
        view = self.view(settings) if reads else {}
        return _language(settings) + (_digest([view.get(name) for name in reads]) if reads else "")

    def _learn(self, settings: Settings) -> dict[str, Any]:
        from deepcode_builtin.worker import vetting
        from deepcode_builtin.worker.connection import Connection, Late
        from deepcode_builtin.worker.wire import WorkerFailure

        try:
            with Connection(self._app, settings, self.plugin, bare=True) as worker:
                self.facts = vetting.facts(self._app, self.plugin, worker.call_now({"op": "facts"}))
                answer = worker.call_now({"op": "declare", "view": self.view(settings)})
                variant = vetting.variant(self.plugin, answer)
        except WorkerFailure as error:
            if isinstance(error, Late) and not self._variants:  # or every start would wait for it
                waited = {"waited": settings[HOOK_SECONDS], "retry": time.time() + RETRY_SECONDS}
                self._write({"problem": str(error), **waited})
            raise DeepCodeError(str(error)) from None
        variant["key"] = self._key(settings, variant["reads"])
        self._variants = [variant, *self._variants][:MAX_VARIANTS]
        self._write({"facts": self.facts, "variants": self._variants})
        return variant

    def _read(self) -> dict[str, Any]:
        with suppress(OSError, ValueError, KeyError, TypeError), open(self._path, "rb") as file:
            stored: dict[str, Any] = json.loads(file.read())
            if stored["stamp"] == self._stamp:
                return stored
        return {}

    def _write(self, stored: dict[str, Any]) -> None:
        from deepcode_sdk.storage import write_atomically

        with suppress(DeepCodeError):  # with no cache it is only slower
            text = json.dumps({"stamp": self._stamp, **stored})
            write_atomically(Path(self._path), text.encode())


def name_of(row: Row) -> str:
    kind, fields = row
    return str((fields["spec"] if kind == "Tool" else fields)["name"])


def _language(settings: Settings) -> str:
    return str(settings["language"] or i18n.language())


def _digest(data: object) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _sources(root: Path) -> Iterator[tuple[str, int, int]]:
    """What tells that a linked folder has been edited."""
    room = MAX_STAMPED_FILES
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(f for f in folders if f[0] != "." and f not in _NOT_SOURCE)
        for name in sorted(names):
            with suppress(OSError):
                status = os.stat(path := os.path.join(folder, name))
                yield path, status.st_mtime_ns, status.st_size
        if (room := room - len(names)) < 0:
            return
