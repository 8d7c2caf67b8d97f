"""Gets a summary from the model, and makes sure that it is one."""

import re
from collections.abc import Sequence

from deepcode_builtin.compaction.history import History
from deepcode_sdk import Context, DeepCodeError, Message, ModelError, Reply
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens, prompt_file, reminder

_ = translator(__file__)
ATTEMPTS = 2
OVERFLOWS = 3
SHORTEST_TOKENS = 5
_WORDS = (150, 3_000)
_AGAIN = "Your last try was unusable. Write only the summary, complete, and shorter. Call no tools."


async def write(ctx: Context, history: History, notes: Sequence[str], fits: bool = True) -> str:
    """A summary of the history, or a `DeepCodeError`.

    It is asked for on the warm prefix, unless that does not fit: then on a copy cut down to size.
    """
    words = min(max(history.spare // 20, _WORDS[0]), _WORDS[1])
    request = [prompt_file(__file__, "summary.md").format(words=words), *filter(None, notes)]
    tokens = None if fits else _copy_size(ctx, history, history.loose)
    failures = overflows = 0
    while True:
        ask = Message("user", reminder("\n\n".join(request)), source="compact")
        try:
            reply = await _complete(ctx, history, ask, tokens)
        except ModelError as error:
            if error.kind != "overflow" or (overflows := overflows + 1) > OVERFLOWS:
                raise
            tokens = _copy_size(ctx, history, history.loose if tokens is None else tokens // 2)
            continue
        text = _extract(reply.text)
        if not (fault := _fault(reply, text, history)):
            return text
        if (failures := failures + 1) == ATTEMPTS:
            raise DeepCodeError(fault)
        request.append(_AGAIN)


async def _complete(ctx: Context, history: History, ask: Message, tokens: int | None) -> Reply:
    if tokens is None:
        return await ctx.complete("compact", [ask])
    copy = [*history.standing, *history.fitted(history.steps, tokens), ask]
    return await ctx.complete("compact", copy, ctx.log.epoch)


def _copy_size(ctx: Context, history: History, refused: int) -> int:
    return int(0.8 * min(refused, ctx.get(ContextWindow).fill().room - history.fixed))


def _extract(text: str) -> str:
    """The text between the tags. Models leave the tags out, and summaries may quote them."""
    found = re.search(r"<summary>(.*)</summary>", text, re.DOTALL)
    return (found[1] if found else text.replace("<summary>", "")).strip()


def _fault(reply: Reply, text: str, history: History) -> str:
    if reply.calls or re.search(r"<[｜|]+DSML[｜|]+ ?invoke", text):
        return _("The model called a tool instead of writing a summary.")
    if reply.finish != "stop" or ("<summary>" in reply.text and "</summary>" not in reply.text):
        return _("The model's summary was cut off.")
    if estimate_tokens(text) < SHORTEST_TOKENS:
        return _("The model's summary was empty.")
    if estimate_tokens(text) > history.spare // 2:
        return _("The model's summary was too long to help.")
    return ""
