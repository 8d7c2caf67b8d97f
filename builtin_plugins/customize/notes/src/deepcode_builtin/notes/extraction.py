"""Asks the model for lasting facts when a session ends, on the warm prefix."""

import asyncio
import re
from contextlib import suppress

from deepcode_builtin.notes.notebook import Notebook
from deepcode_sdk import Context, DeepCodeError, Message
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file, reminder

_ = translator(__file__)
MAX_FACTS = 5
MAX_FACT_CHARS = 400
TIMEOUT_SECONDS = 45
_DONE = "notes.1:extracted"


async def extract(ctx: Context) -> None:
    """Only after a finished answer that is new: a user who interrupts wants to leave."""
    last = next(iter(ctx.log.messages[-1:]), None)
    if not last or last.role != "assistant" or last.calls or ctx.log.recall(_DONE) == last.id:
        return
    question = Message("user", reminder(prompt_file(__file__, "extraction.md")), source="notes")
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            reply = await ctx.complete("notes", [question])
    except (DeepCodeError, TimeoutError) as error:
        reason = str(error) or _("The model took too long.")
        ctx.notify(_("No notes were taken. {reason}").format(reason=reason), "warning")
        return
    ctx.log.remember(_DONE, last.id)
    facts = re.findall(rf"(?m)^- (\S.{{0,{MAX_FACT_CHARS}}})$", reply.text)
    for fact in facts[:MAX_FACTS] if reply.finish == "stop" else ():
        with suppress(DeepCodeError):  # one that holds a secret is dropped
            if Notebook(ctx).add(fact):
                ctx.notify(_("Noted: {fact}").format(fact=fact))
