"""The `Notifier` service, and the moments of a session at which it speaks by itself."""

import asyncio
import shutil
import sys
import time
from collections import deque
from collections.abc import Awaitable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk import protocol as p
from deepcode_sdk.hooks import fire
from deepcode_sdk.i18n import translator
from deepcode_sdk.shell import Command, Shell
from deepcode_sdk.text import gist, printable

_ = translator(__file__)
MAX_CHARS, MAX_A_MINUTE, CLOSING_SECONDS = 200, 10, 1.5
_TITLE = "DeepCode"
_SCRIPT = (
    "on run argv",
    "display notification (item 2 of argv) with title (item 1 of argv)",
    "end run",
)
_in_hook: ContextVar[bool] = ContextVar("in_notification_hook", default=False)


class SessionNotifier:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._shown: deque[float] = deque(maxlen=MAX_A_MINUTE)
        self._calls: set[str] = set()
        self._seen_at = time.monotonic()
        self._question = ""
        self._firing: asyncio.Future[Any] | None = None
        self._idle: asyncio.Future[None] | None = None
        if ctx.interactive and not ctx.parent:
            ctx.listen(self._hear)

    async def send(self, kind: str, message: str) -> bool:
        alert = await self._through_hooks(kind, message)
        return alert is not None and await self._show(alert)

    async def settle(self) -> None:
        """Give the last notification a moment, before the session closes."""
        if self._firing:
            await asyncio.wait([self._firing], timeout=CLOSING_SECONDS)

    def _hear(self, event: p.Event) -> None:
        ctx = self._ctx
        match event:
            case p.TurnStarted():
                self._seen_at = time.monotonic()
                if self._idle:
                    self._idle.cancel()
            case p.CallStarted(call):
                self._calls.add(call.id)
            case p.CallFinished(call):
                self._calls.discard(call.id)
            case p.Asked(name, question) if not _in_hook.get():
                self._question = name
                text = _("DeepCode has a question for you")
                if question.call:
                    text = _("DeepCode needs your permission to use {tool}")
                    text = text.format(tool=question.call.name)
                if question.call or self._calls or self._away_in() <= 0:  # not the user's menus
                    self._firing = ctx.background(self._through_hooks("permission_prompt", text))
                    ctx.background(self._asked(name, self._firing))
            case p.Settled():
                self._question, self._seen_at = "", time.monotonic()
            case p.TurnEnded(outcome, text):
                self._idle = ctx.background(self._wait())
                if text and outcome != "cancelled" and self._away_in() <= 0:
                    kind = "turn_complete" if outcome == "done" else "turn_failed"
                    self._firing = ctx.background(self.send(kind, text))

    def _away_in(self) -> float:
        return float(self._seen_at + self._ctx.settings["notifyAfterSeconds"] - time.monotonic())

    async def _asked(self, name: str, firing: Awaitable[p.Alert | None]) -> None:
        """Hooks hear of a question at once; the user, if it is still open once they seem away."""
        if alert := await firing:
            await asyncio.sleep(self._away_in())
            if self._question == name:
                await self._show(alert)

    async def _wait(self) -> None:
        await asyncio.sleep(self._ctx.settings["idleNotificationSeconds"])
        await self._through_hooks("idle_prompt", _("DeepCode is waiting for your input"))

    async def _through_hooks(self, kind: str, message: str) -> p.Alert | None:
        token = _in_hook.set(True)  # a hook that needs approval must not set itself off again
        try:
            fields = {"notification_type": kind, "message": _line(message), "title": _TITLE}
            outcome = await fire(self._ctx, "Notification", **fields)
        finally:
            _in_hook.reset(token)
        if outcome.decision == "deny":
            return None
        title, text = (_line(str(outcome.output.get(k) or fields[k])) for k in ("title", "message"))
        return p.Alert(title, text)

    async def _show(self, alert: p.Alert) -> bool:
        ctx, now = self._ctx, time.monotonic()
        channel = ctx.settings["preferredNotifChannel"]
        too_many = len(self._shown) == MAX_A_MINUTE and now - self._shown[0] < 60
        if channel in ("none", "notifications_disabled") or too_many:
            return False
        self._shown.append(now)
        desktop = channel == "system" or (channel == "auto" and not ctx.interactive)
        if desktop and await self._on_desktop(alert):
            return True
        ctx.emit(alert)
        return ctx.interactive

    async def _on_desktop(self, alert: p.Alert) -> bool:
        argv = desktop_command(alert, sys.platform)
        if shutil.which(argv[0]):
            with suppress(DeepCodeError):
                return not (await self._ctx.get(Shell).run(Command(argv), timeout=10)).code
        return False


def desktop_command(alert: p.Alert, platform: str) -> list[str]:
    """The words are arguments, never code. notify-send reads markup and backslashes in a body."""
    if platform == "darwin":
        script = (word for line in _SCRIPT for word in ("-e", line))
        return ["osascript", *script, "--", alert.title, alert.text]
    escapes = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "\\\\"})
    return ["notify-send", f"--app-name={_TITLE}", "--", alert.title, alert.text.translate(escapes)]


def _line(text: str) -> str:
    return printable(gist(text, MAX_CHARS))
