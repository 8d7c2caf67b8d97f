"""What the line under the composer and the inspector say of a session, beyond its state."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from deepcode_sdk import Context, StatusLine
from deepcode_sdk.context_window import Compactor, ContextWindow
from deepcode_sdk.text import printable

STATUS_SECONDS, MAX_STATUS = 5, 500
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


async def details(ctx: Context) -> dict[str, Any]:
    """Tokens by part, the level of the next summary, and the plugins' status line."""
    parts = await asyncio.gather(*(_status(ctx, p) for p in ctx.registry.all(StatusLine).values()))
    found: dict[str, Any] = {"status": " · ".join(filter(None, parts))}
    if window := ctx.find(ContextWindow):
        said = [m for m in ctx.log.messages if not m.source.startswith("section:")]
        own = (at for at, m in enumerate(said) if m.role == "user" and not m.source)
        start = max(own, default=len(said))
        history, turn = (sum(map(window.tokens, part)) for part in (said[:start], said[start:]))
        system = max(window.fill().used - history - turn, 0)
        found |= {"system": system, "history": history, "turn": turn}
    if (compactor := ctx.find(Compactor)) and (levels := compactor.levels()):
        found["compaction"] = levels.summary
    return found


async def _status(ctx: Context, line: StatusLine) -> str:
    with suppress(Exception):  # one plugin's part must not cost the others theirs
        async with asyncio.timeout(STATUS_SECONDS):
            text = await line.render(ctx)
        return printable(" ".join(_COLOUR.sub("", text).split()))[:MAX_STATUS]
    return ""
