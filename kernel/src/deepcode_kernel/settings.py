"""Layered settings: user, project, local, `--settings`, variables, flags, session."""

import os
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_kernel import documents
from deepcode_kernel.declarations import Setting
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.plain import freeze

KERNEL_SETTINGS = (
    Setting("disabledPlugins", list, [], "Plugins that are not loaded.", accumulate=True),
    Setting("compat.claude", bool, True, "Read Claude Code's files where they are."),
    Setting("guardTimeoutSeconds", float, 120, "A guard that takes longer denies the call."),
    Setting("offline", bool, False, "Make no requests of DeepCode's own.", ("DEEPCODE_OFFLINE",)),
)
_STANDING = ("user", "project", "local", "variable")
_KIND_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "a list, […]",
    dict: "an object, {…}",
}


class Layer(NamedTuple):
    """One source of settings. `scope` is user, project, local, file, variable, flag or session."""

    scope: str
    name: str
    values: Mapping[str, Any]
    path: Path | None = None
    claude: bool = False
    text: str = ""

    @property
    def in_project(self) -> bool:
        return self.scope in ("project", "local")

    def find(self, key: str) -> Any:
        """The value of a dotted key, written flat, nested or both; `None` if it has none."""
        head, _, rest = key.partition(".")
        inner = self.values.get(head)
        if not rest or not isinstance(inner, dict):
            return self.values.get(key)
        nested = self._replace(values=inner).find(rest)
        return nested if key not in self.values else documents.merge(nested, self.values[key], True)


