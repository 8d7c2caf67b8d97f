"""Tells the user about updates: the line in the terminal, and the finding of `deepcode doctor`."""

import asyncio
from collections.abc import Sequence

from deepcode_sdk import Context
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.updates import Status, Updates

_ = translator(__file__)
WATCH_SECONDS = 300
_told: set[str] = set()


def line(status: Status) -> str:
    if status.state == "current":
        text = _("DeepCode {current} is up to date on the {channel} channel.")
    elif status.state == "installed":
        text = _("DeepCode {current} → {version} · installs when you quit")
    elif status.mandatory:
        text = _("DeepCode {current} → {version} mends a security fault · run `deepcode upgrade`")
    else:
        text = _("DeepCode {current} → {version} available · run `deepcode upgrade`")
    return text.format(**status._asdict())


async def watch(ctx: Context) -> None:
    """Each new version gets one line in a run. A failed check gets none."""
    while True:
        status = await ctx.get(Updates).refresh()
        if status.state in ("available", "ready", "installed") and status.version not in _told:
            _told.add(status.version)
            ctx.notify(line(status), "warning" if status.mandatory else "info")
        await asyncio.sleep(WATCH_SECONDS)


async def findings(ctx: Context) -> Sequence[Finding]:
    status = ctx.get(Updates).status()
    if status.state == "off":
        return [Finding("ok", status.problem, source=status.installer)]
    if status.problem:
        return [Finding("warning", status.problem, "deepcode upgrade --check", status.installer)]
    if not status.checked:
        return [Finding("ok", _("No check has been made yet."), source=status.installer)]
    return [Finding("warning" if status.mandatory else "ok", line(status), source=status.installer)]
