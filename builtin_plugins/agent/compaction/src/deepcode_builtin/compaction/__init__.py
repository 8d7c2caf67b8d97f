"""Makes room in the context window: snips old output, prunes old steps, then summarises."""

from deepcode_builtin.compaction.service import RATIOS, Keeper
from deepcode_sdk import (
    Context,
    ModelError,
    Needs,
    Rebase,
    Retry,
    Service,
    Setting,
    SlashCommand,
    hookimpl,
    lazy,
)
from deepcode_sdk.context_window import Compactor, ContextWindow
from deepcode_sdk.i18n import translator

_ = translator(__file__)


@hookimpl
def deepcode_services() -> list[Service | Needs]:
    return [Service(Compactor, Keeper), Needs(ContextWindow)]


@hookimpl
def deepcode_settings() -> list[Setting]:
    size = "The most tokens that the levels are shares of; a smaller window counts in its place."
    return [
        Setting("autoCompactEnabled", bool, True, "Compact before the window is full."),
        Setting("autoCompactWindow", int, 500_000, size),
        *RATIOS,
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    async def compact(ctx: Context, focus: str) -> str | None:
        done = await ctx.get(Compactor).summarise(focus=focus)
        return None if done else _("The conversation was left as it is.")

    pin, unpin = (lazy(f"deepcode_builtin.compaction.pins:{name}") for name in ("pin", "unpin"))
    summarise = _("Replace the conversation so far with a summary.")
    keep = _("Keep the last answer, or a note, word for word through compactions.")
    return [
        SlashCommand("compact", summarise, compact, _("[FOCUS]"), rank=10),
        SlashCommand("pin", keep, pin, _("[NOTE]")),
        SlashCommand("unpin", _("Take pins off."), unpin, _("[NUMBER|all]")),
    ]


@hookimpl
async def deepcode_before_step(ctx: Context) -> list[Rebase] | None:
    if (keeper := _keeper(ctx)) and keeper.due() and (rebase := await keeper.folder.at_level()):
        return [rebase]
    return None


@hookimpl
async def deepcode_before_request(ctx: Context, purpose: str) -> None:
    if purpose == "step" and (keeper := _keeper(ctx)) and keeper.unannounced:
        await keeper.folder.announce()


@hookimpl
async def deepcode_request_failed(
    ctx: Context, error: ModelError, attempt: int, purpose: str
) -> Retry | None:
    if error.kind != "overflow" or purpose != "step" or not (keeper := _keeper(ctx)):
        return None
    await keeper.folder.after_overflow(error)
    return Retry(0, attempt + 1)


def _keeper(ctx: Context) -> Keeper | None:
    """The hooks rest if the window is not measured, or another plugin is the `Compactor`."""
    keeper = ctx.find(ContextWindow) and ctx.find(Compactor)
    return keeper if isinstance(keeper, Keeper) else None
