"""The plugins that `deepcode plugin install` has put in place, and those mounted for one run.

A lock file lists them, and each version has a folder that never changes. Nothing here runs a
plugin's code.
"""

import json
import os
import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.protocol import Choice, Question
from deepcode_kernel.settings import Settings
from deepcode_kernel.values import Display
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    import click

__all__ = [
    "LOCK_VERSION",
    "MOUNTED",
    "Action",
    "BundleOptions",
    "Confirm",
    "Installed",
    "PluginCommand",
    "PluginControl",
    "Staging",
    "Trial",
    "claude_list",
    "confirm_in",
    "folder_of",
    "hold",
    "in_claude_code",
    "in_force",
    "is_enabled",
    "listed",
    "lock_path",
    "read_lock",
]

_ = translator(__file__)
LOCK_VERSION = 1
MOUNTED = "plugins.mounted"
"""The key, in the session's layer of the settings, of the records for this run alone."""
_NAME = r"[A-Za-z0-9][\w.+!-]{0,99}"
_locks: dict[Path, tuple[list[int], list["Installed"]]] = {}
_marks: dict[Path, tuple[int, set[str]]] = {}


class Installed(NamedTuple):
    """One version of a plugin. Its `kind` is `python`, or `bundle` for Claude Code's format.

    `sha256` is the hash of the file that was fetched, or of the source tree. `signer` and `issuer`
    are empty if it is unsigned. `capabilities` are those that the user has granted, and `guards`
    the patterns for the tools that it guards. `editable` is the folder that is linked, not copied.
    The last three fields are not stored: `scope` is `user`, `project`, `run` or `claude`.
    """

    name: str
    version: str
    kind: str = "python"
    description: str = ""
    distribution: str = ""
    entry_point: str = ""
    source: str = ""
    marketplace: str = ""
    release: str = ""
    commit: str = ""
    sha256: str = ""
    signer: str = ""
    issuer: str = ""
    capabilities: tuple[str, ...] = ()
    guards: tuple[str, ...] = ()
    trusted: bool = False
    editable: str = ""
    dependencies: tuple[str, ...] = ()
    folder: Path = Path()
    scope: str = "user"
    revoked: str = ""

    @property
    def id(self) -> str:
        """A bundle's key in `enabledPlugins` and `pluginConfigs`."""
        return f"{self.name}@{self.marketplace or 'local'}"

    @property
    def paths(self) -> tuple[Path, ...]:
        """For `sys.path`. `folder` has its `.dist-info` and its libraries, less DeepCode's own."""
        if not self.editable:
            return (self.folder,)
        linked = Path(self.editable)
        return linked / "src" if (linked / "src").is_dir() else linked, self.folder

    @property
    def revocation(self) -> str:
        """For the user. `revoked` is the marketplace's name and its reason."""
        return _("{name} {version} is revoked by {revoked}").format_map(self._asdict())

    def stored(self) -> dict[str, Any]:
        """The fields that a lock keeps."""
        pairs = list(zip(self._fields, self, strict=True))[:-3]
        return {key: value for key, value in pairs if value != self._field_defaults.get(key)}


class Trial(Protocol):
    """A service of the plugin that loads `python` plugins, which the installer calls."""

    async def load(self, plugin: Installed) -> str:
        """Load a new version once, from its final folder and before the lock names it. Returns
        what it offers, as "2 tools, 1 command". `DeepCodeError` calls the installation off."""


class Staging(Protocol):
    """A service of the installer, for looking at a plugin without installing it."""

    async def stage(self, folder: Path, trusted: bool = False) -> tuple[Installed, str]:
        """Check and load a folder as `--plugin-dir` would. Returns its record and its offers."""


class BundleOptions(Protocol):
    """A service of the plugin that loads bundles, for `plugin configure`."""

    async def configure(
        self, plugin: Installed, pairs: Sequence[str]
    ) -> list[tuple[str, str, str]]:
        """Store each `KEY=VALUE`. Returns every option's key, value as shown, and description."""


Confirm = Callable[[str, str], Awaitable[bool]]
"""Shows the user some facts, and asks a question about them."""
Action = Callable[[Context, Confirm | None], Awaitable[Display | str]]
"""A command's work. There is no `Confirm` when nobody can answer."""


