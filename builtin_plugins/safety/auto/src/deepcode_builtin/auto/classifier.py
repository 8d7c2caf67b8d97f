"""Asks the model whether a call is to be allowed, asked about or denied."""

import asyncio
from contextvars import ContextVar

from deepcode_sdk import Call, Context, DeepCodeError, Verdict
from deepcode_sdk.i18n import translator
from deepcode_sdk.review import case_of, reviewer_epoch, ruling
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
MAX_ANSWER_TOKENS = 300
_DECISIONS = ("allow", "soft_deny", "hard_deny")
# A child's call comes here again for each ancestor, in the same task.
_latest: ContextVar[tuple[Call, Verdict] | None] = ContextVar("auto_latest", default=None)


async def classify(ctx: Context, call: Call, verdict: Verdict) -> Verdict:
    if (latest := _latest.get()) is None or latest[0] != call:
        _latest.set(latest := (call, await _judge(ctx, call, verdict)))
    return latest[1]


async def _judge(ctx: Context, call: Call, verdict: Verdict) -> Verdict:
    settings = ctx.lineage[-1].settings
    system = prompt_file(__file__, "classifier.md")
    for name in "environment", *_DECISIONS:
        if notes := [f"- {note}" for note in settings[f"autoMode.{name}"] if note != "$defaults"]:
            system += "\n".join([f"\n\nThe user's own list for {name}:", *notes])
    try:
        async with asyncio.timeout(settings["autoMode.timeoutSeconds"]):
            epoch = reviewer_epoch(ctx, settings["autoMode.model"], system)
            case = case_of(ctx, call, verdict.labels)
            reply = await ctx.complete("auto", [case], epoch, MAX_ANSWER_TOKENS)
        decision, reason = ruling(reply.text, _DECISIONS)
    except (DeepCodeError, TimeoutError, ValueError) as error:
        text = _("Auto mode could not judge this: {problem}")
        return Verdict(
            settings["autoMode.fallback"], text.format(problem=str(error) or _("it timed out"))
        )
    ctx.log.note("review", by="auto", id=call.id, decision=decision, reason=reason)
    if decision == "hard_deny":
        return Verdict("deny", f"Auto mode refused: {reason} Do not try it another way.")
    return Verdict(
        "allow" if decision == "allow" else "ask", _("Auto mode: {reason}").format(reason=reason)
    )
