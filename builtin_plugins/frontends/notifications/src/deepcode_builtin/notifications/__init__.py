"""Tells the user, on the desktop or in the terminal, when they are needed or work has ended."""

from typing import Annotated

from deepcode_sdk import Context, Service, Setting, Tool, ToolError, hookimpl, lazy, tool
from deepcode_sdk.notifications import Notifier


@tool(name="PushNotification", effects=(), deferred=True)
async def push(ctx: Context, message: Annotated[str, "One short line of plain text."]) -> str:
    """Alert the user. Use it when they asked to be told, or may be away and must act. They are
    told of questions and of the end of long work anyway."""
    if not message.strip():
        raise ToolError("The message is empty.")
    if await ctx.lineage[-1].get(Notifier).send("push_notification", message):
        return "Sent."
    return "Not shown: notifications are off, unavailable or too frequent. Say it in your answer."


@hookimpl
def deepcode_tools() -> list[Tool]:
    return [push]


@hookimpl
def deepcode_services() -> list[Service]:
    return [Service(Notifier, lazy(f"{__name__}.notifier:SessionNotifier"))]


@hookimpl
def deepcode_settings() -> list[Setting]:
    ours = "auto", "system", "terminal", "none"
    claudes = "terminal_bell", "iterm2", "iterm2_with_bell", "kitty", "ghostty"
    channels = (*ours, *claudes, "notifications_disabled")
    where = "Where notifications go: auto, system, terminal or none."
    return [
        Setting("preferredNotifChannel", str, "auto", where, choices=channels, claude=True),
        Setting("notifyAfterSeconds", float, 20, "How long you are away before you are notified."),
        Setting("idleNotificationSeconds", float, 60, "The wait before an idle Notification."),
    ]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if ctx.interactive and not ctx.parent:
        ctx.get(Notifier)


@hookimpl(tryfirst=True)
async def deepcode_session_end(ctx: Context) -> None:
    if ctx.interactive and not ctx.parent:
        from deepcode_builtin.notifications.notifier import SessionNotifier

        if isinstance(notifier := ctx.get(Notifier), SessionNotifier):
            await notifier.settle()
