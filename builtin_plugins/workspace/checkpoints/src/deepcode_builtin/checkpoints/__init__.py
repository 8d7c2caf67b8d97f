"""Records what the agent changes in files, by whatever means, and restores them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from deepcode_sdk import Call, Context, Service, Setting, SlashCommand, ToolResult, hookimpl, lazy
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import Permissions
from deepcode_sdk.protocol import Appended, CallStarted, Event

if TYPE_CHECKING:
    from deepcode_builtin.checkpoints.recorder import Recorder

_ = translator(__file__)
# Keys in the session's log. By them the hooks know, importing nothing, that they have work.
COUNT, OPEN = "checkpoints.1", "checkpoints.1:open"


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Checkpoints, lazy("deepcode_builtin.checkpoints.service:shared"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting("checkpoints.enabled", bool, True, "Record changes to files, for /rewind."),
        Setting("checkpoints.commands", bool, True, "Scan the project around commands too."),
        Setting("checkpoints.maxFileMB", int, 10, "A scan copies no larger file."),
        Setting("checkpoints.maxFiles", int, 200_000, "A folder with more is not scanned."),
        Setting("checkpoints.maxStoreMB", int, 2_000, "The size of a project's checkpoints."),
    ]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    about = _("Show what the agent has changed in this session.")
    run = lazy("deepcode_builtin.checkpoints.command:diff")
    return [SlashCommand("diff", about, run, _("[PATH]"), immediate=True, rank=15)]


@hookimpl
async def deepcode_before_call(ctx: Context, call: Call) -> None:
    if not call.effects or not enabled(ctx):
        return
    rules = ctx.find(Permissions)
    if rules and not rules.read_only(call) and (recorder := _recorder(ctx)):
        await recorder.before(ctx, call)


@hookimpl(trylast=True)  # so that what a formatter does to the result is the call's doing too
async def deepcode_after_call(ctx: Context, call: Call, result: ToolResult) -> None:
    if ctx.lineage[-1].log.recall(OPEN) and (recorder := _recorder(ctx)):
        await recorder.after(ctx, call, result)


@hookimpl
async def deepcode_session_start(ctx: Context) -> None:
    await _settle(ctx)


@hookimpl
async def deepcode_user_input(ctx: Context) -> None:
    await _settle(ctx)


@hookimpl
async def deepcode_session_end(ctx: Context) -> None:
    await _settle(ctx)


@hookimpl
def deepcode_event(ctx: Context, event: Event) -> None:
    if isinstance(event, Appended) and event.message.role == "user" and not ctx.parent:
        if ctx.log.recall(COUNT) and (recorder := _recorder(ctx)):
            recorder.mark(event.message)
    elif isinstance(event, CallStarted):
        # The model reads before it writes. A script would pay at its exit for a copy it never used.
        early = ctx.interactive and event.call.origin == "model" and enabled(ctx)
        if early and (recorder := _recorder(ctx)):
            recorder.prepare(ctx)


def enabled(ctx: Context) -> bool:
    settings = ctx.lineage[-1].settings
    return settings["checkpoints.enabled"] and "no_session_persistence" not in settings.options


async def _settle(ctx: Context) -> None:
    if not ctx.parent and ctx.log.recall(OPEN) and (recorder := _recorder(ctx)):
        await recorder.settle()


def _recorder(ctx: Context) -> Recorder | None:
    """The hooks rest if another plugin provides the service."""
    from deepcode_builtin.checkpoints.service import SessionCheckpoints

    service = ctx.find(Checkpoints)
    return service.recorder if isinstance(service, SessionCheckpoints) else None
