"""Has the guardian look at one call, and counts its refusals."""

import asyncio
import json
import os
from pathlib import Path

from deepcode_sdk import Call, Context, DeepCodeError, Message, ToolCall, ToolSpec, Verdict
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.review import case_of, reviewer_epoch, ruling
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
MAX_REFUSALS = 3
MAX_STEPS = 4
MAX_READS_A_STEP = 5
MAX_ANSWER_TOKENS = 500
MAX_FILE_BYTES = 20_000
_READ = ToolSpec(
    "Read",
    "Read a file of the project.",
    {"type": "object", "properties": {"file_path": {"type": "string"}}, "required": ["file_path"]},
)


async def review(ctx: Context, call: Call) -> Verdict | None:
    effects = ctx.get(Permissions).labels(call)
    if set(effects) <= {"read-in-cwd", "query-git-log", "write-in-cwd"}:
        return None
    try:
        async with asyncio.timeout(ctx.settings["guardian.timeoutSeconds"]):
            decision, reason = await _consult(ctx, case_of(ctx, call, effects))
    except (DeepCodeError, TimeoutError, ValueError) as error:
        text = _("The guardian could not review this: {problem}")
        return Verdict("ask", text.format(problem=str(error) or _("it timed out")), tuple(effects))
    ctx.log.note("review", by="guardian", id=call.id, decision=decision, reason=reason)
    refusals = ctx.log.recall("guardianRefusals", 0) + 1 if decision == "deny" else 0
    ctx.log.remember("guardianRefusals", refusals)
    if decision == "allow":
        return None
    if decision == "ask":
        return Verdict("ask", _("Guardian: {reason}").format(reason=reason), tuple(effects))
    if stop := refusals >= MAX_REFUSALS:
        ctx.notify(
            _("The guardian refused three calls in a row, so the turn was stopped."), "error"
        )
    return Verdict("deny", f"The guardian refused: {reason}", ends_turn=stop)


async def _consult(ctx: Context, case: Message) -> tuple[str, str]:
    system = prompt_file(__file__, "guardian.md")
    epoch, messages = reviewer_epoch(ctx, ctx.settings["guardian.model"], system, [_READ]), [case]
    for _step in range(MAX_STEPS):
        reply = await ctx.complete("guardian", messages, epoch, MAX_ANSWER_TOKENS)
        if not (calls := reply.calls[:MAX_READS_A_STEP]):
            return ruling(reply.text, ("allow", "ask", "deny"))
        messages.append(Message("assistant", reply.text, reply.reasoning, calls))
        messages += [Message("tool", _read(ctx, call), call_id=call.id) for call in calls]
    raise ValueError(f"it had not decided after {MAX_STEPS} steps")


def _read(ctx: Context, call: ToolCall) -> str:
    """The Read tool would count the file as seen by the agent, and might ask the user."""
    rules = ctx.get(Permissions)
    try:
        named = ctx.cwd / json.loads(call.arguments)["file_path"]
        path = Path(os.path.realpath(named))
        inside = any(path.is_relative_to(folder) for folder in rules.folders())
        if call.name == _READ.name and inside and rules.readable(named) and path.is_file():
            with path.open("rb") as file:
                text = file.read(MAX_FILE_BYTES).decode(errors="replace")
                return f"{text}\n[The rest is cut off.]" if file.read(1) else text
    except (ValueError, KeyError, TypeError, OSError):
        pass
    return "That is no file that you may read."
