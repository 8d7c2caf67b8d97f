"""`/context`: what fills the window, part by part."""

from collections import Counter

from deepcode_builtin.context.meter import estimate_message, estimate_tools
from deepcode_sdk import Context, Display
from deepcode_sdk.context_window import Compactor, ContextWindow, short
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens

_ = translator(__file__)
NAMED_TOOLS = 5


async def show(ctx: Context, arguments: str) -> Display | str:
    used, window, _room = ctx.get(ContextWindow).fill()
    if not (parts := _parts(ctx)):
        return _("Nothing has been sent yet. The window holds {window} tokens.").format(
            window=short(window)
        )
    total = parts.total()
    rows = tuple(
        (label, f"{size / total:.4f}", short(round(used * size / total)))
        for label, size in parts.items()
    )
    title = _("Context: {used} of {window} tokens ({share:.1%})")
    title = title.format(used=short(used), window=short(window), share=used / window)
    return Display("bars", _outlook(ctx), title, rows)


def _parts(ctx: Context) -> Counter[str]:
    """The size of each part. Only their proportions count: the service gives the total."""
    parts: Counter[str] = Counter()
    if (epoch := ctx.log.epoch) is None:
        return parts
    parts[_("System prompt")] = estimate_tokens(epoch.system)
    parts[_("Tool definitions")] = estimate_tools(epoch.tools)
    outputs: Counter[str] = Counter()
    names: dict[str, str] = {}
    for message in ctx.log.messages:
        size = estimate_message(message)
        if message.role == "tool":
            outputs[names[message.call_id]] += size
        elif message.role == "assistant":
            names = {call.id: call.name for call in message.calls}
            thought = estimate_tokens(message.reasoning)
            parts.update({_("Replies and calls"): size - thought, _("Thinking"): thought})
        else:
            parts[_label(message.source)] += size
    for place, (name, size) in enumerate(outputs.most_common()):
        named = _("Output of {tool}").format(tool=name)
        parts[named if place < NAMED_TOOLS else _("Output of other tools")] += size
    return +parts


def _label(source: str) -> str:
    if source.startswith("section:"):
        return _("Standing text: {name}").format(name=source.removeprefix("section:"))
    labels = {
        "": _("Your messages"),
        "pin": _("Your messages"),
        "context": _("Attachments"),
        "summary": _("Summary"),
    }
    return labels.get(source, _("Reminders"))


def _outlook(ctx: Context) -> str:
    if not (compactor := ctx.find(Compactor)) or not (levels := compactor.levels()):
        return _("Automatic compaction is off.")
    text = _("Old output is snipped from {snip}, pruned from {prune} and summarised at {summary}.")
    return text.format_map({name: short(level) for name, level in levels._asdict().items()})
