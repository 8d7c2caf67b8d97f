"""Finds plugins through entry points, checks them, and registers them with pluggy."""

import inspect
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from glob import glob
from pathlib import Path
from pkgutil import resolve_name
from types import FunctionType, MethodType, ModuleType
from typing import Any, Literal, NamedTuple

import pluggy

from deepcode_kernel import __version__, hookspecs
from deepcode_kernel.errors import DeepCodeError, describe

GROUP = "deepcode"
GUARD_GROUP = "deepcode.guards"
_FUNCTIONS = (FunctionType, MethodType)
_OWN_NAMES = ("deepcode-cli", "deepcode-sdk")


class PluginInfo(NamedTuple):
    """One installed plugin. `guards` are patterns for the tools that it says it guards."""

    name: str
    status: Literal["enabled", "disabled", "failed"]
    builtin: bool = False
    version: str = __version__
    description: str = ""
    problem: str = ""
    guards: tuple[str, ...] = ()


class Guest(NamedTuple):
    """A plugin that another brings. `load` returns the object with its hooks, and runs again only
    for another `identity`. If it raises, the tools that match `guards` are denied."""

    name: str
    version: str
    load: Callable[[], object]
    guards: tuple[str, ...] = ()
    identity: object = None


class _EntryPoint(NamedTuple):
    group: str
    name: str
    target: str
    metadata: Path

    @property
    def builtin(self) -> bool:
        return self.metadata.name.startswith(("deepcode_cli-", "deepcode_builtin_"))

    @property
    def version(self) -> str:
        return self.metadata.stem.partition("-")[2]


class _Manager(pluggy.PluginManager):
    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        """pluggy's careful look at every name of every module would cost each start 10 ms."""
        if type(plugin) is ModuleType:
            found = vars(plugin).get(name)
            return getattr(found, "deepcode_impl", None) if type(found) in _FUNCTIONS else None
        return super().parse_hookimpl_opts(plugin, name)


