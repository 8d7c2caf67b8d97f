"""Runs a `!command`, and adds it and its output to the history.

It is the user's own act, as in their terminal, so it meets neither the gate nor the sandbox: those
hold the model. That is sound only for a prompt that is `typed`.
"""

import asyncio
import os

from attrs import evolve

from deepcode_sdk import Call, Context, DeepCodeError, Display, Message, Prompt, ToolResult
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import CallFinished, CallOutput, CallStarted
from deepcode_sdk.shell import Command, Finished, Shell, script

_ = translator(__file__)
MAX_OUTPUT_BYTES = 30_000
_ANSWER = "The user ran this command themselves. It asks nothing of you."


async def run(ctx: Context, prompt: Prompt) -> Prompt:
    line = prompt.text[1:].strip()
    if not line or "\0" in line:
        raise DeepCodeError(_("Type a command after the !, as in: !git status"))
    credentials = ctx.find(Credentials)
    mask = credentials.mask if credentials else str
    name = f"user_{os.urandom(8).hex()}"
    call = Call(name, "Bash", {"command": mask(line)}, origin="user")
    ctx.emit(CallStarted(call, mask(line)))
    try:
        finished = await ctx.get(Shell).run(
            Command(script(f"exec 2>&1; {line}")),
            timeout=None,
            limit=MAX_OUTPUT_BYTES,
            log=(log := ctx.scratch / "attachments" / f"{name}.log"),
            on_output=lambda text: ctx.emit(CallOutput(name, text)),
            survive_cancel=True,
        )
    except BaseException:
        ctx.emit(CallFinished(call, ToolResult("", is_error=True, summary=_("not run"))))
        raise
    output = mask(finished.stderr + finished.stdout).rstrip()
    failed, shown = bool(finished.code or finished.stopped), Display("text", output)
    ctx.emit(CallFinished(call, ToolResult(output, failed, (), _summary(finished), shown)))
    transcript = f"$ {mask(line)}\n{output}".rstrip()
    notes = ["Interrupted" if finished.stopped else f"Exit code {finished.code}"]
    if finished.omitted and log.exists():
        notes.append(f"the whole output is in {log}")
    text = f"{_ANSWER}\n{transcript}\n[{'; '.join(notes)}]"
    ctx.log.append(Message("user", text, source="shell", display=Display("text", transcript)))
    if finished.stopped:
        raise asyncio.CancelledError
    return evolve(prompt, handled=True)


def _summary(finished: Finished) -> str:
    if finished.stopped:
        return _("interrupted")
    return _("exit code {code}").format(code=finished.code) if finished.code else ""
