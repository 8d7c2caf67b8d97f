"""Finds plugins through entry points, checks them, and registers them with pluggy."""

import inspect
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any, Literal, NamedTuple

import importlib_metadata
import pluggy

from deepcode_kernel import __version__, hookspecs
from deepcode_kernel.errors import DeepCodeError, describe

GROUP = "deepcode"
GUARD_GROUP = "deepcode.guards"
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


class Plugins:
    """Every installed plugin, and `extra` ones given as objects. Disabled ones are not imported."""

    def __init__(self, disabled: Collection[str] = (), extra: Mapping[str, object] = {}) -> None:
        self.info: dict[str, PluginInfo] = {}
        self.problems: list[str] = []
        self._manager = pluggy.PluginManager(GROUP)
        self._manager.add_hookspecs(hookspecs)
        self._discover(disabled)
        for name, plugin in extra.items():
            self._load(PluginInfo(name, "enabled"), plugin)

    def implementations(self, hook: str) -> list[pluggy.HookImpl]:
        """In calling order: by phase, then built-ins first, then by name."""

        def rank(impl: pluggy.HookImpl) -> tuple[int, bool, str]:
            info = self.info[impl.plugin_name]
            return impl.trylast - impl.tryfirst, not info.builtin, info.name

        return sorted(getattr(self._manager.hook, hook).get_hookimpls(), key=rank)

    def _discover(self, disabled: Collection[str]) -> None:
        everything = importlib_metadata.entry_points()
        guards = [point.name.partition(".") for point in everything.select(group=GUARD_GROUP)]
        points = sorted(everything.select(group=GROUP), key=lambda p: (not _is_builtin(p), p.name))
        owners: dict[str, str] = {}
        for point in points:
            if point.value in owners.values():
                continue  # the bundle and a member's own wheel both list it
            if point.name in owners:
                taken = f"{owners[point.name]} has the name {point.name!r}"
                self.problems.append(f"Plugin {point.value} was not loaded: {taken}.")
                continue
            owners[point.name] = point.value
            tools = tuple(tool or "*" for name, _, tool in guards if name == point.name)
            info = PluginInfo(point.name, "disabled", _is_builtin(point), guards=tools)
            if point.dist and not info.builtin:
                info = info._replace(version=point.dist.version)
            if point.name in disabled:
                self.info[point.name] = info
            else:
                self._load(info, point)

    def _load(self, info: PluginInfo, plugin: Any) -> None:
        try:
            if isinstance(plugin, importlib_metadata.EntryPoint):
                if plugin.dist and not info.builtin:
                    _check_range(plugin.dist.requires or ())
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
            function = inspect.getattr_static(plugin, attribute, None)
            if not inspect.isroutine(function):
                continue
            options = self._manager.parse_hookimpl_opts(plugin, attribute)
            if options is None:
                if attribute in hookspecs.RULES:
                    raise DeepCodeError(f"{attribute} lacks the @hookimpl decorator")
                continue
            name = options.get("specname") or attribute
            if name not in hookspecs.RULES:
                if options.get("optionalhook"):
                    continue
                nearest = get_close_matches(name, hookspecs.RULES, 1, 0)[0]
                raise DeepCodeError(f"{name} is not a hook; did you mean {nearest}?")
            if options.get("wrapper") or options.get("hookwrapper"):
                raise DeepCodeError(f"{name} is a wrapper, which could erase another's answer")
            function = getattr(plugin, attribute)
            if function.__defaults__ or function.__kwdefaults__:
                raise DeepCodeError(f"{name} has an argument with a default, which is never passed")
            if hookspecs.RULES[name].combine == "declare" and inspect.iscoroutinefunction(function):
                raise DeepCodeError(f"{name} is a declaration, and cannot be async")


def _is_builtin(point: importlib_metadata.EntryPoint) -> bool:
    # The name as the metadata folder spells it: reading `dist.name` would parse a whole README.
    name: str = getattr(point.dist, "_normalized_name", "")
    return name == "deepcode_cli" or name.startswith("deepcode_builtin_")


def _check_range(requirements: Collection[str]) -> None:
    """A plugin's API range is its requirement on DeepCode, which installers may have skipped."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    for text in requirements:
        if not text.lower().startswith("deepcode"):
            continue
        needed = Requirement(text)
        applies = not needed.marker or needed.marker.evaluate({"extra": ""})
        ours = applies and canonicalize_name(needed.name) in _OWN_NAMES
        if ours and not needed.specifier.contains(__version__, prereleases=True):
            raise DeepCodeError(f"it needs DeepCode {needed.specifier}, and this is {__version__}")
