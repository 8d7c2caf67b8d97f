"""The `PluginControl` service."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from deepcode_builtin.plugins import command
from deepcode_sdk import Agent, Context, Display, Mode, Provider, Skill, SlashCommand, Tool
from deepcode_sdk.components import Bundle, Kind, configs, find
from deepcode_sdk.installed import Confirm

_DECLARED = {
    "tools": Tool,
    "skills": Skill,
    "commands": SlashCommand,
    "agents": Agent,
    "modes": Mode,
    "providers": Provider,
}
_IN_FILES: tuple[Kind, ...] = ("skills", "commands", "agents")


class Control:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def run(self, words: Sequence[str], confirm: Confirm | None) -> Display | str:
        return await command.in_session(self._ctx, list(words), confirm)

    def offers(self) -> dict[str, Counter[str]]:
        settings = self._ctx.settings
        registry = self._ctx.app.registry(settings)  # without what a session has been offered
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for label, declaration in _DECLARED.items():
            for name in registry.all(declaration):
                counts[registry.owner(declaration, name).name][label] += 1
        bundles = registry.all(Bundle).values()
        for kind in _IN_FILES:
            for component in find(settings, kind, bundles).loaded:
                if component.bundle:
                    counts[component.bundle.name][kind] += 1
        for config in configs(settings, "mcp", bundles):
            if config.bundle and isinstance(
                servers := config.values.get("mcpServers", config.values), dict
            ):
                counts[config.bundle.name]["mcp"] += len(servers)
        for config in configs(settings, "hooks", bundles):
            if config.bundle and isinstance(
                events := config.values.get("hooks", config.values), dict
            ):
                counts[config.bundle.name]["hooks"] += len(events)
        return counts
