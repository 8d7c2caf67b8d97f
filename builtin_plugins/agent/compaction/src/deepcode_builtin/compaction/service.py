"""Says when to compact. It runs before every step, so the work itself loads only when it is due."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from deepcode_sdk import Context, Message, Setting
from deepcode_sdk.context_window import ContextWindow, Levels
from deepcode_sdk.i18n import translator

if TYPE_CHECKING:
    from deepcode_builtin.compaction.folder import Folder

_ = translator(__file__)
RATIOS = (
    Setting("toolResultSnipRatio", float, 0.6, "From this share, old tool output is cut short."),
    Setting("compactRatio", float, 0.8, "From this share, old tool calls are removed."),
    Setting("compactForceRatio", float, 0.9, "At this share, the conversation is summarised."),
)
SMALLEST_WINDOW = 4_000


class Keeper:
    """The `Compactor`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._window = ctx, ctx.get(ContextWindow)

    @cached_property
    def folder(self) -> Folder:
        from deepcode_builtin.compaction.folder import Folder

        return Folder(self._ctx, self)

    def limit(self) -> int:
        """The tokens that the levels are shares of."""
        wanted: int = self._ctx.settings["autoCompactWindow"]
        return min(self._window.fill().room, max(wanted, SMALLEST_WINDOW))

    def levels(self) -> Levels | None:
        if not self._ctx.settings["autoCompactEnabled"]:
            return None
        limit = self.limit()
        snip, prune, summary = (round(limit * self._ratio(setting)) for setting in RATIOS)
        return Levels(min(snip, prune, summary), min(prune, summary), summary)

    def due(self) -> bool:
        return bool((levels := self.levels()) and self._window.fill().used >= levels.snip)

    @property
    def unannounced(self) -> bool:
        return "folder" in vars(self) and self.folder.pending is not None

    async def summarise(
        self, start: int = 0, end: int | None = None, focus: str = ""
    ) -> tuple[Message, ...] | None:
        return await self.folder.on_request(start, end, focus)

    def _ratio(self, setting: Setting) -> float:
        ratio: float = self._ctx.settings[setting.key]
        if 0 < ratio <= 1:
            return ratio
        text = _("{key} must be above 0 and at most 1, so {default} is used.")
        self._ctx.notify(text.format(key=setting.key, default=setting.default), "warning")
        return float(setting.default)
