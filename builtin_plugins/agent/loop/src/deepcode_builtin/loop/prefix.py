"""Keeps what stands before the conversation true to the settings, at the least cost in cache."""

from deepcode_sdk import Context, Epoch, Message, Section, Settings
from deepcode_sdk.models import Models
from deepcode_sdk.text import reminder
from deepcode_sdk.toolbox import Toolbox

_SOURCE = "section:"
_REASONS = {
    "provider": "provider",
    "model": "model",
    "effort": "effort",
    "system": "system prompt",
    "tools": "tools",
}


class Prefix:
    """A change of model, system prompt or tools is a rebase; any other is appended."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._settings: Settings | None = None
        self._seen: tuple[object, str] = (None, "")

    async def refresh(self, new_turn: bool = False) -> None:
        ctx = self._ctx
        unchanged = self._seen[0] is ctx.tools and self._seen[1] == ctx.log.epoch_id
        if unchanged and self._settings is ctx.settings and not new_turn:
            return
        named: dict[str, Section] = {}
        for section in await ctx.hook("deepcode_prompt_sections"):
            named.setdefault(section.name, section)
        sections = sorted((s for s in named.values() if s.text.strip()), key=lambda s: s.order)
        sections = await ctx.hook("deepcode_sections_collected", sections=tuple(sections))
        if self._settings is not ctx.settings:
            self._settle_epoch("\n\n".join(s.text.strip() for s in sections if s.scope == "system"))
        self._tell({s.name: s.text for s in sections if s.scope == "session"})
        self._settings, self._seen = ctx.settings, (ctx.tools, ctx.log.epoch_id)

    def _settle_epoch(self, system: str) -> None:
        ctx, old = self._ctx, self._ctx.log.epoch
        choice, toolbox = ctx.get(Models).choose(), ctx.find(Toolbox)
        tools = toolbox.resident() if toolbox else [tool.spec for tool in ctx.tools.values()]
        new = Epoch(choice.provider, choice.model.id, choice.effort, system, tuple(tools))
        if old is None:
            ctx.log.rebase("start", new)
        elif new != old:
            changed = [n for key, n in _REASONS.items() if getattr(new, key) != getattr(old, key)]
            ctx.log.rebase(", ".join(changed), new)

    def _tell(self, texts: dict[str, str]) -> None:
        """Append each section that the history lacks, or has in another form."""
        log = self._ctx.log
        told = {
            message.source.removeprefix(_SOURCE): message.text
            for message in log.messages
            if message.source.startswith(_SOURCE)
        }
        for name, text in (texts | {name: "" for name in told if name not in texts}).items():
            first = reminder(text)
            again = reminder(f"This replaces the earlier {name} text.\n{text or '(None now.)'}")
            if told.get(name) not in (first, again):
                log.append(Message("user", again if name in told else first, source=_SOURCE + name))
