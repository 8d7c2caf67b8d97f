"""One session's skills: the `Skills` service, and their slash commands."""

import os
from collections.abc import Sequence
from functools import partial
from typing import cast

from attrs import evolve

from deepcode_builtin.skills.catalogue import Catalogue, Entry
from deepcode_sdk import Call, Context, Settings, Skill, SlashCommand, ToolError, Verdict, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.protocol import Event, TurnEnded, TurnStarted
from deepcode_sdk.skills import SkillLabel, Skills, SkillState
from deepcode_sdk.text import shortened

_ = translator(__file__)
WOKEN, SETTLED = "skills.woken", "skills.settled"
_USING = "deepcode_builtin.skills.using"
_RANK = 60


class Library:
    """The files are looked at again around each turn, so a new skill needs no restart."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._catalogue: tuple[Settings, Catalogue] | None = None
        self._published: object = None
        self._offered: Sequence[Skill | SlashCommand] = ()
        self.commands: dict[str, str] = {}
        """The slash command of each skill that has one."""
        self.refused: dict[str, str] = {}
        """This turn's `disallowed-tools` rules, each with its skill."""
        self.used: set[str] = set()
        """The skills that this turn has used."""
        ctx.listen(self._hear)

    @property
    def catalogue(self) -> Catalogue:
        ctx = self._ctx
        if ctx.parent:
            return cast(Library, ctx.parent.get(Skills)).catalogue
        if self._catalogue is None or self._catalogue[0] is not ctx.settings:
            self._catalogue = ctx.settings, Catalogue(ctx)
            self._warn(self._catalogue[1])
        return self._catalogue[1]

    def start(self) -> None:
        ctx = self._ctx
        if ctx.interactive or ctx.settings.options.get("output_format") == "stream-json":
            self.publish()
        for name in ctx.log.recall(SETTLED, ()):
            lazy(f"{_USING}:restore")(ctx, name)

    def reload(self) -> None:
        self._catalogue = None
        self.publish()

    def states(self) -> list[SkillState]:
        def state(entry: Entry) -> SkillState:
            name, path = entry.name, str(entry.file.path) if entry.file else ""
            about, command = self.label(entry).description, self.commands.get(name, "")
            if self._has_command(entry):
                about, command = self._ctx.registry.all(SlashCommand)[name].description, name
            return SkillState(name, about, entry.scope, entry.state, command, path)

        return [state(entry) for entry in self.catalogue.entries.values()]

    def skipped(self) -> list[tuple[str, str]]:
        return [(str(each.path), each.reason) for each in self.catalogue.skipped]

    def switch(self, name: str, state: str) -> None:
        from deepcode_builtin.skills.report import named, override

        override(self._ctx, named(self._ctx, name), state)
        self.publish()

    def for_model(self, name: str) -> Entry:
        """`ToolError` says why the model cannot have it."""
        if (entry := self._find(name)) and entry.for_model:
            return entry
        if entry:
            how = f"Only the user can run it, with /{entry.name}." * entry.for_user
            raise ToolError(f"The skill {entry.name} is not for you to use. {how}".strip())
        from difflib import get_close_matches

        known = [each.name for each in self.catalogue.entries.values() if each.for_model]
        similar = ", ".join(get_close_matches(name, known, 3, 0.5))
        advice = f" Did you mean: {similar}?" if similar else " Use a name from the list."
        if any(each.untrusted for each in self.catalogue.skipped):
            advice += " The project's own skills wait until the user runs /trust."
        raise ToolError(f"There is no skill {name!r}.{advice}")

    async def instructions(self, name: str, arguments: str = "") -> str:
        from deepcode_builtin.skills.using import Use

        return "\n\n".join(await Use(self._ctx, self.for_model(name)).text(arguments))

    def by_full_name(self, call: Call) -> Call | None:
        """Rules must see the name that they know, whichever alias the model has used."""
        given = dict(call.arguments)
        name = given.get("skill") or given.pop("name", None) or given.pop("command", None)
        if not isinstance(name, str):
            return None
        name, _space, rest = name.strip().removeprefix("/").partition(" ")
        entry, more = self._find(name), {"args": rest} if rest else {}
        return evolve(call, arguments=more | given | {"skill": entry.name if entry else name})

    def judge(self, call: Call) -> Verdict | None:
        for rule, name in self.refused.items():
            if self._ctx.get(Permissions).matches(call, rule):
                return Verdict("deny", f"The skill {name} disallows {rule} for this turn.")
        return None

    def notice_files(self, call: Call) -> None:
        """List a skill that has `paths` once a call has touched one of them."""
        ctx = self._ctx
        files = [effect.target for effect in call.effects if effect.kind in ("read", "write")]
        woken = ctx.log.recall(WOKEN, [])
        entries = self.catalogue.entries.values() if files else ()
        if not (waiting := [each for each in entries if each.paths and each.name not in woken]):
            return
        from wcmatch import glob

        names = [os.path.relpath(file, ctx.project) for file in files]
        flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE
        if new := [e.name for e in waiting if glob.globfilter(names, e.paths, flags=flags)]:
            ctx.log.remember(WOKEN, [*woken, *new])
            ctx.offer("skills", self._offered)  # has the sections collected before the next step

    def publish(self) -> None:
        """Offer a slash command for each skill. A plugin's command keeps its name."""
        registry, catalogue = self._ctx.registry, self.catalogue
        own = set(self.commands.values())
        others = [each for each in registry.all(SlashCommand).values() if each.name not in own]
        taken = {name for command in others for name in (command.name, *command.aliases)}
        entries = [entry for entry in catalogue.entries.values() if entry.state != "off"]
        if (wanted := (entries, taken)) == self._published:
            return
        declared = {entry.name for entry in catalogue.declared}
        aliases: dict[str, list[str]] = {}
        for alias, name in catalogue.aliases.items():
            aliases.setdefault(name, []).extend({alias} - taken)
        self.commands = {
            entry.name: f"skill:{entry.name}" if entry.name in taken else entry.name
            for entry in entries
            if entry.for_user and not self._has_command(entry)
        }
        self._published = wanted
        self._offered = [
            *(
                self._command(e, aliases.get(e.name, ()))
                for e in entries
                if e.name in self.commands
            ),
            *(_declaration(e) for e in entries if e.name not in declared),
        ]
        self._ctx.offer("skills", self._offered)

    def label(self, entry: Entry) -> SkillLabel:
        """How the user sees a skill."""
        given = None if entry.file else self._ctx.registry.all(SkillLabel).get(entry.name)
        return given or SkillLabel(entry.name, entry.description, entry.head.text("argument-hint"))

    def _has_command(self, entry: Entry) -> bool:
        """Whether the plugin that declares this skill has given it a command of its own."""
        registry, name = self._ctx.registry, entry.name
        if entry.file or name not in registry.all(SlashCommand):
            return False
        return registry.owner(SlashCommand, name) == registry.owner(Skill, name)

    def _find(self, name: str) -> Entry | None:
        if self.catalogue.find(name) is None:
            self._catalogue = None  # the model may just have written it
        return self.catalogue.find(name)

    def _command(self, entry: Entry, aliases: Sequence[str]) -> SlashCommand:
        run, label = partial(lazy(f"{_USING}:by_user"), entry.name), self.label(entry)
        name, description = self.commands[entry.name], shortened(label.description, 120)
        return SlashCommand(name, description, run, label.hint, tuple(aliases), rank=_RANK)

    def _hear(self, event: Event) -> None:
        if not isinstance(event, TurnStarted | TurnEnded):
            return
        self.refused, self.used, self._catalogue = {}, set(), None
        asked_for = isinstance(event, TurnStarted) and event.text.lstrip().startswith("/")
        if not self._ctx.parent and (self._ctx.interactive or asked_for):
            self.publish()

    def _warn(self, catalogue: Catalogue) -> None:
        if broken := [each for each in catalogue.skipped if each.fault and not each.untrusted]:
            text = _("{path} was skipped: {reason} (skipped in all: {count}; see /skills)")
            path, reason = broken[0].path, broken[0].reason
            self._ctx.notify(text.format(path=path, reason=reason, count=len(broken)), "warning")


def _declaration(entry: Entry) -> Skill:
    return Skill(
        entry.name, entry.description, lambda ctx: entry.file.read().body if entry.file else ""
    )
