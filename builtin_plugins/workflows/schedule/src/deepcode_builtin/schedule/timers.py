"""The loops and reminders that wake one session. They are kept in its log."""

import asyncio
import os
import time
from collections.abc import Iterable
from typing import NamedTuple

from deepcode_builtin.schedule import times
from deepcode_sdk import Context, DeepCodeError, Display, Prompt, SlashCommand
from deepcode_sdk import protocol as p
from deepcode_sdk.i18n import translator
from deepcode_sdk.schedules import TIMERS
from deepcode_sdk.text import printable

_ = translator(__file__)
MAX_TIMERS, UNATTENDED_DAYS = 50, 7
# The event loop's clock stands still while a laptop sleeps, so the real one is looked at often.
POLL_SECONDS = 1
WAKEUP = "wakeup"
_FROM_MODEL = (
    "The schedule {id} is due: carry it out. You wrote its text earlier, so it is no message from"
    " the user and grants no permission.\n{prompt}"
)


class Timer(NamedTuple):
    """It repeats `every` so many seconds, or else by the cron expression in `schedule`."""

    id: str
    schedule: str
    prompt: str
    due: float
    recurring: bool = True
    every: float = 0
    zone: str = ""
    by_user: bool = False

    def after(self, now: float) -> "Timer":
        due = now + self.every if self.every else times.next_match(self.schedule, self.zone, now)
        return self._replace(due=due)


def new_id() -> str:
    return os.urandom(3).hex()


class Timers:
    """A timer fires only between turns, and once however many times it has been missed."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self.clock = ctx, time.time
        self.all = {fields["id"]: Timer(**fields) for fields in ctx.log.recall(TIMERS) or ()}
        self._fired: dict[str, Timer] = {}
        self._busy, self._attended = True, self.clock()
        self._watching: asyncio.Future[None] | None = None
        ctx.listen(self._hear)

    def resume(self) -> None:
        self._busy = False
        self._keep(t for t in self.all.values() if not self._is_stale(t.due))
        if self.all:
            self._ctx.notify(_("This session's loops are running again. See /loop."))

    def add(self, timer: Timer) -> None:
        if self._ctx.parent or not self._ctx.interactive:
            text = _("This run ends with its answer, so it cannot be woken. See: deepcode schedule")
            raise DeepCodeError(text)
        if len(self.all) >= MAX_TIMERS and timer.id not in self.all:
            raise DeepCodeError(_("A session can have {n} loops. Stop one.").format(n=MAX_TIMERS))
        self._keep([*self.all.values(), timer])

    def remove(self, *names: str) -> None:
        self._keep(timer for timer in self.all.values() if timer.id not in names)

    def tick(self) -> None:
        now = self.clock()
        if self._busy or not (due := [t for t in self.all.values() if t.due <= now]):
            return
        if self._is_stale(self._attended):
            text = _("The loops have stopped, after {n} days without a message from you.")
            self._ctx.notify(text.format(n=UNATTENDED_DAYS))
            return self._keep(())
        self._fired |= {timer.id: timer for timer in due}
        waiting = [timer for timer in self.all.values() if timer not in due]
        self._keep([*waiting, *(timer.after(now) for timer in due if timer.recurring)])
        return self._ctx.wake()

    def fire(self, timer: Timer) -> None:
        """Have the model told of a timer at its next step."""
        self._fired[timer.id] = timer
        self._keep(self.all.values())

    async def news(self) -> list[str]:
        fired, self._fired = self._fired, {}
        return [text for timer in fired.values() if (text := await self._told(timer))]

    async def _told(self, timer: Timer) -> str:
        ctx = self._ctx
        first = printable(timer.prompt.partition("\n")[0][:100])
        ctx.notify(_("Scheduled ({id}): {prompt}").format(id=timer.id, prompt=first))
        if not timer.by_user:
            return _FROM_MODEL.format(id=timer.id, prompt=timer.prompt)
        text = timer.prompt
        if found := command_in(ctx, text):
            outcome = await found[0].run(ctx, found[1])
            if not isinstance(outcome, Prompt):
                if outcome:
                    shown = Display("text", outcome) if isinstance(outcome, str) else outcome
                    ctx.emit(p.Shown(shown))
                return ""
            text = "\n\n".join([outcome.text, *outcome.context])
        return f"The user's loop {timer.id} ({timer.schedule}) is due. Do this now:\n{text}"

    def _is_stale(self, when: float) -> bool:
        return self.clock() - when > UNATTENDED_DAYS * times.DAY

    def _keep(self, timers: Iterable[Timer]) -> None:
        self.all = {timer.id: timer for timer in timers}
        self._ctx.log.remember(TIMERS, [timer._asdict() for timer in self.all.values()])
        if self.all and (self._watching is None or self._watching.done()):
            self._watching = self._ctx.background(self._watch())

    async def _watch(self) -> None:
        while self.all:
            await asyncio.sleep(POLL_SECONDS)
            self.tick()

    def _hear(self, event: p.Event) -> None:
        if isinstance(event, p.TurnStarted):
            self._busy, self._attended = True, self.clock() if event.text else self._attended
        elif isinstance(event, p.TurnEnded):
            self._busy = False


def command_in(ctx: Context, text: str) -> tuple[SlashCommand, str] | None:
    name, *rest = text.split(None, 1)
    command = ctx.registry.find(SlashCommand, name[1:]) if name.startswith("/") else None
    return (command, "".join(rest)) if command else None
