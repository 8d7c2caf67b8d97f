"""Decides on a call, by deny rules, ask rules, special paths, allow rules and the mode."""

import os
from collections.abc import Iterable, Sequence

from attrs import evolve

from deepcode_builtin.policy import paths
from deepcode_builtin.policy.parts import Act, Part
from deepcode_builtin.policy.rulebook import HARMLESS, binds, rulebook
from deepcode_builtin.policy.rules import Rule, parse_rule, split_rules
from deepcode_sdk import Call, Context, DeepCodeError, Verdict
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import EFFECTS, Reviewer
from deepcode_sdk.sandbox import BUILD_FOLDERS, Sandbox

_ = translator(__file__)
_CORE_TOOLS = ("Bash", "Read", "Edit", "Write", "Grep", "Glob")
_MAX_NAMED_PARTS = 5


class RulePolicy:
    """The `Policy` service. The model reads why a call is denied, and the user why it is asked."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._book = ctx, rulebook(ctx)

    def offers(self, tool: str) -> bool:
        settings, book = self._ctx.settings, self._book
        if any(not rule.specifier and book.is_about(rule, tool) for rule in book.rules("deny")):
            return False
        only = [
            name for item in settings["availableTools"] or () for name in split_rules(str(item))
        ]
        if settings["availableTools"] is not None and "default" not in only:
            return any(book.is_about(Rule(name, name, ""), tool) for name in only)
        return tool in _CORE_TOOLS or not settings["bare"]

    async def judge(self, call: Call) -> Verdict:
        verdict, is_open = await self.by_rules(call)
        reviewers = self._ctx.registry.all(Reviewer).values() if is_open else ()
        for reviewer in sorted(reviewers, key=lambda reviewer: reviewer.rank):
            if answer := await reviewer.review(self._ctx, call, verdict):
                reason = answer.reason or verdict.reason
                verdict = evolve(answer, reason=reason, labels=verdict.labels, rules=verdict.rules)
                break
        if verdict.decision == "ask" and (mode := self._book.mode).otherwise == "deny":
            reason = f"{verdict.reason} In {mode.name} mode, all that needs approval is denied."
            return evolve(verdict, decision="deny", reason=reason)
        return verdict

    async def by_rules(self, call: Call) -> tuple[Verdict, bool]:
        """The verdict before any review, and whether the rules leave the call open to one."""
        book = self._book
        book.look_again()
        parts, labels = book.parts(call), book.labels(call)
        verdict = await self._restriction(call, parts)
        if verdict:
            return evolve(verdict, labels=labels), False
        verdict = await self._permission(call, parts)
        return evolve(verdict, labels=labels), verdict.decision == "ask"

    async def _restriction(self, call: Call, parts: Sequence[Part]) -> Verdict | None:
        book, mode = self._book, self._book.mode
        denies, asks = book.rules("deny"), book.rules("ask")
        if caught := self._caught(denies, call, parts):
            return Verdict("deny", f"The rule {_cited(caught[0])} denies {caught[1]}.")
        for part in parts:
            if rule := book.blocking(book.ignored(), part):
                return Verdict("deny", f"{rule.source} keeps that file from you.")
        reached = self._reached(denies, parts)
        if reached and reached[2].kind == "read" and await self._is_confined(call):
            reached = self._reached(denies, parts, built=True)  # the sandbox hides the others
        if reached := reached or self._reached([], parts, book.ignored()):
            advice = "Use the Grep tool, which skips it, or leave it out."
            reason = f"It would reach {reached[1]}, which {_cited(reached[0])} denies."
            return Verdict("deny", f"{reason} {advice}" if reached[2].kind == "read" else reason)
        # Nobody knows what an MCP tool changes, unless it says that it only reads.
        changes = (
            [] if book.read_only(call) or not mode.deny else [Part(call.name, (Act("unknown"),))]
        )
        changes = changes if any(effect.kind == "mcp" for effect in call.effects) else []
        if caught := self._caught(self._mode_rules(mode.deny, "deny"), call, [*parts, *changes]):
            return Verdict(
                "deny", f"{mode.name} mode does not allow {caught[1]} ({caught[0].text})."
            )
        if asked := self._caught(asks, call, parts) or self._reached(asks, parts):
            text = _("The rule {rule} asks about {what}.")
            return Verdict("ask", text.format(rule=_cited(asked[0]), what=asked[1]))
        if rule := await self._uncheckable(call, parts):
            text = _("The command is too involved to check against the rule {rule}.")
            return Verdict("ask", text.format(rule=_cited(rule)))
        return self._special_path(parts, mode.otherwise == "allow")

    async def _uncheckable(self, call: Call, parts: Sequence[Part]) -> Rule | None:
        """A rule that the call might break unseen."""
        book, opaque = self._book, any(part.opaque for part in parts)
        if not opaque and not any(Act("read") in part.acts for part in parts if part.guess):
            return None
        denies, confined = book.rules("deny"), await self._is_confined(call)
        for rule in (*denies, *book.rules("ask")):
            if rule.is_path and rule.tool == "Read":
                if not (confined and rule in denies):  # the sandbox hides those files
                    return rule
            elif opaque and (rule.is_path or rule.tool in EFFECTS or book.on_commands(rule, call)):
                return rule
        return next((patterns.rule for patterns in book.ignored()), None)

    def _special_path(self, parts: Sequence[Part], bypass: bool) -> Verdict | None:
        acts = [a for p in parts for a in p.acts if a.kind in ("write", "delete") and a.target]
        written = self._book.written
        for act in acts:
            both = paths.ends(act.target, act.kind != "delete")
            if act.kind == "delete" and paths.is_vital(both[1], written.folders):
                return Verdict("ask", _("This would delete all of {path}.").format(path=both[1]))
        for act in () if bypass else acts:
            for path in paths.ends(act.target, act.kind != "delete"):
                if paths.is_protected(path, written.folders, written.own):
                    text = _("{path} is protected: a change to it can make other programs run.")
                    return Verdict("ask", text.format(path=path))
        return None

    async def _permission(self, call: Call, parts: Sequence[Part]) -> Verdict:
        book, mode = self._book, self._book.mode
        wanting, used = list[tuple[Part, Act]](), dict[Rule, None]()
        needs = [(p, act) for p in parts for act in p.acts if book.label(act) not in HARMLESS]
        if not needs:
            return Verdict("allow", _("It changes nothing, and stays in the working folders."))
        rules = [*book.rules("allow"), *self._mode_rules(mode.allow, "allow")]
        by_command = False
        for part, act in sorted(needs, key=lambda need: need[0].shadow):
            if part.shadow and (part.text or by_command):
                continue  # the approval of a command covers what it runs, and what it declares
            if rule := next((r for r in rules if book.permits(r, call, part, act)), None):
                used[rule] = None
                by_command |= book.on_commands(rule, call)
            else:
                wanting.append((part, act))
        if not wanting:
            return Verdict(
                "allow", _("Allowed by {rules}.").format(rules=", ".join(map(_cited, used)))
            )
        if mode.otherwise == "allow":
            return Verdict("allow", _("Allowed by {rules}.").format(rules=mode.name))
        if self._ctx.settings[
            key := "sandbox.autoAllowBashIfSandboxed"
        ] and await self._is_confined(call):
            return Verdict("allow", _("Allowed by {rules}.").format(rules=key))
        from deepcode_builtin.policy.offers import rules_for

        wanting = [need for need in wanting if not need[0].shadow] or wanting
        names = list(dict.fromkeys(self._named(part, call) for part, _act in wanting))
        more = ", …" if names[_MAX_NAMED_PARTS:] else ""
        text = _("No rule allows {what}.").format(what=", ".join(names[:_MAX_NAMED_PARTS]) + more)
        return Verdict("ask", text, rules=rules_for(book, call, wanting))

    def _caught(
        self, rules: Iterable[Rule], call: Call, parts: Sequence[Part]
    ) -> tuple[Rule, str] | None:
        pairs = ((rule, part) for rule in rules for part in (None, *parts))
        caught = ((r, self._named(p, call)) for r, p in pairs if self._book.catches(r, call, p))
        return next(caught, None)

    def _reached(
        self,
        rules: Sequence[Rule],
        parts: Sequence[Part],
        more: Sequence[paths.Patterns] = (),
        built: bool = False,
    ) -> tuple[Rule, str, Act] | None:
        """A file that the rules cover, below a folder that a command goes through. With
        `built`, only one in a build folder."""
        book, project = self._book, f"{self._ctx.project}/"
        deep = [act for part in parts for act in part.acts if act.below and act.target]
        for act in sorted(deep, key=lambda act: act.kind == "read"):
            patterns = [p for rule in rules if rule.is_path for p in book.patterns(rule, True)]
            patterns = [p for p in (*patterns, *more) if binds(p.rule, act)]
            for file in paths.files_below(act.target, act.below) if patterns and act.below else ():
                if built and BUILD_FOLDERS.isdisjoint(file.removeprefix(project).split("/")):
                    continue
                if rule := book.covering(patterns, file):
                    return rule, os.path.normpath(file), act
        return None

    def _named(self, part: Part | None, call: Call) -> str:
        if part is None:
            return call.name
        if part.text in (call.name, ""):
            target = part.acts[0].target if part.text else part.acts[0].kind
            return f"{call.name} {target.removeprefix(f'{self._ctx.project}/')}".strip()
        text = " ".join(part.text.split())
        return f"`{text if len(text) <= 80 else text[:79] + '…'}`"

    def _mode_rules(self, texts: Sequence[str], decision: str) -> list[Rule]:
        name = self._book.mode.name
        try:
            return [parse_rule(text, decision, name) for text in texts]
        except ValueError as error:
            raise DeepCodeError(f"The mode {name} has a malformed rule: {error}") from None

    async def _is_confined(self, call: Call) -> bool:
        sandbox = self._ctx.find(Sandbox) if call.name == "Bash" else None
        return sandbox is not None and await sandbox.placement(call.arguments) == "strong"


def _cited(rule: Rule) -> str:
    return f"{rule.text} ({rule.source})"
