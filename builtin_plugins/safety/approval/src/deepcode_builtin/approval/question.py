"""Puts one call to the user, and carries out the answer."""

import asyncio
import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import evolve

from deepcode_sdk import (
    Approver,
    Call,
    Choice,
    Context,
    DeepCodeError,
    Display,
    Question,
    Tool,
    Verdict,
)
from deepcode_sdk.automation import delegate
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.trust import add_to_setting

_ = translator(__file__)
_AUTO_ALLOW = "sandbox.autoAllowBashIfSandboxed"
_EDITABLE = ("command", "content", "new_string", "new_source")


class UserApprover:
    """The `Approver` service. What the user grants is granted to the whole tree of sessions."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._root = ctx, ctx.lineage[-1]
        top = self._root.get(Approver) if ctx.parent else None
        self._turns: asyncio.Lock = top._turns if isinstance(top, UserApprover) else asyncio.Lock()
        self._granted: set[str] = top._granted if isinstance(top, UserApprover) else set()

    async def approve(self, call: Call, verdict: Verdict) -> Verdict:
        for session in self._ctx.lineage:
            if (mode := session.get(Permissions).mode).otherwise == "deny":
                return Verdict("deny", f"{verdict.reason} In {mode.name} mode, nobody is asked.")
        if not self._ctx.interactive:
            if program := delegate(self._ctx):
                return await program.decide(self._ctx, call, verdict)
            return self._unattended(call, verdict)
        waited = self._turns.locked()
        async with self._turns:
            # Of calls that run side by side, the answer to one may have settled the next.
            if waited and verdict.rules and self._granted >= set(verdict.rules):
                return Verdict("allow")
            return await self._ask(call, verdict, await self._placement(call))

    def _unattended(self, call: Call, verdict: Verdict) -> Verdict:
        if "write-in-cwd" in verdict.labels and verdict.rules == ("Edit(./**)",):
            remedy = "--permission-mode acceptEdits"
        else:
            remedy = (
                verdict.rules and f"--allowedTools {shlex.quote(','.join(verdict.rules))}"
            ) or ""
        text = _("{tool} was denied, as nobody is here to approve it. {reason}")
        hint = _("To allow it: {flag}").format(flag=remedy) if remedy else ""
        self._root.notify(
            f"{text.format(tool=call.name, reason=verdict.reason)} {hint}".strip(), "warning"
        )
        how = f" The user can allow it with {remedy}." if remedy else ""
        advice = "Do not work around this: do what you can without it, and say what is left."
        return Verdict("deny", f"{verdict.reason} Nobody is here to approve it.{how} {advice}")

    async def _ask(self, call: Call, verdict: Verdict, placement: str) -> Verdict:
        field = next((name for name in _EDITABLE if isinstance(call.arguments.get(name), str)), "")
        line = call.arguments["command"] if placement == "escape" else ""
        outside = self._ctx.get(Permissions).prefixes(line) if line else []
        labels = [
            *verdict.labels,
            *(["unsandboxed"] if placement in ("escape", "excluded") else []),
        ]
        effects = _("Effects: {labels}").format(
            labels=", ".join(map(_label, dict.fromkeys(labels)))
        )
        question = Question(
            "\n".join(filter(None, [verdict.reason, effects if labels else ""])),
            self._choices(verdict, placement, outside),
            self._title(call),
            self._display(call),
            draft=call.arguments[field] if field else _as_json(call.arguments),
            call=call,
        )
        while answer := await self._ctx.ask(question):
            choice = next((c.id for c in question.choices if c.id in answer.choices), "no")
            note = answer.text.strip()
            if choice == "no" and note:
                return Verdict("deny", f"The user declined, and said: {note}")
            if choice == "no":
                break
            if choice != "edit":
                self._keep(choice, verdict.rules, outside)
                return Verdict("allow")
            if (edited := _edited(call.arguments, field, answer.text)) is not None:
                return Verdict("allow", arguments=None if edited == call.arguments else edited)
            self._root.notify(_("The edited proposal is empty, or is no JSON object."), "error")
            question = evolve(question, draft=answer.text or question.draft)
        return Verdict("deny", "The user declined. Wait for what they say next.", ends_turn=True)

    def _title(self, call: Call) -> str:
        paths = [e.target for e in call.effects if e.kind in ("read", "write", "delete")]
        named = " ".join([call.name, *(p.removeprefix(f"{self._ctx.project}/") for p in paths[:1])])
        text = _("Allow a sub-agent's {tool}?") if self._ctx.parent else _("Allow {tool}?")
        return text.format(tool=named)

    def _choices(
        self, verdict: Verdict, placement: str, outside: Sequence[str]
    ) -> tuple[Choice, ...]:
        choices = [Choice("yes", _("Yes"))]
        if verdict.rules:
            rules = ", ".join(verdict.rules)
            choices.append(Choice("session", _("Yes, for this session"), rules))
            choices.append(Choice("always", _("Yes, always in this project"), rules))
        if outside:
            label = _("Yes, and always run it outside the sandbox")
            choices.append(Choice("exclude", label, ", ".join(outside)))
        if placement == "strong" and not self._root.settings.sources(_AUTO_ALLOW):
            label = _("Yes, and stop asking about sandboxed commands")
            about = _("In all projects. They can change the project's files, and little else.")
            choices.append(Choice("sandbox", label, about))
        edit = Choice("edit", _("Edit it first"))
        return (
            *choices,
            edit,
            Choice("no", _("No"), _("Say what to do instead."), takes_text=True),
        )

    def _keep(self, choice: str, rules: Sequence[str], outside: Sequence[str]) -> None:
        """The user has said yes, so a file that cannot be written does not stop the call."""
        root = self._root
        try:
            if choice in ("session", "always"):
                self._granted.update(rules)
                if choice == "always":
                    add_to_setting(root, "permissions.allow", rules)
                # A child keeps the settings that it began with, but sees its parent's grants.
                if choice == "session" or self._ctx.parent:
                    root.get(Permissions).grant(rules)
            elif choice == "exclude":
                add_to_setting(root, "sandbox.excludedCommands", outside)
            elif choice == "sandbox":
                for session in self._ctx.lineage:
                    session.configure(_AUTO_ALLOW, True)
                change_setting(settings_file(root.settings), _AUTO_ALLOW, lambda _old: True)
        except DeepCodeError as error:
            root.notify(str(error), "error")

    def _display(self, call: Call) -> Display:
        tool = self._ctx.registry.find(Tool, call.name)
        if tool and tool.preview and (preview := tool.preview(self._ctx, call.arguments)):
            return preview
        if lines := [effect.target for effect in call.effects if effect.kind == "execute"]:
            return Display("code", "\n".join(lines), "bash")
        return Display("code", _as_json(call.arguments), "json")

    async def _placement(self, call: Call) -> str:
        sandbox = self._ctx.find(Sandbox) if call.name == "Bash" else None
        return await sandbox.placement(call.arguments) if sandbox else ""


def _label(name: str) -> str:
    """An effect keeps its name, which works in the rule lists."""
    words = {
        "unknown": _("not known in advance (unknown)"),
        "install": _("installs packages"),
        "download": _("downloads"),
        "dev-server": _("starts a server"),
        "destructive": _("destructive"),
        "unsandboxed": _("runs outside the sandbox"),
    }
    return words.get(name, name)


def _as_json(arguments: Mapping[str, Any]) -> str:
    return json.dumps(arguments, indent=2, ensure_ascii=False)


def _edited(arguments: Mapping[str, Any], field: str, text: str) -> Mapping[str, Any] | None:
    if field:
        # Editors end a file with a newline, which the proposal may not have had.
        text = text if arguments[field].endswith("\n") else text.removesuffix("\n")
        return {**arguments, field: text} if text or field != "command" else None
    try:
        value = json.loads(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None