class PluginCommand(NamedTuple):
    """A contribution: `deepcode plugin NAME`. Its click command gets the `App` as its `obj`.

    One that prints nothing and returns an `Action` can be `in_session` too, as `/plugin NAME`.
    """

    name: str
    help: str
    load: Callable[[], "click.Command"]
    in_session: bool = False


class PluginControl(Protocol):
    """A service of the `plugins` plugin, for a front end that manages plugins on a page."""

    async def run(self, words: Sequence[str], confirm: Confirm | None) -> Display | str:
        """Carry out `/plugin WORDS…`. Whatever needs the user's consent goes to `confirm`."""

    def offers(self) -> Mapping[str, Mapping[str, int]]:
        """For each plugin in use, how many `tools`, `skills`, `commands` and so on it brings."""


def confirm_in(ctx: Context) -> Confirm | None:
    """How to ask in a session, if somebody is there."""

    async def confirm(facts: str, question: str) -> bool:
        choices = Choice("no", _("No")), Choice("yes", _("Yes"))
        answer = await ctx.ask(Question(question, choices, _("Plugins"), Display("code", facts)))
        return bool(answer and answer.choices == ("yes",))

    return confirm if ctx.interactive else None


def in_force(settings: Settings) -> list[Installed]:
    """The plugins to load: neither disabled nor revoked. They are held while this process lives.

    A project's may lack their folders until `deepcode plugin sync` has run, and are then left out.
    """
    usable = (p for p in listed(settings) if not p.revoked and is_enabled(settings, p))
    plugins = [plugin for plugin in usable if os.path.isdir(plugin.folder)]
    hold(settings.home, (plugin.folder for plugin in plugins))
    return plugins


def is_enabled(settings: Settings, plugin: Installed) -> bool:
    """A bundle has its own switch in `enabledPlugins`, so that it may have a built-in's name."""
    disabled = plugin.name in settings["disabledPlugins"]
    if plugin.kind != "bundle":
        return not disabled
    if disabled:
        from importlib.util import find_spec

        if not (plugin.name.isidentifier() and find_spec(f"deepcode_builtin.{plugin.name}")):
            return False
    switches = settings["enabledPlugins"] or {}
    default = switches.get(plugin.name, plugin.scope != "claude")
    return plugin.scope == "run" or bool(switches.get(plugin.id, default))


def claude_list() -> Path:
    """Claude Code's list of its plugins."""
    return Path.home() / ".claude/plugins/installed_plugins.json"


def in_claude_code(settings: Settings) -> list[Installed]:
    """The bundles that Claude Code has installed for this project, enabled or not. Their files are
    Claude Code's, to be read only."""
    plugins = _json(claude_list()).get("plugins") if settings["compat.claude"] else None
    found = []
    for key, rows in sorted(plugins.items()) if isinstance(plugins, dict) else ():
        here = {
            str(row.get("projectPath") or "/"): row
            for row in (rows if isinstance(rows, list) else [rows])
            if isinstance(row, dict) and row.get("installPath")
        }
        places = (p for p in here if p == "/" or settings.project.is_relative_to(_real(p)))
        if row := here.get(max(places, key=len, default="")):
            name, _at, market = key.partition("@")
            plugin = Installed(name, str(row.get("version", "")), "bundle", marketplace=market)
            found.append(plugin._replace(folder=Path(str(row["installPath"])), scope="claude"))
    return found


def listed(settings: Settings) -> list[Installed]:
    """The user's plugins, a trusted project's and this run's. Of one name, the last counts."""
    plugins = read_lock(settings, "user")
    if settings.trusted:
        plugins += read_lock(settings, "project")
    if settings.layers and (layer := settings.layers[-1]).scope == "session":
        plugins += [_record(settings.home, "run", row) for row in layer.values.get(MOUNTED, ())]
    if not plugins:
        return []
    reasons: Mapping[str, str] = _json(settings.home / "plugins" / "revoked.json").get("sha256", {})
    named = {plugin.name: plugin for plugin in plugins}.values()
    return [p._replace(revoked=reasons[p.sha256]) if p.sha256 in reasons else p for p in named]


def lock_path(settings: Settings, scope: str) -> Path:
    """The file of the `user` or the `project` lock."""
    folder = settings.home / "plugins" if scope == "user" else settings.project / ".deepcode"
    return folder / "plugins.lock"


