"""Reads a hook's JSON output, in each of its spellings."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from deepcode_builtin.hooks.events import EVENTS
from deepcode_sdk import DeepCodeError
from deepcode_sdk.hooks import HookOutcome
from deepcode_sdk.i18n import translator

_ = translator(__file__)
Decision = Literal["", "allow", "ask", "deny"]
_STRICTNESS = ("", "allow", "ask", "deny")
_DECISIONS: dict[str, Decision] = {
    "allow": "allow",
    "approve": "allow",
    "ask": "ask",
    "defer": "ask",
    "deny": "deny",
    "block": "deny",
}


class Answer(NamedTuple):
    """`context` is for the model and `message` for the user. With `halt`, the turn is to end."""

    decision: Decision = ""
    reason: str = ""
    context: str = ""
    message: str = ""
    halt: str | None = None
    output: Mapping[str, Any] = {}


def from_text(text: str, event: str = "") -> Mapping[str, Any]:
    """The JSON object that a hook printed. Other text counts only for some events."""
    text, plain = text.removeprefix("\ufeff").strip(), event in EVENTS and EVENTS[event].plain
    if text.startswith("{"):
        try:
            output: Mapping[str, Any] = json.loads(text, strict=False)
            return output
        except (ValueError, RecursionError) as error:
            if not plain:
                problem = _("its output is not valid JSON: {error}").format(error=error)
                raise DeepCodeError(problem) from None
    if event == "WorktreeCreate" and text:  # git and installers print their own lines before it
        return {"worktreePath": text.splitlines()[-1].strip()}
    return {"additionalContext": text} if plain else {}


def read(written: Mapping[str, Any]) -> Answer:
    specific = written.get("hookSpecificOutput")
    inner: Mapping[str, Any] = {"additionalContext": specific}
    inner = specific if isinstance(specific, Mapping) else inner
    request = inner["decision"] if isinstance(inner.get("decision"), Mapping) else {}
    fields = {**written, **{k: v for k, v in inner.items() if v is not None}, **request}
    said = [written.get("decision"), fields.get("permissionDecision"), request.get("behavior")]
    words = [str(word).lower() for word in said if word]
    known = (_DECISIONS[word] for word in words if word in _DECISIONS)
    decision: Decision = max(known, key=_STRICTNESS.index, default="")
    if words and not decision:
        raise DeepCodeError(_("its decision {word} is not known").format(word=words[0][:40]))
    reasons = (fields.get("permissionDecisionReason"), request.get("message"), fields.get("reason"))
    contexts = (inner.get("additionalContext"), written.get("additionalContext"))
    return Answer(
        decision,
        _text(next(filter(None, reasons), "")),
        "\n".join(dict.fromkeys(_text(context) for context in contexts if context)),
        _text(written.get("systemMessage")),
        _text(written.get("stopReason")) if written.get("continue") is False else None,
        fields,
    )


def joined(answers: Sequence[Answer]) -> HookOutcome:
    """Of two hooks that set one field, the later counts."""
    decision: Decision = max((a.decision for a in answers), key=_STRICTNESS.index, default="")
    changers = (a for a in answers if a.output.keys() & {"updatedInput", "updatedPermissions"})
    if decision == "allow" and any(not answer.decision for answer in changers):
        decision = ""  # one hook's consent does not cover what another has made of the call
    reasons = (answer.reason for answer in answers if answer.decision == decision)
    output = {key: value for answer in answers for key, value in answer.output.items()}
    return HookOutcome(decision, "\n".join(filter(None, reasons)), output)


def _text(value: object) -> str:
    return str(value or "").strip()
