"""Reads the instruction files and their imports, and decides what of each the model gets."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from deepcode_builtin.memory import consent, places
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions

if TYPE_CHECKING:
    from deepcode_builtin.memory.rules import Rule

_ = translator(__file__)
MAX_HOPS = 4
MAX_FILES = 1_000
MAX_FILE_BYTES = 4_000_000
_CODE_OR_COMMENT = r"(?ms)(^[ \t]*(```|~~~).*?(?:^[ \t]*\2|\Z))|^ {0,3}<!--(?:.*?-->[ \t]*\n?|(.*))"
State = Literal["loaded", "cut", "waiting", "left out", "outside", "faulty"]


class Source(NamedTuple):
    """A file to load. It may draw on what is in `base`, or on anything if it is the `users` own.
    `scope` tells the model where it applies, if not everywhere."""

    path: Path
    base: Path
    users: bool = False
    rule: bool = False
    scope: str = ""
    hops: int = 0


class Entry(NamedTuple):
    """What became of a file. `text` is for the model, and `note` for the user."""

    source: Source
    state: State
    note: str = ""
    text: str = ""


class Loader:
    """One look at the files. `waiting` has the scope of each rule that no path has matched yet."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self.entries: list[Entry] = []
        self.waiting: dict[str, list[str]] = {}
        self._room = ctx.settings["memoryLoadCapKB"] * 1024
        self._excludes = _matchers(ctx)
        self._read: set[tuple[str, str]] = set()
        self._texts: dict[str, list[Source]] = {}
        self._load()

    def _load(self) -> None:
        """What was touched comes last and in that order, so it never shortens what came before."""
        ctx, settings = self._ctx, self._ctx.settings
        standing = self._standing_rules()
        for path in places.user_files(settings):
            self._add(Source(path, path.parent, users=True))
        self._add_rules(rule for rule in standing if rule.users)
        for folder in places.downwards(ctx.project):
            for path in places.files_in(settings, folder):
                self._add(Source(path, folder))
        self._add_rules(rule for rule in standing if not rule.users)
        scoped = {str(rule.path): rule for rule in standing if rule.patterns}
        for name in ctx.log.recall(places.TOUCHED, ()):
            if rule := scoped.pop(name, None):
                self._add(self._source(rule))
            elif os.path.isdir(folder := Path(name)):
                from deepcode_builtin.memory.rules import rules_in

                scope = f"{places.label(ctx, folder)}/"
                for path in places.files_in(settings, folder):
                    self._add(Source(path, folder, scope=scope))
                self._add_rules(own := rules_in(ctx, folder))
                scoped |= {str(rule.path): rule for rule in own if rule.patterns}
        for name, rule in scoped.items():
            source, self.waiting[name] = self._source(rule), rule.scope
            note = _("loads with the first file that matches {paths}").format(paths=source.scope)
            self.entries.append(Entry(source, "waiting", note))

    def _standing_rules(self) -> list["Rule"]:
        if not places.any_rules(self._ctx):
            return []
        from deepcode_builtin.memory.rules import standing_rules

        return standing_rules(self._ctx)

    def _add_rules(self, rules: Iterable["Rule"]) -> None:
        for rule in rules:
            if not rule.patterns:
                self._add(self._source(rule))

    def _source(self, rule: "Rule") -> Source:
        below = self._ctx.project in rule.base.parents
        folder = f"{places.label(self._ctx, rule.base)}/" * below
        scope = " in ".join(filter(None, [", ".join(rule.patterns), folder]))
        return Source(rule.path, rule.base, rule.users, True, scope)

    def _add(self, source: Source) -> None:
        real = os.path.realpath(source.path)
        if {(real, ""), (real, source.scope)} & self._read or len(self.entries) > MAX_FILES:
            return
        try:
            if refusal := self._refusal(source, Path(real)):
                return self.entries.append(Entry(source, *refusal))
            self._read.add((real, source.scope))
            text = self._text(source)
        except DeepCodeError as error:
            note = str(error).removeprefix(str(source.path)).strip(": .")
            return self.entries.append(Entry(source, "faulty", note))
        self.entries.append(self._fitted(source, text))
        return self._follow(source, text) if "@" in text and self._room > 0 else None

    def _refusal(self, source: Source, real: Path) -> tuple[State, str] | None:
        ctx, rules = self._ctx, self._ctx.find(Permissions)
        inside = source.path.is_relative_to(ctx.project)
        names = {str(source.path).lstrip("/"), str(real).lstrip("/")}
        names |= {places.label(ctx, source.path)} if inside else set()
        if any(excludes(name) for excludes in self._excludes for name in names):
            return "left out", _("the settings exclude it")
        if len(self.entries) == MAX_FILES:
            return "faulty", _("no more than {n} files are loaded").format(n=MAX_FILES)
        if source.hops > MAX_HOPS:
            return "faulty", _("imports go only {n} deep").format(n=MAX_HOPS)
        if source.users and not source.hops:
            return None
        if rules and not rules.readable(source.path):
            return "faulty", _("a Read rule or .deepcodeignore hides it")
        folders = list(rules.folders()) if rules else []
        # A sub-folder may itself be a link, and so gives no reach of its own.
        folders.append(
            (source.base if source.base in ctx.project.parents else ctx.project).resolve()
        )
        if source.users or any(map(real.is_relative_to, folders)) or consent.given(ctx, real):
            return None
        return "outside", _("{path} is outside the project; see /memory allow").format(path=real)

    def _text(self, source: Source) -> str:
        with suppress(OSError):  # reading it gives the reason
            if source.path.stat().st_size > MAX_FILE_BYTES:
                raise DeepCodeError(_("it is over {n} MB").format(n=MAX_FILE_BYTES // 1_000_000))
        if source.path.is_symlink() and not os.path.exists(source.path):
            raise DeepCodeError(_("it is a link that leads nowhere"))
        text = self._ctx.get(Files).read(source.path).text
        if source.rule and not source.hops:
            from deepcode_sdk.frontmatter import parse

            text = parse(text).body
        if "<!--" in text and source.path.suffix.lower() == ".md":
            text = re.sub(_CODE_OR_COMMENT, lambda m: "" if m.lastindex is None else m[0], text)
        return text.strip()

    def _fitted(self, source: Source, text: str) -> Entry:
        if not text:
            return Entry(source, "left out", _("it is empty"))
        twins = self._texts.setdefault(" ".join(text.split()), [])
        if twins:
            first = places.label(self._ctx, twins[0].path)
            covered = any(twin.scope in ("", source.scope) for twin in twins)
            twins.append(source)
            note = _("the same text as {name}").format(name=first)
            pointer = "" if covered else f"The same as {first}."
            return Entry(source, "left out" if covered else "loaded", note, pointer)
        twins.append(source)
        data, room = text.encode(), max(self._room, 0)
        self._room -= len(data)
        if len(data) <= room:
            return Entry(source, "loaded", "", text)
        head = data[:room].decode(errors="ignore")
        head = head.rpartition("\n")[0] or head
        kept, lines = len(head.splitlines()), len(text.splitlines())
        note = _("only {kept} of {lines} lines fit in memoryLoadCapKB")
        rest = "[Cut here to save room. Read the file for the rest.]"
        return Entry(source, "cut", note.format(kept=kept, lines=lines), f"{head}\n{rest}".strip())

    def _follow(self, source: Source, text: str) -> None:
        from deepcode_sdk.mentions import mentions

        def path_of(name: str) -> Path:
            name = os.path.expanduser(name.replace("\0", "?").replace("\\", "/"))
            beside = source.path.parent / name
            if not os.path.lexists(beside):  # a linked file may import its real neighbours
                beside = Path(os.path.realpath(source.path)).parent / name
            return Path(os.path.normpath(beside))

        project = self._ctx.project
        for found in islice(mentions(text, lambda name: os.path.isfile(path_of(name))), MAX_FILES):
            path = path_of(found.name)
            # The user's own import of a project file must not lend that file the user's reach.
            theirs = path.is_relative_to(project) and not source.path.is_relative_to(project)
            imported = source._replace(path=path, hops=source.hops + 1)
            if source.users and theirs:
                imported = imported._replace(users=False, base=project)
            if found.exists:
                self._add(imported)
            elif found.name.endswith(".md") and len(self.entries) < MAX_FILES:
                note = _("{name} imports it, but there is no such file")
                note = note.format(name=places.label(self._ctx, source.path))
                self.entries.append(Entry(imported, "left out", note))


def _matchers(ctx: Context) -> list[Callable[[str], bool]]:
    found = []
    for pattern in (*ctx.settings["deepcodeMdExcludes"], *ctx.settings["claudeMdExcludes"]):
        try:
            found.append(ctx.get(Files).matcher(os.path.expanduser(str(pattern))))
        except DeepCodeError as error:
            ctx.notify(str(error), "warning")
    return found