def read_lock(settings: Settings, scope: str) -> list[Installed]:
    """What the `user` or the `project` lock lists. A damaged one raises `DeepCodeError`."""
    path = lock_path(settings, scope)
    try:
        status = os.stat(path)
    except OSError:
        return []
    stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    if path not in _locks or _locks[path][0] != stamp:
        # TOML is slow to parse, so the user's lock has a copy in JSON.
        copy = path.with_name(".plugins.lock.json")
        cached = _json(copy) if scope == "user" else {}
        rows = cached["plugins"] if cached.get("stamp") == stamp else _parse(path)
        if scope == "user" and cached.get("stamp") != stamp:
            from deepcode_sdk.storage import write_atomically

            with suppress(DeepCodeError):
                write_atomically(copy, json.dumps({"stamp": stamp, "plugins": rows}).encode())
        _locks[path] = stamp, [_record(settings.home, scope, row) for row in rows]
    return list(_locks[path][1])


def folder_of(home: Path, plugin: Installed) -> Path:
    """Where a version is kept. The name follows from what is pinned, so a lock cannot choose it."""
    if plugin.kind == "bundle" and plugin.editable:
        return Path(plugin.editable)
    import hashlib

    python = sys.implementation.cache_tag if plugin.kind == "python" else ""
    pins = "\n".join([python, plugin.sha256, plugin.editable, *plugin.dependencies])
    digest = hashlib.sha256(pins.encode(errors="replace")).hexdigest()[:20]
    return home / f"plugins/store/{plugin.name}/{plugin.version}-{digest}"


def hold(home: Path, folders: Iterable[Path]) -> None:
    """Keep updates and removals from deleting these folders until this process ends.

    Each process lists its folders in a file of `plugins/in-use`, on which it holds a lock.
    """
    mark = home / f"plugins/in-use/{os.getpid()}"
    if not (new := set(map(str, folders)) - _marks.get(mark, (0, set()))[1]):
        return
    import atexit
    import fcntl

    with suppress(OSError):  # in a home that cannot be written, nothing is deleted either
        if mark not in _marks:
            mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor = os.open(mark, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            fcntl.flock(descriptor, fcntl.LOCK_SH)
            atexit.register(mark.unlink, missing_ok=True)
            _marks[mark] = descriptor, set()
        os.write(_marks[mark][0], os.fsencode("".join(f"{folder}\n" for folder in new)))
        _marks[mark][1].update(new)


def _real(path: str) -> str:
    return os.path.realpath(path.replace("\0", ""))


def _record(home: Path, scope: str, row: Mapping[str, Any]) -> Installed:
    fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in row.items()}
    plugin = Installed(**fields)
    return plugin._replace(folder=folder_of(home, plugin), scope=scope)


def _parse(path: Path) -> list[dict[str, Any]]:
    import re

    from deepcode_kernel import documents

    def fail(problem: str) -> DeepCodeError:
        return DeepCodeError(f"{path}: {problem}. Mend it, or delete it and install again.")

    text = documents.read_text(path) or ""
    try:
        document = documents.parse(text, "lock.toml")
    except DeepCodeError as error:
        raise fail(str(error).removeprefix("lock.toml:").rstrip(".")) from None
    if document and document.get("version") != LOCK_VERSION:
        raise fail(f"its version is not {LOCK_VERSION}, so it may be from a newer DeepCode")
    rows, samples = document.get("plugins", []), Installed("", "")._asdict()
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise fail("each plugin must be a [[plugins]] table")
    for row in rows:
        for key in "name", "version":
            if not re.fullmatch(_NAME, str(row.get(key, "")), re.ASCII):
                raise fail(f"a plugin's {key} is missing or has other than letters, digits and .-_")
        for key, value in row.items():
            texts = isinstance(value, list) and all(isinstance(item, str) for item in value)
            known = key in Installed._fields[:-3]
            if not known or not isinstance(samples[key], tuple if texts else type(value)):
                raise fail(f"{key} of {row['name']} is unknown or of the wrong type")
    return rows


def _json(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError), open(path, "rb") as file:
        if isinstance(data := json.load(file), dict):
            return data
    return {}
