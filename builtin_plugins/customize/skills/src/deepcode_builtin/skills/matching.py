"""Asks the cheapest model which skills fit a message, and loads them with it."""

import re

from attrs import evolve

from deepcode_builtin.skills import forking, skills_of
from deepcode_builtin.skills.listing import lines
from deepcode_sdk import Context, Epoch, Message, ModelError, Prompt
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
MAX_MATCHES = 3
MAX_PROMPT_CHARS = 4_000


async def with_matches(ctx: Context, prompt: Prompt) -> Prompt | None:
    skills = skills_of(ctx)
    entries = {e.name: e for e in skills.catalogue.entries.values() if e.for_model and not e.paths}
    if skills.used or not entries or "Skill" not in ctx.tools:
        return None
    listed = lines(list(entries.values()), ctx.settings["skills.listingTokens"])
    choice = ctx.get(Models).choose("haiku", "off")
    system = f"{prompt_file(__file__, 'matching.md')}\n\n{listed}"
    epoch = Epoch(choice.provider, choice.model.id, choice.effort, system)
    asked = [Message("user", prompt.text[:MAX_PROMPT_CHARS])]
    try:
        reply = await ctx.complete("skills", asked, epoch, max_tokens=100)
    except ModelError as error:
        ctx.notify(_("Skills were not matched: {error}").format(error=error), "warning")
        return None
    names = [name for name in re.findall(r"""[^\s,"'`\[\]]+""", reply.text) if name in entries]
    for name in list(dict.fromkeys(names))[:MAX_MATCHES]:
        # A sub-agent would set to work at once, and knows nothing of the task.
        if forking.assignment(ctx, entries[name].head) is None:
            result = await ctx.call("Skill", {"skill": name}, origin="skill", ask=False)
            if not result.is_error:
                prompt = evolve(prompt, context=(*prompt.context, result.text))
    return prompt
