"""Judges a call by whole-tool rules, its effects and the mode."""

import os
import re
from pathlib import Path

from deepcode_sdk import Call, Context, DeepCodeError, Effect, Mode, Verdict

_CORE_TOOLS = ("Bash", "Read", "Edit", "Write", "Grep", "Glob")
_RULE = re.compile(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*\))?")


class RulePolicy:
    """A rule with a specifier counts in the safe direction: to deny its tool, never to allow it."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._mode()

    def offers(self, tool: str) -> bool:
        only = self._rules("availableTools")
        if self._ctx.settings["availableTools"] is not None and "default" not in only:
            return tool in only and tool not in self._rules("permissions.deny")
        bare = self._ctx.settings["bare"]
        return tool not in self._rules("permissions.deny") and (tool in _CORE_TOOLS or not bare)

    async def judge(self, call: Call) -> Verdict:
        mode, effects = self._mode(), {self._label(effect) for effect in call.effects}
        for rule in self._rules("permissions.deny"):
            if rule.partition("(")[0] == call.name:
                return Verdict("deny", f"The rule {rule} denies it.")
        if effects.intersection(mode.deny):
            return Verdict("deny", f"It is not allowed in {mode.name} mode.")
        asked = any(rule.partition("(")[0] == call.name for rule in self._rules("permissions.ask"))
        allowed = call.name in self._rules("permissions.allow")
        if not asked and (allowed or effects <= {"read-in-cwd", *mode.allow}):
            return Verdict("allow")
        decision = "ask" if asked or mode.otherwise == "review" else mode.otherwise
        return Verdict(decision, f"{call.name} needs approval.", rules=(call.name,))

    def _mode(self) -> Mode:
        name = self._ctx.settings["permissions.defaultMode"]
        if (mode := self._ctx.registry.find(Mode, name)) is None:
            known = ", ".join(self._ctx.registry.all(Mode))
            raise DeepCodeError(f"There is no permission mode {name!r}. Choose from: {known}.")
        return mode

    def _rules(self, key: str) -> list[str]:
        return [rule for item in self._ctx.settings[key] or () for rule in _RULE.findall(str(item))]

    def _label(self, effect: Effect) -> str:
        if effect.kind not in ("read", "write", "delete"):
            return "unknown"
        path = Path(os.path.realpath(effect.target))
        own = effect.kind == "read" and path.is_relative_to(self._ctx.scratch.resolve())
        return (
            f"{effect.kind}-{'in' if own or path.is_relative_to(self._ctx.project) else 'out'}-cwd"
        )
