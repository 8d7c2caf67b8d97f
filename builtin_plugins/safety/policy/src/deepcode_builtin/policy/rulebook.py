"""The rules in force in one session, and the `Permissions` service that answers from them."""

import os
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, cast

from deepcode_builtin.policy import paths
from deepcode_builtin.policy.parts import ON_FILES, Act, Part
from deepcode_builtin.policy.rules import Rule, likely_meant, parse_rule, wildcard
from deepcode_builtin.policy.written import Written
from deepcode_sdk import Call, Context, Effect, Mode, Tool
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import EFFECTS, MODE, Permissions, current_mode
from deepcode_sdk.protocol import Event, TurnEnded
from deepcode_sdk.worktrees import COPIES, CURRENT, copies, workspace

_ = translator(__file__)
HARMLESS = ("read-in-cwd", "query-git-log")
REMEMBERED_CALLS = 64
_FRESH_SECONDS = 1.0
_SEARCH = "WebSearch"


def rulebook(ctx: Context) -> "Rulebook":
    return cast(Rulebook, ctx.get(Permissions))


class Rulebook:
    """The `Permissions` service."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._parent: Rulebook | None = rulebook(ctx.parent) if ctx.parent else None
        self._written: Written | None = None
        self._trees: object = None
        self._granted: dict[Rule, str] = {}
        self._patterns: dict[tuple[Rule, bool], list[paths.Patterns]] = {}
        self._ignored: list[paths.Patterns] = []
        self._hiding: list[paths.Patterns] = []
        self._real: dict[str, str] = {}
        self._looked = -_FRESH_SECONDS
        # A child's call is taken apart once, in the child's folder, for every ancestor to judge.
        self._taken: deque[tuple[Effect, list[Part]]] = (
            self._parent._taken if self._parent else deque(maxlen=REMEMBERED_CALLS)
        )
        self._inherited = (
            ctx.settings[MODE]
            if ctx.parent and ctx.parent.settings[MODE] == ctx.settings[MODE]
            else None
        )
        ctx.listen(self._hear)

    @property
    def written(self) -> Written:
        ctx = self._ctx
        trees = ctx.log.recall(CURRENT), ctx.log.recall(COPIES)
        if not self._written or self._written.settings is not ctx.settings or trees != self._trees:
            self._written = Written(ctx.settings, str(workspace(ctx)), copies(ctx))
            self._patterns, self._trees = {}, trees
            self.look_again()
            for problem in (*self._written.problems, *self._misspelt(self._written)):
                self._ctx.notify(problem, "warning")
        return self._written

    @property
    def mode(self) -> Mode:
        """A child that was given no mode of its own follows its parent's."""
        follows = self._parent and self._inherited == self._ctx.settings[MODE]
        return self._parent.mode if self._parent and follows else current_mode(self._ctx)

    def rules(self, decision: str) -> list[Rule]:
        return [*self.written.rules[decision], *(self.granted() if decision == "allow" else ())]

    def granted(self) -> list[Rule]:
        return [*self._granted, *(self._parent.granted() if self._parent else ())]

    def revoke(self, rule: Rule) -> None:
        del self._granted[rule]

    def patterns(self, rule: Rule, strict: bool) -> list[paths.Patterns]:
        written = self.written
        if (rule, strict) not in self._patterns:
            found = paths.rule_patterns(rule, written.named, strict)
            self._patterns[rule, strict] = written.in_copies(found, strict)
        return self._patterns[rule, strict]

    def look_again(self) -> None:
        """Forget what was seen on the disk."""
        self._looked = -_FRESH_SECONDS

    def ignored(self) -> list[paths.Patterns]:
        """The patterns of `.deepcodeignore`."""
        written = self.written
        if time.monotonic() - self._looked >= _FRESH_SECONDS:
            self._ignored = written.in_copies(paths.ignore_patterns(written.named), True)
            self._real = {}
            hiding = [r for r in (*self.rules("deny"), *self.rules("ask")) if r.tool == "Read"]
            self._hiding = [p for r in hiding if r.is_path for p in self.patterns(r, True)]
            self._hiding += self._ignored
            self._looked = time.monotonic()
        return self._ignored

    def covering(self, patterns: Sequence[paths.Patterns], path: str) -> Rule | None:
        """The first rule that covers a file, at either end of any link."""
        folder, _slash, name = path.rpartition("/")
        if (real := self._real.get(folder)) is None:
            real = self._real[folder] = os.path.realpath(folder or "/").rstrip("/")
        linked = name in ("", ".", "..") or os.path.islink(path)
        tail = "/" if os.path.isdir(path) else ""
        for end in {os.path.normpath(path), os.path.realpath(path) if linked else f"{real}/{name}"}:
            for pattern in patterns:
                if pattern.cover(end + tail):
                    return pattern.rule
        return None

    def parts(self, call: Call) -> list[Part]:
        """The call, taken apart."""
        parts: list[Part] = []
        for effect in call.effects:
            if effect.kind == "execute":
                parts += self._line(effect)
            elif effect.kind == "unknown" and effect.target in EFFECTS:
                parts.append(Part("", (Act(effect.target),), shadow=True))
            else:
                relative = effect.kind in ON_FILES and effect.target[:1] not in ("", "/")
                target = str(self._ctx.cwd / effect.target) if relative else effect.target
                parts.append(Part(call.name, (Act(effect.kind, target),)))
        return parts

    def label(self, act: Act) -> str:
        """The class of an effect."""
        if act.kind not in ON_FILES:
            return act.kind
        kind, inside = "read" if act.kind == "list" else act.kind, False
        if act.target:
            written = self.written
            path = paths.ends(act.target, kind != "delete")[1]
            folders = [*written.folders, written.named[0]] if kind == "read" else written.folders
            base = max((f for f in folders if paths.within(path, f)), key=len, default="")
            keys = (k for k in written.keys if len(k) > len(base) and paths.within(path, k))
            inside = (bool(base) and not any(keys)) or (kind == "read" and self._is_scratch(path))
        return f"{kind}-{'in' if inside else 'out'}-cwd"

    def catches(self, rule: Rule, call: Call, part: Part | None) -> bool:
        """Whether a deny or ask rule is about this part of the call or, with none, all of it."""
        if part is None:
            return self.is_about(rule, call.name) and self._fits_arguments(rule, call, True)
        if rule.tool in EFFECTS:
            return any(self.label(act) == rule.tool for act in part.acts)
        if rule.is_path:
            return self.blocking(self.patterns(rule, True), part) is not None
        if rule.domain and rule.tool == call.name == _SEARCH:
            return any(map(rule.reaches, _searched(call)))
        if rule.domain:
            return any(act.kind == "network" and rule.reaches(act.target) for act in part.acts)
        if rule.tool == "Edit":
            return part.text == call.name and any(act.kind == "write" for act in part.acts)
        texts = (*part.spellings, *part.disguises)
        return self.on_commands(rule, call) and any(map(rule.fits, texts))

    def blocking(self, patterns: Sequence[paths.Patterns], part: Part) -> Rule | None:
        """What may not be read may not be changed either, but its name can be listed."""
        for act in part.acts if patterns else ():
            relevant = [pattern for pattern in patterns if binds(pattern.rule, act)]
            if act.target and relevant and (rule := self.covering(relevant, act.target)):
                return rule
        return None

    def permits(self, rule: Rule, call: Call, part: Part, act: Act) -> bool:
        """Whether an allow rule covers one act."""
        if rule.tool in EFFECTS:
            return self.label(act) == rule.tool
        if rule.is_path:
            reads = act.kind in ("read", "list")
            if not act.target or not (reads or (act.kind in ON_FILES and rule.tool == "Edit")):
                return False
            tail, patterns = "/" if os.path.isdir(act.target) else "", self.patterns(rule, False)
            both = paths.ends(act.target, act.kind != "delete")
            return all(any(p.cover(end + tail) for p in patterns) for end in both)
        if rule.tool == "Edit" and part.text == call.name and act.kind == "write":
            return True
        if part.spellings and rule.specifier and self.on_commands(rule, call):
            plain = "*" not in rule.specifier
            if (plain or not (part.exact or part.opaque)) and any(map(rule.fits, part.spellings)):
                return True
        if not self.is_about(rule, call.name):
            return False
        if rule.domain and call.name == _SEARCH:
            rules, hosts = [r for r in self.rules("allow") if r.tool == _SEARCH], _searched(call)
            return bool(hosts) and all(any(r.reaches(host) for r in rules) for host in hosts)
        if rule.domain:
            return act.kind == "network" and rule.reaches(act.target)
        return self._fits_arguments(rule, call, False)

    def is_about(self, rule: Rule, name: str) -> bool:
        tool = self._ctx.registry.all(Tool).get(name)
        return any(map(rule.names, (name, *(tool.aliases if tool else ()))))

    def on_commands(self, rule: Rule, call: Call) -> bool:
        """`Bash(…)` rules hold for every tool that runs a command line."""
        return bool(rule.specifier) and (rule.tool == "Bash" or self.is_about(rule, call.name))

    def readable(self, path: str | Path) -> bool:
        self.ignored()
        if self._hiding and self.covering(self._hiding, os.fspath(path)):
            return False
        return self._parent is None or self._parent.readable(path)

    def folders(self) -> list[Path]:
        return [Path(folder) for folder in self.written.working]

    def denied_paths(self, access: Literal["read", "write"]) -> list[str]:
        tools = ("Read",) if access == "read" else ("Read", "Edit")
        rules = [rule for rule in self.rules("deny") if rule.is_path and rule.tool in tools]
        patterns = [p for rule in rules for p in self.patterns(rule, True)]
        above = self._parent.denied_paths(access) if self._parent else []
        return list(dict.fromkeys([*above, *(glob for p in patterns for glob in p.globs())]))

    def domains(self, decision: Literal["allow", "deny"]) -> list[str]:
        # Leave to search a site is no leave for commands to reach it.
        rules = (r for r in self.rules(decision) if decision == "deny" or r.tool == "WebFetch")
        own = [rule.domain for rule in rules if rule.domain]
        if self._parent is None:
            return own
        above = self._parent.domains(decision)
        return [*above, *own] if decision == "deny" else [host for host in own if host in above]

    def matches(self, call: Call, rule: str) -> bool:
        parsed, tool = parse_rule(rule, "deny"), self._ctx.registry.find(Tool, call.name)
        if not call.effects and tool and tool.effects:  # it has not reached the gate's judges yet
            try:
                effects = tuple(tool.effects(self._ctx, call.arguments))
            except Exception:
                return self.is_about(parsed, call.name)
            call = Call(call.id, call.name, call.arguments, effects=effects)
        parts = self.parts(call)
        unclear = self.on_commands(parsed, call) and any(part.opaque for part in parts)
        return unclear or any(self.catches(parsed, call, part) for part in (None, *parts))

    def labels(self, call: Call) -> tuple[str, ...]:
        parts = self.parts(call)
        found = {self.label(act) for part in parts for act in part.acts}
        risks = dict.fromkeys(risk for part in parts for risk in part.risks)
        return (*(name for name in EFFECTS if name in found), *risks)

    def read_only(self, call: Call) -> bool:
        acts = [act for part in self.parts(call) for act in part.acts]
        tool = self._ctx.registry.find(Tool, call.name)
        quiet = ("read", "list", "read-in-cwd", "read-out-cwd", "query-git-log", "network")
        return all(a.kind in quiet or (a.kind == "mcp" and tool and tool.read_only) for a in acts)

    def targets(self, call: Call) -> list[Path]:
        acts = (a for part in self.parts(call) for a in part.acts if a.kind in ("write", "delete"))
        # A last name of "…" stands for files in that folder which cannot be named.
        return [Path(act.target) for act in acts if act.target and not act.target.endswith("/…")]

    def commands(self, line: str) -> list[str] | None:
        parts = self._line(Effect("execute", line))
        if any(part.opaque for part in parts):
            return None
        return list(dict.fromkeys(part.text for part in parts if not part.shadow))

    def prefixes(self, line: str) -> list[str]:
        parts = [
            p
            for p in self._line(Effect("execute", line))
            if {*map(self.label, p.acts)} - {*HARMLESS}
        ]
        found = [part.prefix for part in parts if not part.shadow]
        return list(dict.fromkeys(found)) if all(found) else []

    def grant(self, rules: Sequence[str], until: Literal["turn", "session"] = "session") -> None:
        source = _("this turn") if until == "turn" else _("this session")
        self._granted |= {parse_rule(text, "allow", source): until for text in rules}

    def _misspelt(self, written: Written) -> Iterator[str]:
        """A rule for a tool that is not here is kept, since a plugin may bring the tool."""
        tools = self._ctx.registry.all(Tool)
        for rule in (rule for rules in written.rules.values() for rule in rules):
            if rule.tool not in tools and (meant := likely_meant(rule.tool)):
                text = _("{source}: the rule {rule} names no tool. Did you mean {name}?")
                yield text.format(source=rule.source, rule=rule.text, name=meant)

    def _hear(self, event: Event) -> None:
        if isinstance(event, TurnEnded):
            self._granted = {
                rule: until for rule, until in self._granted.items() if until != "turn"
            }

    def _is_scratch(self, path: str) -> bool:
        return paths.within(path, os.path.realpath(self._ctx.lineage[-1].scratch))

    def _line(self, effect: Effect) -> list[Part]:
        from deepcode_builtin.policy.shell.line import parts_of

        # By identity: the same words may mean other files the next time.
        if (parts := next((p for known, p in self._taken if known is effect), None)) is None:
            parts = parts_of(effect.target, str(self._ctx.cwd))
            self._taken.append((effect, parts))
        return parts

    def _fits_arguments(self, rule: Rule, call: Call, strict: bool) -> bool:
        if not rule.specifier:
            return True
        tool = self._ctx.registry.find(Tool, call.name)
        subject = tool.subject if tool else ""
        name, colon, value = rule.specifier.partition(":")
        if strict and colon and name in call.arguments and (name != subject or value != "*"):
            given = call.arguments[name]
            return wildcard(
                str(given).lower() if isinstance(given, bool) else str(given), value.strip()
            )
        if rule.is_path or rule.domain:
            return False
        text = subject_of(call.name, subject, call.arguments)
        if any(effect.kind == "execute" for effect in call.effects):
            # A wildcard stands for a part of one command, never of a whole line.
            return "*" not in text and text == rule.specifier
        if call.name == "Task":  # `Explore` is `explore`
            return rule._replace(specifier=rule.specifier.lower()).fits(text.lower())
        return rule.fits(text) or (call.name == "Skill" and rule.fits(text.partition(" ")[0]))


def subject_of(name: str, subject: str, arguments: Mapping[str, Any]) -> str:
    """The text that `Tool(specifier)` is about."""
    if name == "Task":
        return str(arguments.get("subagent_type") or "general-purpose")
    if name == "Skill":
        return f"{arguments.get('skill', '')} {arguments.get('args') or ''}".strip().lstrip("/")
    return str(arguments.get(subject, "")).strip()


def _searched(call: Call) -> list[str]:
    """The domains that a search is limited to."""
    return [str(domain) for domain in call.arguments.get("allowed_domains") or ()]


def binds(rule: Rule, act: Act) -> bool:
    if act.kind == "delete":  # people ignore `dist/`, and still want it cleaned
        return rule.text != paths.IGNORE_FILE
    return act.kind == "write" or (act.kind == "read" and rule.tool == "Read")
