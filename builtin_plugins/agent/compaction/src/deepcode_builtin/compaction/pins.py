"""`/pin` and `/unpin`: messages that every compaction keeps word for word."""

from deepcode_sdk import Context, DeepCodeError, Display, Message
from deepcode_sdk.i18n import translator

_ = translator(__file__)
_NOTE = "A note to keep in mind from now on: "
_SHOWN_CHARACTERS = 70


def pinned(ctx: Context) -> dict[str, Message]:
    """The pinned messages that are in the history, by id."""
    names = set(ctx.log.recall("pins", ()))
    return {message.id: message for message in ctx.log.messages if message.id in names}


async def pin(ctx: Context, note: str) -> str:
    if note:
        message = Message("user", _NOTE + note, source="pin", display=Display("text", note))
        ctx.log.append(message)
    elif answers := [m for m in ctx.log.messages if m.role == "assistant" and not m.calls]:
        message = answers[-1]
    else:
        raise DeepCodeError(_("There is no answer to pin yet. To pin a note: /pin use tabs"))
    ctx.log.remember("pins", [*{**pinned(ctx), message.id: message}])
    return _("Pinned: {text}").format(text=_line(message))


async def unpin(ctx: Context, which: str) -> Display | str:
    pins = {str(number): message for number, message in enumerate(pinned(ctx).values(), 1)}
    if not pins:
        return _("Nothing is pinned.")
    if not which:
        rows = ((_("Number"), _("Pinned")), *((n, _line(message)) for n, message in pins.items()))
        return Display("table", _("To take one off: /unpin 1, or /unpin all"), rows=rows)
    if which != "all" and which not in pins:
        raise DeepCodeError(_("There is no pin {name}. /unpin lists them.").format(name=which))
    left = [message.id for number, message in pins.items() if which not in ("all", number)]
    ctx.log.remember("pins", left)
    return _("Pins left: {count}.").format(count=len(left))


def _line(message: Message) -> str:
    text = " ".join(message.text.removeprefix(_NOTE).split())
    return text[:_SHOWN_CHARACTERS] + ("…" if text[_SHOWN_CHARACTERS:] else "")
