"""Mends a reply that has arrived, or rejects it and says how to ask again."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from attrs import evolve

from deepcode_builtin.repair.loose_json import parse
from deepcode_builtin.repair.markup import Leak, separate
from deepcode_sdk import Call, Context, Message, ModelError, Reply, Retry, ToolCall
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import new_uuid, reminder

_ = translator(__file__)
MAX_CONTINUATIONS = 8
_CUT_OFF = "Not run: the call was cut off before its end. Send it again, whole."
_TOO_LONG = (
    "Not run: your reply reached the output limit during this call. Send it again in smaller"
    " parts; write a long file in several steps."
)
_GO_ON = (
    "Your reply was cut off at the output limit. Go on from its very last character, with no"
    " introduction and nothing repeated."
)


class BadReply(ModelError):
    """A reply of no use. It gets `attempts` attempts in all, and the model is told `advice` after
    the failure numbered `advise_after`. The user is told `remedy` once they are used up."""

    attempts, advise_after, advice = 3, 1, ""

    def __init__(self, problem: str, remedy: str = "") -> None:
        super().__init__(problem, "reply")
        self.remedy = remedy or _("The session is kept: ask again, or try another model or effort.")


class EmptyReply(BadReply):
    attempts, advise_after = 4, 2
    advice = "Your reply was empty. Call a tool, or answer the user."

    def __init__(self) -> None:
        super().__init__(_("The model gave an empty answer."))


class EndlessThought(BadReply):
    attempts = 2
    advice = "You reached the output limit before you answered. Think less, and take one step."

    def __init__(self) -> None:
        super().__init__(_("The model used up its output on thinking."))


class RunawayReply(BadReply):
    attempts = 2
    advice = "Your reply fell into repeating itself and was discarded. Take the next concrete step."

    def __init__(self) -> None:
        remedy = _("Ask in other words or, if you want such output, raise maxRepeatedCharacters.")
        super().__init__(_("The model kept repeating itself, so its reply was discarded."), remedy)


class LeakedCall(BadReply):
    advice = (
        "Your reply had tool-call markup in its text, so it was discarded and nothing ran. To use"
        " a tool, make a real call, and keep it short. To show markup, put it in a code fence."
    )

    def __init__(self) -> None:
        super().__init__(_("The model wrote a tool call as text that cannot be run safely."))


class LostCall(BadReply):
    advice = "Your tool call was lost on its way, and nothing ran. Make it again."

    def __init__(self) -> None:
        super().__init__(_("The service announced a tool call, but sent none."))


class Replies:
    """What one session remembers between a reply and the hooks that follow it."""

    def __init__(self) -> None:
        self._failures: dict[str, Counter[type]] = {}
        self._mended_json: set[str] = set()
        self._cuts = 0

    def mended(self, reply: Reply, purpose: str, history: Sequence[Message]) -> Reply:
        step = purpose == "step"
        if step and reply.finish == "content_filter":
            raise ModelError(_("It cut the reply short."), "filter")
        reply = _without_markup(_without_thinking(reply), history)
        if not step:
            return reply  # whoever makes a side request judges its answer
        if not reply.calls and not reply.text.strip():
            raise EndlessThought if reply.finish == "length" else EmptyReply
        if not reply.calls and reply.finish == "tool_calls":
            raise LostCall
        self._mended_json.clear()
        self._cuts = self._cuts + 1 if reply.finish == "length" else 0
        calls = [self._readable(call) for call in reply.calls]
        if calls and reply.finish == "length":  # even if it looks whole: relays close such JSON
            calls[-1] = evolve(calls[-1], fault=_TOO_LONG)
        return evolve(reply, calls=tuple(calls))

    def annotated(self, call: Call) -> Call:
        if call.id not in self._mended_json:
            return call
        self._mended_json.remove(call.id)
        return evolve(call, notes=(*call.notes, "Mended: the arguments were not valid JSON"))

    def advise(self, ctx: Context, error: ModelError, attempt: int, purpose: str) -> Retry | None:
        if attempt == 1:
            self._failures[purpose] = Counter()
        if not isinstance(error, BadReply):
            return None
        # Counted apart from `attempt`, which a busy service may have run up already.
        counts = self._failures.setdefault(purpose, Counter())
        failures = counts[type(error)] = counts[type(error)] + 1
        if failures >= error.attempts:
            raise ModelError(f"{error} {error.remedy}", "reply")
        if purpose == "step" and failures == error.advise_after:
            ctx.log.append(Message("user", reminder(error.advice), source="repair"))
        return Retry(0, attempt + error.attempts - failures)

    def continuation(self, ctx: Context, reply: Reply) -> list[str] | None:
        if reply.finish != "length":
            return None
        if self._cuts <= MAX_CONTINUATIONS:
            return [_GO_ON]
        text = _("The answer is incomplete: it reached the output limit {n} times in a row.")
        ctx.notify(text.format(n=self._cuts), "error")
        self._cuts = 0
        return None

    def _readable(self, call: ToolCall) -> ToolCall:
        try:
            if isinstance(json.loads(call.arguments or "{}"), dict):
                return call
        except (ValueError, RecursionError):
            pass
        try:
            value = parse(call.arguments.strip() or "{}")
            value = parse(value) if isinstance(value, str) else value  # encoded twice
        except ValueError as error:
            unfinished = "Unterminated" in str(error) or call.arguments.rstrip()[-1:] != "}"
            cut = unfinished and call.arguments.lstrip().startswith("{")
            return evolve(call, fault=_CUT_OFF) if cut else call
        if not isinstance(value, dict):
            return call  # the gate says what is wrong with it
        self._mended_json.add(call.id)
        return evolve(call, arguments=json.dumps(value, ensure_ascii=False))


_sessions: WeakKeyDictionary[Context, Replies] = WeakKeyDictionary()


def of(ctx: Context) -> Replies:
    return _sessions.get(ctx) or _sessions.setdefault(ctx, Replies())


def _without_thinking(reply: Reply) -> Reply:
    """A server that does not parse the model's thinking leaves it at the start of the text."""
    thought, end, answer = reply.text.lstrip().partition("</think>")
    if reply.reasoning or not end or not thought.startswith("<think>"):
        return reply
    return evolve(reply, text=answer.lstrip(), reasoning=thought.removeprefix("<think>").strip())


def _without_markup(reply: Reply, history: Sequence[Message]) -> Reply:
    leak = separate(reply.text)
    if leak.text != reply.text:
        reply = evolve(reply, text=leak.text.rstrip())
    elif not reply.calls and not reply.text.strip() and (leak := separate(reply.reasoning)).calls:
        reply = evolve(reply, reasoning=leak.text.rstrip())
    if reply.calls:
        return reply  # a gateway that parses calls may also leave their markup in the text
    if leak.broken or _is_echo(leak, history):
        raise LeakedCall
    calls = (ToolCall(f"call_{new_uuid()[-12:]}", name, text) for name, text in leak.calls)
    return evolve(reply, calls=tuple(calls))


def _is_echo(leak: Leak, history: Sequence[Message]) -> bool:
    """Whether the markup is copied from a file, a page or the user, and so is a quotation."""

    def essence(text: str) -> str:
        return re.sub(r"(?m)^\s*\d+[\t→:]|[\s｜|‖]", "", text)  # Read numbers its lines

    sources = (m.text for m in history if m.role != "assistant" and "<" in m.text)
    return bool(leak.calls) and any(essence(leak.source) in essence(text) for text in sources)
