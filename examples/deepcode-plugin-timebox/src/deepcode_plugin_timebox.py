"""A countdown in the status line, set with `/timebox`."""

import math
import time

from deepcode_sdk import Context, DeepCodeError, Setting, SlashCommand, StatusLine, hookimpl


async def _set(ctx: Context, arguments: str) -> str:
    text = arguments.strip() or str(ctx.settings["timebox.minutes"])
    if text == "off":
        ctx.log.remember("timebox", None)
        return "The timebox is off."
    if not text.isdecimal() or text[4:]:
        raise DeepCodeError("Give the minutes, as in /timebox 25, or off.")
    ctx.log.remember("timebox", time.time() + int(text) * 60)  # outlives a restart with --continue
    return f"{int(text)} minutes from now."


async def _render(ctx: Context) -> str:
    if (end := ctx.log.recall("timebox")) is None:
        return ""
    left = math.ceil((end - time.time()) / 60)
    return f"{left} min left" if left > 0 else f"{-left} min over"


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [Setting("timebox.minutes", int, 25, "What /timebox sets when it is given no number.")]


@hookimpl
def deepcode_commands() -> list[SlashCommand]:
    return [SlashCommand("timebox", "Start a countdown.", _set, "[MINUTES | off]", immediate=True)]


@hookimpl
def deepcode_statuslines() -> list[StatusLine]:
    return [StatusLine("timebox", _render)]
