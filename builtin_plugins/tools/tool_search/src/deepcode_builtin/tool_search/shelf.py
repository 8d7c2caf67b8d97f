"""Divides the tools into those sent in full and those only listed."""

import json

from deepcode_sdk import Context, Tool, ToolSpec
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens

_ = translator(__file__)
SEARCH, BRIDGE = "ToolSearch", "CallTool"
CORE = ("Bash", "Read", "Edit", "Write", "Grep", "Glob", SEARCH, BRIDGE)
LISTING_TOKENS = 700
_HINT_CHARS = 70
_KEPT = "offered tools"


class Shelf:
    """The `Toolbox`. Built-in tools come first, so that projects share the start of a prefix."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def resident(self) -> list[ToolSpec]:
        ctx, tools = self._ctx, self._ctx.tools
        if SEARCH not in tools or BRIDGE not in tools:
            return [tool.spec for name, tool in tools.items() if name not in (SEARCH, BRIDGE)]
        offered = {item.name for _plugin, item in ctx.registry.offered if isinstance(item, Tool)}
        epoch, chosen, budget = ctx.log.epoch, [], ctx.settings["toolBudgetTokens"]
        wishes = self._wishes()
        for name, tool in tools.items():
            usual = not tool.deferred and (name in CORE or not ctx.settings["lean"])
            wish = None if name in offered or name in (SEARCH, BRIDGE) else wishes.get(name)
            if (name in offered and epoch is not None) or not (usual if wish is None else wish):
                continue
            free = wish or (name not in offered and ctx.registry.owner(Tool, name).builtin)
            if free or _tokens(tool.spec) <= budget:
                chosen.append(tool.spec)
                budget -= 0 if free else _tokens(tool.spec)
        # Offered tools come and go. Those of the first request stay as they were sent.
        if epoch is None:
            ctx.log.remember(_KEPT, [spec.name for spec in chosen if spec.name in offered] or None)
            return chosen
        kept = set(ctx.log.recall(_KEPT) or ()) - {spec.name for spec in chosen}
        return chosen + [spec for spec in epoch.tools if spec.name in kept]

    def deferred(self) -> list[Tool]:
        sent = {SEARCH, BRIDGE, *(spec.name for spec in self.resident())}
        return [tool for name, tool in self._ctx.tools.items() if name not in sent]

    def listing(self) -> str:
        """A line for each deferred tool. While that is too long, the largest family gets one."""
        families: dict[str, list[Tool]] = {}
        for tool in self.deferred():
            families.setdefault(self._family(tool), []).append(tool)
        parts = {name: "\n".join(map(_line, tools)) for name, tools in families.items()}
        for name in sorted(families, key=lambda name: -len(families[name])):
            if families[name][1:] and estimate_tokens("\n".join(parts.values())) > LISTING_TOKENS:
                parts[name] = _family_line(name, families[name])
        lines = "\n".join(parts.values()).splitlines()
        kept = len(lines)
        while estimate_tokens("\n".join(lines[:kept])) > LISTING_TOKENS:
            kept = kept * 9 // 10
        rest = ["- and more: search by keyword"] if lines[kept:] else []
        heading = f"Deferred tools. Get a schema with {SEARCH}, then use {BRIDGE}:"
        return "\n".join([heading, *lines[:kept], *rest]) if lines else ""

    def _wishes(self) -> dict[str, bool]:
        """For each tool that the `tools` setting names, whether it is to be sent in full."""
        ctx, wishes = self._ctx, {}
        for name, entry in ctx.settings["tools"].items():
            if not isinstance(entry, dict) or not isinstance(entry.get("alwaysLoad"), bool):
                text = _('tools.{name} is ignored. Write it as {{"alwaysLoad": true}}, or false.')
            elif name.startswith("mcp__"):
                text = _("tools.{name} is ignored. Set alwaysLoad in its MCP server's entry.")
            elif tool := ctx.registry.find(Tool, name):
                wishes[tool.name] = entry["alwaysLoad"]
                continue
            else:
                text = _("tools.{name} is ignored: no enabled plugin has that tool.")
            ctx.notify(text.format(name=name), "warning")
        return wishes

    def _family(self, tool: Tool) -> str:
        if tool.name.count("__") > 1:
            return "__".join(tool.name.split("__")[:2]) + "__*"
        return self._ctx.registry.owner(Tool, tool.name).name


def _tokens(spec: ToolSpec) -> int:
    return estimate_tokens(spec.description + json.dumps(spec.parameters, ensure_ascii=False))


def _line(tool: Tool) -> str:
    hint = " ".join(tool.spec.description.split()).partition(". ")[0].removesuffix(".")
    return f"- {tool.name}: {hint[:_HINT_CHARS]}{'…' if hint[_HINT_CHARS:] else ''}"


def _family_line(name: str, tools: list[Tool]) -> str:
    examples = ", ".join(tool.name.split("__", 2)[-1][:30] for tool in tools[:4])
    return f"- {name} ({len(tools)} tools): {examples}{', …' if tools[4:] else ''}"