class Settings:
    """An unchanging view of all layers: `settings["permissions.deny"]`.

    `options` holds the flags that are no settings, and `prompt`. Until the project is `trusted`,
    its files give only the settings declared `untrusted`. With the option `tolerant`, what is
    broken is left out and listed in `errors`: for commands that repair settings, and run no tool.
    The keys in the option `pinned` are taken only from the layers that were given.
    """

    def __init__(
        self,
        declared: Mapping[str, Setting],
        project: Path | None,
        given: tuple[Layer, ...] = (),
        options: Mapping[str, Any] = {},
        trusted: bool = False,
        files: tuple[Layer, ...] | None = None,
        changed: tuple[str, ...] = ("",),
    ) -> None:
        self.declared, self.options, self.trusted = declared, options, trusted
        self.home = Path(os.environ.get("DEEPCODE_HOME") or "~/.deepcode").expanduser().absolute()
        self.project = project or self.home
        self.warnings: list[str] = []
        self.errors: list[str] = []
        self._given, self._values = given, dict[str, Any]()
        if files is None:
            self._stack(tuple(self._read(project, claude=False)))
            files = tuple(self._read(project, claude=self["compat.claude"]))
        self._stack(files)
        for key in declared:
            if key.startswith(changed):
                self[key]  # a wrong value stops the run now, not when it is first needed

    def __getitem__(self, key: str) -> Any:
        if key not in self._values:
            setting = self._setting(key)
            values = [setting.default, *(value for value, _ in self.sources(key))]
            merged = reduce(lambda a, b: documents.merge(a, b, setting.accumulate), values)
            self._values[key] = freeze(merged)
        return self._values[key]

    def sources(self, key: str) -> list[tuple[Any, Layer]]:
        """Each value that counts for `key`, weakest first, with the layer that gave it."""
        if key not in self._sources:
            setting = self._setting(key)
            layers = (layer for layer in self.layers if self._counts(layer, setting))
            found = ((self._checked(layer, setting), layer) for layer in layers)
            self._sources[key] = [(value, layer) for value, layer in found if value is not None]
        return [*self._sources[key]]

    def withheld(self) -> list[tuple[str, Layer]]:
        """The keys that the project's files set and that wait for trust."""
        return [
            (key, layer)
            for layer in self.layers
            if layer.in_project and not self.trusted
            for key, setting in self.declared.items()
            if not setting.untrusted and (setting.claude or not layer.claude)
            if layer.find(key) not in (None, [], {})
        ]

    def overlay(self, values: Mapping[str, Any], **options: Any) -> "Settings":
        """A copy with `values` in the session's layer, and `options` set or, by `None`, unset."""
        below = tuple(layer for layer in self._given if layer.scope != "session")
        old = self._given[-1].values if len(below) < len(self._given) else {}
        given = (*below, Layer("session", "this session", {**old, **values}))
        options = {k: v for k, v in {**self.options, **options}.items() if v is not None}
        changed = tuple(key.partition(".")[0] for key in values)  # the rest have been checked
        kept = self.trusted, self._files
        copy = Settings(self.declared, self.project, given, options, *kept, changed)
        copy.warnings = list(dict.fromkeys(self.warnings + copy.warnings))
        copy.errors = list(dict.fromkeys(self.errors + copy.errors))
        return copy

    def reread(self, trusted: bool | None = None, keep_project: bool = False) -> "Settings":
        """A copy with the files as they are now. Trust then extends to whatever the project's say:
        to take in a change to the user's files alone, `keep_project`."""
        trusted, files = self.trusted if trusted is None else trusted, None
        if keep_project:
            fresh = self._read(None, claude=self["compat.claude"])
            files = (*fresh, *(layer for layer in self._files if layer.in_project))
        return Settings(self.declared, self.project, self._given, self.options, trusted, files)

    def _stack(self, files: tuple[Layer, ...]) -> None:
        named = [layer for layer in self._given if layer.scope == "file"]
        self._files, self._values = files, {}
        self._sources: dict[str, list[tuple[Any, Layer]]] = {}
        self.layers = (*files, *named, *self._variables(), *self._given[len(named) :])

    def _read(self, project: Path | None, claude: bool) -> Iterator[Layer]:
        user = Path.home() / ".claude", self.home
        scopes = [("user", user, "settings")]
        if project:
            folders = project / ".claude", project / ".deepcode"
            scopes += [("project", folders, "settings"), ("local", folders, "settings.local")]
        if (sources := self.options.get("setting_sources")) is not None:
            wanted = set(sources.replace(",", " ").split())
            if unknown := wanted - {"user", "project", "local"}:
                self._fail(f"--setting-sources: {min(unknown)} is not user, project or local.")
            scopes = [scope for scope in scopes if scope[0] in wanted]
        seen: set[Path] = set()  # in the home folder, the project's files are the user's
        for scope, (theirs, ours), stem in scopes:
            for path in theirs / f"{stem}.json", ours / f"{stem}.json", ours / f"{stem}.toml":
                is_claude = path.parent == theirs
                try:
                    if (is_claude and not claude) or (text := documents.read_text(path)) is None:
                        continue
                    if (real := path.parent.resolve() / path.name) not in seen:
                        seen.add(real)
                        values = documents.parse(text, str(path))
                        yield Layer(scope, str(path), values, path, is_claude, text)
                except DeepCodeError as error:
                    self._fail(str(error))

    def _fail(self, message: str) -> None:
        if "tolerant" not in self.options:
            raise DeepCodeError(message)
        if message not in self.errors:
            self.errors.append(message)

    def _variables(self) -> Iterator[Layer]:
        for key, setting in self.declared.items():
            for name in reversed(setting.variables):
                if text := os.environ.get(name, "").strip():
                    yield Layer("variable", name, {key: _from_text(text, setting)})

    def _setting(self, key: str) -> Setting:
        return self.declared.get(key) or Setting(key, object, None, "", least=None)

    def _counts(self, layer: Layer, setting: Setting) -> bool:
        if layer.claude and not setting.claude:
            return False
        if layer.scope in _STANDING and setting.key in self.options.get("pinned", ()):
            return False
        return self.trusted or setting.untrusted or not layer.in_project

    def _checked(self, layer: Layer, setting: Setting) -> Any:
        key, value = setting.key, layer.find(setting.key)
        problem = "" if value is None else _problem(value, setting)
        parent = key.rpartition(".")[0]
        if value is None and parent and not isinstance(layer.find(parent), dict | None):
            key, problem = parent, _KIND_NAMES[dict]
        if not problem:
            return value
        where = f"{layer.name}:{documents.locate(layer.text, key)}" if layer.text else layer.name
        message = f"{where}: {key} must be {problem}."
        if not layer.claude or setting.untrusted:
            self._fail(message)
        elif message not in self.warnings:  # Claude Code may mean something else by this key
            self.warnings.append(message)
        return None


def named_layer(source: str) -> Layer:
    """The layer for `--settings`, which is a file or JSON."""
    if source.lstrip().startswith("{"):
        return Layer("file", "--settings", documents.parse(source, "--settings"), text=source)
    path = Path(source).expanduser().absolute()
    if (text := documents.read_text(path)) is None:
        raise DeepCodeError(f"--settings: there is no file {path}.")
    return Layer("file", str(path), documents.parse(text, str(path)), path, text=text)


def _problem(value: object, setting: Setting) -> str:
    kinds = setting.kind if isinstance(setting.kind, tuple) else (setting.kind,)
    whole = type(value) is int and float in kinds
    mistaken = isinstance(value, bool) and bool not in kinds and object not in kinds
    if mistaken or not (whole or isinstance(value, kinds)):
        quoted = isinstance(value, str) and (value.isdigit() or value in ("true", "false"))
        return " or ".join(_KIND_NAMES[kind] for kind in kinds) + ", without quotes" * quoted
    if isinstance(value, int | float) and setting.least is not None and not value >= setting.least:
        return f"at least {setting.least:g}"
    if setting.choices and value not in setting.choices:
        return f"one of {', '.join(setting.choices)}"
    return ""


def _from_text(text: str, setting: Setting) -> object:
    if setting.kind is bool:
        return text.lower() not in ("0", "false", "no", "off")
    try:
        return int(text) if setting.kind is int else float(text) if setting.kind is float else text
    except ValueError:
        return text
