"""`/batch`: splits a large change into units, and makes each in a worktree of its own."""

from deepcode_sdk import Call, Context, SlashCommand, Verdict, hookimpl, lazy
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import current_mode

_ = translator(__file__)
USED = "batch.used"


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Make a large change in parallel, each part on its own branch.")
    return [SlashCommand("batch", about, lazy(f"{__name__}.fanning:start"), _("CHANGE"))]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if ctx.log.recall(USED):
        lazy(f"{__name__}.fanning:offer")(ctx)


@hookimpl
def deepcode_guard(ctx: Context, call: Call) -> Verdict | None:
    if call.name == "Batch" and ctx.interactive and current_mode(ctx).otherwise == "ask":
        return Verdict("ask", _("Each unit starts an agent in a new worktree."))
    return None
