"""What the enabled plugins declare under one set of settings, with clashes reported."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from deepcode_kernel import declarations as d
from deepcode_kernel.dispatch import Hooks, blame
from deepcode_kernel.loader import PluginInfo
from deepcode_kernel.settings import Settings

if TYPE_CHECKING:
    from deepcode_kernel.app import App

T = TypeVar("T")
_HOOKS: dict[type, str] = {
    d.Tool: "deepcode_tools",
    d.Provider: "deepcode_providers",
    d.Mode: "deepcode_modes",
    d.HookHandler: "deepcode_hook_handlers",
    d.Skill: "deepcode_skills",
    d.StatusLine: "deepcode_statuslines",
    d.SlashCommand: "deepcode_commands",
    d.Agent: "deepcode_agents",
    d.Frontend: "deepcode_frontends",
}


class Registry:
    """Of two declarations with one name the first counts, and built-ins come first."""

    def __init__(
        self,
        app: "App",
        settings: Settings,
        warn: Callable[[str], None],
        offered: Sequence[tuple[str, Any]] = (),
    ) -> None:
        plugins, absent = app.plugins, app.absent(settings)
        self.offered, self.plugins = offered, plugins.info.keys() - absent
        self._plugins, self._settings, self._warn = plugins, settings, warn
        self.hooks = Hooks(plugins, warn, absent)
        self._named: dict[type, dict[str, Any]] = {}
        self._owners: dict[tuple[type, str], str] = {}
        self.services: dict[type, tuple[str, d.Service]] = {}
        self.problems = list(plugins.problems)
        for info in plugins.info.values():
            if info.status == "failed" and info.name not in absent:
                self.problems.append(blame(info.name, f"was not loaded: {info.problem}"))
        self._match_services()

    def all(self, kind: type[T]) -> Mapping[str, T]:
        """The declarations of one kind, by name: `registry.all(Mode)`."""
        if kind not in self._named:
            found = self._named[kind] = {}
            hook = _HOOKS.get(kind, "deepcode_contributions")
            offered = [pair for pair in self.offered if isinstance(pair[1], kind)]
            for plugin, item in self.hooks.declared(hook, settings=self._settings) + offered:
                if not isinstance(item, kind):
                    if kind in _HOOKS:
                        self._warn(blame(plugin, f"gave {hook} a {type(item).__name__}"))
                elif (name := item.name) in found:  # type: ignore[attr-defined]
                    self._warn(
                        blame(plugin, f"declares {name}, as {self._owners[kind, name]} does")
                    )
                else:
                    found[name], self._owners[kind, name] = item, plugin
        return self._named[kind]

    def find(self, kind: type[T], name: str) -> T | None:
        """The declaration with this name or alias."""
        named = self.all(kind)
        aliased = (item for item in named.values() if name in getattr(item, "aliases", ()))
        return named.get(name) or next(aliased, None)

    def owner(self, kind: type, name: str) -> PluginInfo:
        """The plugin that made a declaration."""
        self.all(kind)
        return self._plugins.info[self._owners[kind, name]]

    def _match_services(self) -> None:
        declared = self.hooks.declared("deepcode_services")
        for plugin, item in declared:
            if isinstance(item, d.Service):
                first, chosen = self.services.setdefault(item.protocol, (plugin, item))
                if chosen is not item:
                    clash = f"provides {item.protocol.__name__}, but that of {first} is used"
                    self.problems.append(blame(plugin, clash))
        for plugin, item in declared:
            if isinstance(item, d.Needs) and item.protocol not in self.services:
                lack = f"needs {item.protocol.__name__}, which no enabled plugin provides"
                self.problems.append(blame(plugin, lack))
