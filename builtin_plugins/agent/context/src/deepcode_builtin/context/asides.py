"""`/btw` and `/recap`: questions that are asked on the warm prefix and leave no trace in it."""

from deepcode_sdk import Context, DeepCodeError, Display, Epoch, Message
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.text import reminder

_ = translator(__file__)
ATTEMPTS = 2
_ASIDE = (
    "This is a side question from the user. Answer it briefly from what you already know. "
    "Tools will not run, so call none, and do not go on with the task."
)
_RECAP = (
    "Recap this session in a few lines, in the language of my earlier messages: the goal, what is "
    "done, what is left, and anything that you need from me."
)


async def btw(ctx: Context, question: str) -> Display:
    if not question:
        raise DeepCodeError(_("Give the question too: /btw what does this flag do?"))
    return await _ask(ctx, "btw", question)


async def recap(ctx: Context, arguments: str) -> Display | str:
    if ctx.log.epoch is None:
        return _("There is nothing to recap yet.")
    return await _ask(ctx, "recap", f"{_RECAP}\n{arguments}".strip())


async def _ask(ctx: Context, purpose: str, question: str) -> Display:
    epoch = None
    if ctx.log.epoch is None:
        provider, model, effort = ctx.get(Models).choose()
        epoch = Epoch(provider, model.id, effort)
    extra = [Message("user", f"{reminder(_ASIDE)}\n{question}")]
    for _attempt in range(ATTEMPTS):
        reply = await ctx.complete(purpose, extra, epoch)
        if reply.text.strip() and not reply.calls:
            return Display("markdown", reply.text.strip())
        extra.append(Message("user", reminder("No tools here. Answer in words."), source=purpose))
    raise DeepCodeError(_("The model could not answer without tools. Ask in the conversation."))
