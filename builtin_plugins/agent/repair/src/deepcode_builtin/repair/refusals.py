"""Brings a session back to life after the content filter has refused it."""

from collections.abc import Sequence
from itertools import takewhile

from attrs import evolve

from deepcode_sdk import Choice, Context, Display, Message, ModelError, Question, Retry
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import gist, printable

_ = translator(__file__)
REWORDINGS = 3
MAX_LISTED = 8
EXCERPT_CHARACTERS = 80
DROPPED = "[Dropped: the service's content filter refused this. Do not fetch or repeat it.]"


async def recover(ctx: Context, error: ModelError, attempt: int) -> Retry:
    """Offer to drop the newest material. With nobody there it is dropped and the turn ends, so
    that a script learns of the gap and can still resume the session."""
    messages = ctx.log.messages
    problem = _("The service's content filter refused this conversation. ({error})")
    problem = problem.format(error=error)

    def ending(text: str) -> ModelError:
        return ModelError(f"{problem} {text}", "filter", error.status)

    elsewhere = _("If it is refused again, check the instruction files, such as CLAUDE.md.")
    if not (suspects := _suspects(messages)):
        raise ending(elsewhere)
    labels = [_label(message, messages) for message in suspects[-MAX_LISTED:]]
    if ctx.interactive:
        text = _("The newest material is the likely cause. Drop it from the conversation?")
        choices = (Choice("drop", _("Drop it")), Choice("keep", _("Keep it, and stop")))
        listing = Display("text", "\n".join(labels))
        answer = await ctx.ask(Question(f"{problem} {text}", choices, _("Content filter"), listing))
        if answer is None or "drop" not in answer.choices:
            raise ending(_("Send a message to be asked again, or start afresh with /clear."))
    ids = {message.id for message in suspects}
    history = [_dropped(m) if m.id in ids else m for m in ctx.log.messages]
    ctx.log.rebase("content filter", history=history)
    dropped = _("Dropped from the conversation: {what}.").format(what="; ".join(labels))
    if any(map(_is_section, _unanswered(messages))):
        dropped += f" {elsewhere}"
    if not ctx.interactive:
        command = f'deepcode --resume {ctx.lineage[-1].session_id} -p "…"'
        raise ending(f"{dropped} " + _("To go on without it: {command}").format(command=command))
    if any(map(_is_users, suspects)):
        raise ending(f"{dropped} " + _("Ask again in other words."))
    return Retry(0, attempt + 1)


def _suspects(messages: Sequence[Message]) -> list[Message]:
    """What the service has not accepted yet: fetched material first, then the user's words. When
    dropping those has not helped, as much again of what came before them."""
    news = _unanswered(messages)
    left = [message for message in news if message.text != DROPPED]
    if fetched := [m for m in left if m.role == "tool" or m.source == "context"]:
        return fetched
    said = list(filter(_is_users, left))
    if said and sum(m.role == "user" and m.text == DROPPED for m in news) < REWORDINGS:
        return said
    # A section would only be appended again.
    rest = [m for m in messages if m.text != DROPPED and not _is_section(m)]
    return rest[-max(1, len(said) + sum(message.text == DROPPED for message in messages)) :]


def _unanswered(messages: Sequence[Message]) -> list[Message]:
    return list(takewhile(lambda message: message.role != "assistant", reversed(messages)))[::-1]


def _is_section(message: Message) -> bool:
    return message.source.startswith("section:")


def _is_users(message: Message) -> bool:
    return message.role == "user" and not message.source


def _dropped(message: Message) -> Message:
    calls = tuple(evolve(call, arguments="{}") for call in message.calls)
    source = "repair" if message.role == "user" else ""
    return evolve(message, text=DROPPED, reasoning="", images=(), calls=calls, source=source)


def _label(message: Message, messages: Sequence[Message]) -> str:
    if message.role == "tool":
        call = next(c for m in reversed(messages) for c in m.calls if c.id == message.call_id)
        kind, text = _("the result of {what}"), f"{call.name} {call.arguments}"
    elif message.role == "assistant":
        kind, text = _("the reply “{what}”"), message.text or message.reasoning
    elif message.source:
        kind, text = _("the added text “{what}”"), message.text.removeprefix("<system-reminder>")
    else:
        kind, text = _("your message “{what}”"), message.text
    return kind.format(what=printable(gist(text, EXCERPT_CHARACTERS)))
