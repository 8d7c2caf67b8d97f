"""Gathers the skills from files and plugins, and settles which one has each name."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from deepcode_sdk import Context, Skill
from deepcode_sdk.components import Bundle, Component, Kind, Skipped, find
from deepcode_sdk.frontmatter import Document
from deepcode_sdk.i18n import translator
from deepcode_sdk.skills import SkillFiles

_ = translator(__file__)
STATES = ("on", "name-only", "user-invocable-only", "off")


class Entry(NamedTuple):
    """A skill or a command. `scope` is built-in, plugin, user or project."""

    name: str
    description: str
    scope: str
    source: Component | Skill
    state: str
    head: Document = Document()
    paths: Sequence[str] = ()

    @property
    def file(self) -> Component | None:
        return self.source if isinstance(self.source, Component) else None

    @property
    def folder(self) -> Path | None:
        """Where a skill keeps its own files."""
        file = self.file
        return file.path.parent if file and file.kind == "skills" and not file.inline else None

    @property
    def for_model(self) -> bool:
        return self.state in STATES[:2]

    @property
    def for_user(self) -> bool:
        return self.state != "off" and self.head.flag("user-invocable", True)


class Catalogue:
    """`entries` has what counts, by name. `declared` has the plugins' skills, replaced or not."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.entries: dict[str, Entry] = {}
        self.skipped: list[Skipped] = []
        self.declared = [] if ctx.settings["bare"] else list(self._declared())
        kinds: list[Kind] = [
            "skills",
            *(each.name for each in ctx.registry.all(SkillFiles).values()),
        ]
        for kind in () if ctx.settings["bare"] else kinds:
            found = find(ctx.settings, kind, ctx.registry.all(Bundle).values())
            self.skipped += found.skipped
            for component in found.loaded:
                self._add(component)
        for entry in self.declared:
            self.entries.setdefault(entry.name, entry)
        self.aliases = self._aliases()

    def find(self, name: str) -> Entry | None:
        name = name.strip().removeprefix("/")
        return self.entries.get(name) or self.entries.get(self.aliases.get(name, ""))

    def _declared(self) -> Iterator[Entry]:
        registry = self._ctx.registry
        for name, skill in registry.all(Skill).items():
            if (owner := registry.owner(Skill, name)).name != "skills":
                scope = "built-in" if owner.builtin else "plugin"
                yield Entry(name, skill.description, scope, skill, self._state(name, Document()))

    def _add(self, component: Component) -> None:
        name, head = component.name, component.head
        if first := self.entries.get(name):
            reason = _("the skill {name} has the same name").format(name=first.name)
            return self.skipped.append(Skipped(component.path, reason, fault=False))
        words = f"{head.text('description') or head.body} {head.text('when_to_use')}".split()
        about, state = " ".join(words), self._state(name, head)
        paths = head.words("paths", spaces=False) if component.kind == "skills" else ()
        self.entries[name] = Entry(name, about, component.scope, component, state, head, paths)
        return None

    def _state(self, name: str, head: Document) -> str:
        chosen = self._ctx.settings["skillOverrides"].get(name)
        if isinstance(chosen, dict) and "disabled" in chosen:
            chosen = not chosen["disabled"]
        if isinstance(chosen, bool):
            chosen = "on" if chosen else "off"
        if chosen is not None and chosen not in STATES:
            text = _("skillOverrides: {name} must be one of {states}.")
            self._ctx.notify(text.format(name=name, states=", ".join(STATES)), "warning")
            chosen = None
        state: str = chosen or ("off" if head.flag("disabled") else "on")
        only = self._ctx.settings.options.get("skills")
        unlisted = only is not None and name not in map(str.strip, only.split(","))
        manual = state != "off" and (unlisted or head.flag("disable-model-invocation"))
        return "user-invocable-only" if manual else state

    def _aliases(self) -> dict[str, str]:
        """The last part of a name, and a skill's `name` field, where they can mean only one."""
        meant: dict[str, set[str]] = {}
        for name, entry in self.entries.items():
            prefix, colon, last = name.rpartition(":")
            is_skill = entry.file and entry.file.kind == "skills"
            own = "-".join(entry.head.text("name").split()) if is_skill else ""
            for alias in {last, own, own and prefix + colon + own} - {"", name}:
                meant.setdefault(alias, set()).add(name)
        return {a: n.pop() for a, n in meant.items() if len(n) == 1 and a not in self.entries}