class Plugins:
    """Every installed plugin, and `extra` ones given as objects. Disabled ones are not imported."""

    def __init__(
        self, disabled: Collection[str] = (), extra: Mapping[str, object] = {}, search: bool = True
    ) -> None:
        self.guests: dict[str, Guest] = {}
        self.info: dict[str, PluginInfo] = {}
        self.problems: list[str] = []
        self._manager = _Manager(GROUP)
        self._manager.add_hookspecs(hookspecs)
        if search:
            self._discover(disabled)
        for name, plugin in extra.items():
            self._load(PluginInfo(name, "enabled"), plugin)

    def implementations(self, hook: str) -> list[pluggy.HookImpl]:
        """In calling order: by phase, then built-ins first, then by name."""

        def rank(impl: pluggy.HookImpl) -> tuple[int, bool, str]:
            info = self.info[impl.plugin_name]
            return impl.trylast - impl.tryfirst, not info.builtin, info.name

        return sorted(getattr(self._manager.hook, hook).get_hookimpls(), key=rank)

    def admit(self, guests: Iterable[Guest]) -> bool:
        """Load those that are new, and say whether there were any."""
        before = dict(self.guests)
        for guest in guests:
            name, known = guest.name, before.get(guest.name)
            if not known and name in self.info:
                problem = f"Plugin {name} {guest.version} was not loaded: another has that name."
                self.problems += [problem] * (problem not in self.problems)
            elif not known or known.identity != guest.identity:
                if self._manager.has_plugin(name):
                    self._manager.unregister(name=name)
                self.guests[name] = guest
                self._load(
                    PluginInfo(name, "enabled", False, guest.version, guards=guest.guards), guest
                )
        return self.guests != before

    def _discover(self, disabled: Collection[str]) -> None:
        points = sorted(_entry_points(), key=lambda point: (not point.builtin, point.name))
        guards = [point.name.partition(".") for point in points if point.group == GUARD_GROUP]
        owners: dict[str, str] = {}
        for point in points:
            if point.group != GROUP or point.target in owners.values():
                continue  # the bundle and a member's own wheel both list a built-in
            if point.name in owners:
                taken = f"{owners[point.name]} has the name {point.name!r}"
                self.problems.append(f"Plugin {point.target} was not loaded: {taken}.")
                continue
            owners[point.name] = point.target
            tools = tuple(tool or "*" for name, _, tool in guards if name == point.name)
            info = PluginInfo(point.name, "disabled", point.builtin, guards=tools)
            if point.name in disabled:
                self.info[point.name] = info._replace(version=point.version)
            else:
                self._load(info._replace(version=point.version), point)

    def _load(self, info: PluginInfo, plugin: Any) -> None:
        try:
            if isinstance(plugin, _EntryPoint):
                if not info.builtin:
                    _check_range(plugin.metadata)
                plugin = resolve_name(
                    plugin.target if ":" in plugin.target else f"{plugin.target}:"
                )
            elif isinstance(plugin, Guest):
                plugin = plugin.load()
            if hasattr(plugin, "deepcode_guard") and not info.guards:
                info = info._replace(guards=("*",))
            self._check_hooks(plugin)
            self._manager.register(plugin, info.name)
        except (Exception, SystemExit) as error:
            self.info[info.name] = info._replace(status="failed", problem=describe(error))
        else:
            summary = (inspect.getdoc(plugin) or "").partition("\n")[0]
            self.info[info.name] = info._replace(status="enabled", description=summary)

    def _check_hooks(self, plugin: object) -> None:
        """Refuse what pluggy would accept and then quietly not do."""
        for attribute in dir(plugin):
            options = self._manager.parse_hookimpl_opts(plugin, attribute)
            if options is None:
                if attribute in hookspecs.RULES and callable(getattr(plugin, attribute)):
                    raise DeepCodeError(f"{attribute} lacks the @hookimpl decorator")
                continue
            name = options.get("specname") or attribute
            if name not in hookspecs.RULES:
                if options.get("optionalhook"):
                    continue
                from difflib import get_close_matches

                nearest = get_close_matches(name, hookspecs.RULES, 1, 0)[0]
                raise DeepCodeError(f"{name} is not a hook; did you mean {nearest}?")
            if options.get("wrapper") or options.get("hookwrapper"):
                raise DeepCodeError(f"{name} is a wrapper, which could erase another's answer")
            function = getattr(plugin, attribute)
            if function.__defaults__ or function.__kwdefaults__:
                raise DeepCodeError(f"{name} has an argument with a default, which is never passed")
            if hookspecs.RULES[name].combine == "declare" and inspect.iscoroutinefunction(function):
                raise DeepCodeError(f"{name} is a declaration, and cannot be async")


def _entry_points() -> Iterator[_EntryPoint]:
    """Read directly: asking importlib.metadata would add a tenth to each start."""
    for folder in dict.fromkeys(sys.path):
        for name in sorted(glob("*-info", root_dir=folder or ".")):
            try:
                with open(os.path.join(folder, name, "entry_points.txt"), "rb") as file:
                    lines = file.read().decode().splitlines()
            except (OSError, ValueError):
                continue
            group = ""
            for key, _, target in (line.strip().partition("=") for line in lines):
                if key.startswith("["):
                    group = key.strip("[]")
                elif group in (GROUP, GUARD_GROUP) and target and not key.startswith("#"):
                    target = target.partition("[")[0].strip()
                    yield _EntryPoint(group, key.strip(), target, Path(folder, name))


def _check_range(metadata: Path) -> None:
    """A plugin's API range is its requirement on DeepCode, which installers may have skipped."""
    from importlib_metadata import PathDistribution
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    for text in PathDistribution(metadata).requires or ():
        if not text.lower().startswith("deepcode"):
            continue
        needed = Requirement(text)
        applies = not needed.marker or needed.marker.evaluate({"extra": ""})
        ours = applies and canonicalize_name(needed.name) in _OWN_NAMES
        if ours and not needed.specifier.contains(__version__, prereleases=True):
            raise DeepCodeError(f"it needs DeepCode {needed.specifier}, and this is {__version__}")
