"""Turns an agent's definition into the settings, role and equipment of a session."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from deepcode_builtin.subagents import team_of
from deepcode_builtin.subagents.part import Part
from deepcode_sdk import Call, Context, DeepCodeError, Mode, Provider, Tool, hooks
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.mcp import McpServers
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import MODE, Permissions
from deepcode_sdk.skills import Skills
from deepcode_sdk.storage import project_folder, read_text

_ = translator(__file__)
MEMORY_LINES, MEMORY_CHARS = 200, 25_000
_RENAMED = {"LS": "Glob", "MultiEdit": "Edit", "NotebookRead": "Read"}
_MEMORY_SCOPES = ("user", "project", "local")


async def cast_session(ctx: Context) -> None:
    """`--agent`. What the command line says beats the definition."""
    catalogue = team_of(ctx).look_again()  # a fault in `--agents` stops the run now
    if not ctx.settings["agent"]:
        return
    try:
        kind = catalogue.get(ctx.settings["agent"])
    except DeepCodeError as error:
        if any(layer.scope == "flag" for _name, layer in ctx.settings.sources("agent")):
            raise
        ctx.notify(str(error), "warning")  # a setting may name one that only some projects have
        return
    casting = Casting(ctx, kind.name, kind.read(ctx))
    await casting.connect(ctx)
    for key, value in casting.settings().items():
        scopes = {layer.scope for _value, layer in ctx.settings.sources(key)}
        if key == "permissions.deny" or scopes.isdisjoint(("flag", "session")):
            ctx.configure(key, value)
    await casting.equip(ctx)


class Casting:
    """A field that makes no sense costs a warning, and the agent runs without it."""

    def __init__(self, ctx: Context, name: str, document: Document) -> None:
        self._ctx, self.name, self.document = ctx, name, document

    async def connect(self, ctx: Context) -> None:
        """Its servers last as long as the session that plays the agent."""
        written = self.document.get("mcpServers")
        if not written or not (servers := ctx.find(McpServers)):
            return
        for item in written if isinstance(written, list) else [written]:
            for name, entry in item.items() if isinstance(item, Mapping) else [(str(item), None)]:
                try:
                    if entry and (ctx.parent or all(s.name != name for s in servers.states())):
                        servers.add(name, entry)
                    await servers.ready(name)
                except DeepCodeError as error:
                    self._warn("mcpServers", str(error))

    def settings(self) -> dict[str, Any]:
        ctx, document, values = self._ctx, self.document, self._model()
        if (tools := self._tools()) is not None:
            values["availableTools"] = [*tools, *["Memory"] * bool(self._memory())]
        if refused := [_RENAMED.get(rule, rule) for rule in document.words("disallowedTools")]:
            earlier = ctx.settings.sources("permissions.deny")
            own = [rule for rules, layer in earlier if layer.scope == "session" for rule in rules]
            values["permissions.deny"] = [*own, *refused]
        if name := document.text("permissionMode"):
            if mode := ctx.registry.find(Mode, name):
                values[MODE] = mode.name
            else:
                self._warn("permissionMode", _("There is no mode {name}.").format(name=name))
        if turns := document.text("maxTurns"):
            if re.fullmatch(r"[1-9][0-9]{0,8}", turns):
                values["maxTurns"] = int(turns)
            else:
                self._warn("maxTurns", _("It must be a whole number above 0."))
        if folders := self._memory():
            values["autoMemoryDirectory"] = str(folders[0])
        return values

    async def equip(self, ctx: Context, briefing: str = "") -> None:
        """Give the role, hooks, skills and notes to the session that plays the agent."""
        document, texts = self.document, [briefing]
        if written := document.get("hooks"):
            hooks.add(ctx, hooks.HookSource(f"agent {self.name}", written))
        for name in document.words("skills"):
            try:
                texts.append(await ctx.get(Skills).instructions(name))
            except DeepCodeError as error:
                self._warn("skills", str(error))
        team_of(ctx).part = Part(
            self.name,
            document.body.strip(),
            "\n\n".join(filter(None, [*texts, *self._notes()])),
            "" if ctx.parent else document.text("initialPrompt"),
            document.flag("readOnly"),
            {tool: rules for tool, rules in (self._tools() or {}).items() if tool not in rules},
        )

    def _tools(self) -> dict[str, list[str]] | None:
        """The rules for each tool that it lists. `Agent(a, b)` is two."""
        words = self.document.words("tools")
        if (not words and self.document.get("tools") != []) or {"*", "all"} & {*words}:
            return None
        ctx, tools = self._ctx, dict[str, list[str]]()
        spelt = {name.lower(): name for name in ctx.tools}
        for word in words:
            name, _bracket, inside = word.removesuffix(")").partition("(")
            tool = ctx.registry.find(Tool, name := _RENAMED.get(name, name.strip()))
            name = tool.name if tool else spelt.get(name.lower(), name)
            limits = inside.split(",") if name == "Task" else [inside]
            rules = [f"{name}({limit.strip()})" if limit else name for limit in limits]
            try:
                for rule in rules if inside else ():
                    ctx.get(Permissions).matches(Call("", "Task", {}), rule)
            except ValueError as error:
                self._warn("tools", f"{word}: {error}.")
            else:
                tools.setdefault(name, []).extend(rules)
        if any(name.startswith("mcp__") for name in tools):  # a server may have hundreds
            tools |= {"ToolSearch": ["ToolSearch"], "CallTool": ["CallTool"]}
        return tools

    def _model(self) -> dict[str, Any]:
        ctx, models = self._ctx, self._ctx.get(Models)
        model, effort = self.document.text("model"), self.document.text("effort")
        if not model and not effort:
            return {}
        try:
            wanted, current = models.choose(model, effort), models.choose()
            served = (*ctx.registry.all(Provider)[wanted.provider].models, current.model)
            if ":" not in model and wanted.model.id not in (each.id for each in served):
                raise DeepCodeError(_("There is no model {name}.").format(name=model))
        except DeepCodeError as error:
            self._warn("model", str(error))
            return {}
        values = {"model": f"{wanted.provider}:{wanted.model.id}", "effortLevel": wanted.effort}
        return {} if wanted == current else values

    def _memory(self) -> Sequence[Path]:
        """The folder of its notes, and then Claude Code's, which is only read."""
        ctx, scope = self._ctx, self.document.text("memory").lower()
        if scope not in _MEMORY_SCOPES:
            if scope not in ("", "none", "false"):
                self._warn("memory", _("It must be user, project or local."))
            return ()
        name, user = re.sub(r"[^\w-]", "-", self.name), scope == "user"
        ours = ctx.home if user else project_folder(ctx.home, ctx.project)
        theirs = (Path.home() if user else ctx.project) / ".claude"
        theirs /= "agent-memory-local" if scope == "local" else "agent-memory"
        return [ours / "agent-memory" / name, *[theirs / name] * ctx.settings["compat.claude"]]

    def _notes(self) -> Iterator[str]:
        if not (folders := self._memory()):
            return
        yield "You have notes of your own. Keep what will help your later runs, with Memory."
        for path in (folder / "MEMORY.md" for folder in folders):
            linked_out = path.is_relative_to(self._ctx.project) and path.resolve() != path
            if path.is_file() and not linked_out and (text := read_text(path)):
                yield "\n".join(text.splitlines()[:MEMORY_LINES])[:MEMORY_CHARS]

    def _warn(self, field: str, problem: str) -> None:
        text = _("Agent {name}: {field} is ignored. {problem}")
        self._ctx.notify(text.format(name=self.name, field=field, problem=problem), "warning")
