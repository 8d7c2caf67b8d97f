"""Plans on `planModel` in a session of its own, so that neither model loses its cache."""

from contextlib import AsyncExitStack

from attrs import evolve

from deepcode_sdk import Context, DeepCodeError, Display, Message, Prompt
from deepcode_sdk import protocol as p
from deepcode_sdk.agents import Agents, Assignment, SubAgent
from deepcode_sdk.models import ModelChoice, Models
from deepcode_sdk.permissions import MODE
from deepcode_sdk.text import reminder

CATCH_UP_CHARS = 40_000
_SPOKEN = ("", "plan", "summary")


class Planner:
    """`volunteered` says that the model, and not the user, has turned plan mode on."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._stack = ctx, AsyncExitStack()
        self._agent: SubAgent | None = None
        self._choice: ModelChoice | None = None
        self._told: set[str] = set()
        self.volunteered, self.approved = False, ""
        ctx.listen(self._hear)

    def leads(self, ctx: Context) -> bool:
        """Whether a session may put a plan to the user."""
        return not ctx.parent or (self._agent is not None and ctx is self._agent.ctx)

    def is_wanted(self) -> bool:
        name, models = self._ctx.settings["planModel"], self._ctx.get(Models)
        return bool(name) and models.choose(name) != models.choose()

    async def take(self, prompt: Prompt) -> Prompt | None:
        """Have the planner answer. The session's own model is asked only to carry out a plan."""
        if not self.is_wanted():
            return None
        ctx, asked = self._ctx, Message("user", prompt.text, images=prompt.images)
        try:
            news = await self._consult(prompt)
        except BaseException:
            ctx.log.append(asked)  # whatever stopped the planner, the request stays on record
            self._told.add(asked.id)
            raise
        if self.approved:
            return evolve(prompt, context=(*prompt.context, news))
        shown = Display("markdown", news)
        told = Message("user", reminder(f"The planner answered:\n{news}"), source="plan")
        for message in asked, evolve(told, display=shown):
            ctx.log.append(message)
            self._told.add(message.id)
        ctx.emit(p.Shown(shown))
        return evolve(prompt, handled=True)

    async def stand_in(self) -> str:
        """Plan for the session's model, which has asked for plan mode in mid-turn."""
        news = await self._consult(Prompt("Plan the work that the user last asked for."))
        return news if self.approved else f"Pass the planner's answer on to the user:\n{news}"

    async def aclose(self) -> None:
        await self._stack.aclose()

    async def _consult(self, prompt: Prompt) -> str:
        agent, self.approved = await self._open(), ""
        if prompt.images:
            agent.ctx.log.append(Message("user", "(Attached.)", images=prompt.images))
        notes = map(reminder, filter(None, [self._catch_up(), *prompt.context]))
        report = await agent.run("\n\n".join([*notes, prompt.text]))
        if self.approved:
            return f"Plan mode is off. Carry out this approved plan:\n\n{self.approved}"
        if report.outcome != "done":
            raise DeepCodeError(report.text, report.outcome)
        return report.text

    async def _open(self) -> SubAgent:
        ctx = self._ctx
        choice = ctx.get(Models).choose(ctx.settings["planModel"])
        if self._agent is None or choice != self._choice:
            await self._stack.aclose()
            settings = {
                "model": f"{choice.provider}:{choice.model.id}",
                "effortLevel": choice.effort,
            }
            work = Assignment(settings=settings, read_only=True, internal=True)
            self._agent = await self._stack.enter_async_context(ctx.get(Agents).open(work))
            self._choice, self._told = choice, set()
            self._agent.ctx.listen(self._show)
        return self._agent

    def _catch_up(self) -> str:
        """What has been said in the main session since the planner last heard of it."""
        said = [m for m in self._ctx.log.messages if m.id not in self._told and m.text.strip()]
        said = [m for m in said if m.role != "tool" and m.source in _SPOKEN]
        self._told |= {message.id for message in said}
        text = "\n\n".join(f"{m.source or m.role}: {m.text}" for m in said)[-CATCH_UP_CHARS:]
        return text and f"The conversation so far, without its tool calls:\n\n{text}"

    def _show(self, event: p.Event) -> None:
        """The planner's steps are the session's own."""
        if isinstance(event, p.CallStarted | p.CallOutput | p.CallFinished):
            self._ctx.emit(event)

    def _hear(self, event: p.Event) -> None:
        if isinstance(event, p.Configure) and event.key == MODE:
            self.volunteered = False
