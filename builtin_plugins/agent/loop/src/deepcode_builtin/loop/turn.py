"""One turn: from the user's prompt to the model's answer."""

import asyncio

from deepcode_builtin.loop.prefix import Prefix
from deepcode_sdk import Context, DeepCodeError, Message, ModelError, Prompt, Rebase, Reply
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Delta, Event, Retrying
from deepcode_sdk.text import reminder

_ = translator(__file__)


class AgentLoop:
    """The `Loop`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._prefix = ctx, Prefix(ctx)
        self._streamed: list[str] = []
        ctx.listen(self._hear)

    async def turn(self, prompt: Prompt) -> str:
        ctx = self._ctx
        if prompt.text or prompt.images:
            prompt = await ctx.hook("deepcode_user_input", prompt=prompt)
        if prompt.handled:
            return ""
        # First of all, so that a run with no key leaves no trace.
        await ctx.client(ctx.get(Models).choose().provider).check()
        if prompt.text or prompt.images or prompt.context:
            await self._prefix.refresh(new_turn=True)
            self._say(prompt)
        elif not await self._take_news():
            return ""
        try:
            return await self._work()
        except asyncio.CancelledError:
            if text := "".join(self._streamed).strip():
                ctx.log.append(Message("assistant", text))
            self._remind("The user interrupted you here.", "interrupt")
            raise
        finally:
            self._streamed.clear()

    async def _work(self) -> str:
        ctx, limit = self._ctx, self._ctx.settings["maxTurns"]
        continued, beginning = 0, ""
        for _step in range(limit):
            await self._take_news()
            reply = await self._step()
            if reply.calls:
                beginning = ""
                results = await ctx.run_calls(reply.calls)
                if not (last := next((result for result in results if result.ends_turn), None)):
                    continue
                if last.is_error:
                    raise DeepCodeError(last.text, "denied" if last.denied else "error")
                if ctx.parent or not last.text.strip():
                    return last.text
                reply = Reply(last.text)  # an answer for the user is judged, whoever gives it
            if more := await ctx.hook("deepcode_turn_stopping", reply=reply, continued=continued):
                self._remind("\n\n".join(more), "continue")
                continued += 1
                beginning = beginning + reply.text if reply.finish == "length" else ""
            elif (answer := beginning + reply.text).strip():
                return answer
            else:
                raise ModelError(_("The model gave an empty answer."), "reply")
        raise DeepCodeError(_("Reached the limit of {n} steps.").format(n=limit), "max_turns")

    async def _take_news(self) -> bool:
        """Append what the user and the plugins have to say, and tell whether there was any."""
        ctx = self._ctx
        for prompt in (steering := ctx.take_steering()):
            try:
                self._say(await ctx.hook("deepcode_user_input", prompt=prompt))
            except DeepCodeError as error:
                ctx.notify(str(error), "error")
        await self._prefix.refresh()
        news = await ctx.hook("deepcode_before_step")
        if rebase := next((item for item in news if isinstance(item, Rebase)), None):
            ctx.log.rebase(rebase.reason, history=rebase.history)
            await self._prefix.refresh()
        if reminders := [item for item in news if isinstance(item, str)]:
            self._remind("\n\n".join(reminders), "reminder")
        return bool(steering or reminders)

    async def _step(self) -> Reply:
        ctx = self._ctx
        reply = await ctx.complete()
        self._streamed.clear()
        if reply.calls or reply.text.strip():
            ctx.log.append(Message("assistant", reply.text, reply.reasoning, reply.calls))
        return reply

    def _say(self, prompt: Prompt) -> None:
        if not prompt.handled:
            self._ctx.log.append(Message("user", prompt.text, images=prompt.images))
            for text in prompt.context:
                self._remind(text, "context")

    def _remind(self, text: str, source: str) -> None:
        self._ctx.log.append(Message("user", reminder(text), source=source))

    def _hear(self, event: Event) -> None:
        """Keep what the user has seen of a reply, in case they interrupt it."""
        if isinstance(event, Delta) and event.channel == "text":
            self._streamed.append(event.text)
        elif isinstance(event, Retrying):
            self._streamed.clear()
