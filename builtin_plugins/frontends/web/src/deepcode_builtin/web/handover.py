"""`/desktop`: opens the window on the terminal's session, and leaves the terminal."""

import asyncio
import subprocess
import sys

from deepcode_builtin.web.command import SERVER_MODULES
from deepcode_sdk import Choice, Context, DeepCodeError, Question, SlashCommand, Store, extras
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import flags_lost_on_resuming
from deepcode_sdk.tasks import Tasks

_ = translator(__file__)


async def run(ctx: Context, arguments: str) -> None:
    """The terminal stays until the window is open, so a failure loses nothing."""
    extras.require("desktop", *SERVER_MODULES, "webview")
    saved = ctx.get(Store).saved
    if not saved and "no_session_persistence" in ctx.settings.options:
        raise DeepCodeError(_("This session is not saved, so it cannot move to the window."))
    if (tasks := ctx.find(Tasks)) and any(job.status == "running" for job in tasks.jobs()):
        raise DeepCodeError(_("Background jobs would end with the terminal. Stop them first."))
    if not await _may_lose_flags(ctx):
        return
    command = [sys.executable, "-P", "-m", "deepcode", "desktop", "--handover"]
    command += [f"--workspace={ctx.project}", *[f"--resume={ctx.session_id}"] * saved]
    ctx.notify(_("Opening the window…"))
    # Not asyncio's: its transport would end the window together with this process.
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    try:
        said = (await asyncio.to_thread(process.stdout.read)).decode(errors="replace")
    except asyncio.CancelledError:
        process.terminate()
        raise
    process.stdout.close()
    last = "".join(said.splitlines()[-1:])
    if last != "open":
        await asyncio.to_thread(process.wait)
        raise DeepCodeError(last.removeprefix("deepcode: ") or _("The window did not open."))
    await ctx.registry.all(SlashCommand)["exit"].run(ctx, "")


async def _may_lose_flags(ctx: Context) -> bool:
    """They may be the session's limits. In the window they would hold for every session."""
    if not (flags := [flag for flag in flags_lost_on_resuming() if flag != "--workspace"]):
        return True
    text = _("The window will not have the flags that you started with ({flags}).")
    choices = Choice("no", _("Stay in the terminal")), Choice("yes", _("Go on without them"))
    answer = await ctx.ask(Question(text.format(flags=", ".join(flags)), choices))
    return answer is not None and "yes" in answer.choices
