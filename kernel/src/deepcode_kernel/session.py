"""The controller: front ends send it commands and render its events."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Self

from deepcode_kernel import protocol as p
from deepcode_kernel.channel import Channel, Listener
from deepcode_kernel.context import Context
from deepcode_kernel.contracts import Commands, Loop
from deepcode_kernel.declarations import SlashCommand
from deepcode_kernel.dispatch import Hooks
from deepcode_kernel.errors import DeepCodeError, ModelError, describe
from deepcode_kernel.settings import Settings
from deepcode_kernel.values import Display, Prompt

if TYPE_CHECKING:
    from deepcode_kernel.app import App

MAX_QUEUED = 1_000


class Session:
    """One conversation. Subscribe first, then enter it: `async with session:`."""

    def __init__(
        self, app: App, settings: Settings, interactive: bool, parent: Context | None
    ) -> None:
        self._channel = Channel(interactive)
        self.ctx = Context(app, settings, self._channel, parent)
        self._turn: asyncio.Task[p.TurnEnded] | None = None
        self._woken = False

    @property
    def busy(self) -> bool:
        return self._turn is not None

    def subscribe(self, listener: Listener, after: int = 0) -> Callable[[], None]:
        """Call `listener(number, event)` for each event from `after` on. Returns how to stop."""
        return self._channel.subscribe(listener, after)

    async def __aenter__(self) -> Self:
        ctx = self.ctx
        try:
            for problem in (*ctx.app.warnings, *ctx.settings.warnings, *ctx.registry.problems):
                ctx.notify(problem, "warning")
            ctx._restore_settings()
            early = ctx.registry
            await ctx.hook("deepcode_session_start")
            if ctx.registry.plugins - early.plugins:  # trust, or a flag, has brought more
                warn = partial(ctx.notify, level="warning")
                for problem in ctx.registry.problems:
                    warn(problem)
                others = early.plugins | (ctx.app.plugins.info.keys() - ctx.registry.plugins)
                await Hooks(ctx.app.plugins, warn, others).call("deepcode_session_start", ctx=ctx)
        except BaseException:
            await ctx._close()
            raise
        self._channel.wake = self._wake
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            self._channel.wake, self._woken = lambda: None, False
            self._channel.requeue([])
            self.send(p.Cancel())
            await self.idle()
            await self.ctx.hook("deepcode_session_end")
        finally:
            await self.ctx._close()

    def send(self, command: p.Command) -> None:
        """Carry out a command. What comes of it, errors included, arrives as events."""
        match command:
            case p.Submit() | p.Steer():
                self._accept(command)
            case p.Recall():
                self._channel.requeue(self._channel.queue[:-1])
            case p.Cancel() if self._turn and not self._turn.cancelling():
                self._turn.cancel()
            case p.Answer():
                self._channel.answer(command)
            case p.Configure():
                try:
                    self.ctx.configure(command.key, command.value)
                except DeepCodeError as error:
                    self.ctx.notify(str(error), "error")

    async def run(self, text: str) -> p.TurnEnded:
        """Submit `text` when the session is idle, and wait for the end of its turn."""
        await self.idle()
        turn = self._start(p.Submit(text))
        await asyncio.wait([turn])
        return _ending(turn)

    async def idle(self) -> None:
        """Wait until no turn is running or queued."""
        while self._turn:
            await asyncio.wait([self._turn])
            await asyncio.sleep(0)

    def _accept(self, item: p.Submit | p.Steer) -> None:
        command, arguments = self._command(_prompt(item))
        if not self._turn:
            self._start(item)
        elif command and command.immediate:
            self.ctx.background(self._aside(command, arguments))
        elif len(self._channel.queue) >= MAX_QUEUED:
            self.ctx.notify(f"{MAX_QUEUED} messages are queued; this one was not.", "error")
        else:
            item = p.Submit(item.text, item.images, item.typed) if command else item
            self._channel.requeue([*self._channel.queue, item])

    def _wake(self) -> None:
        self._woken = True
        if not self._turn:
            self._start(p.Submit(""))

    def _start(self, item: p.Submit | p.Steer) -> asyncio.Task[p.TurnEnded]:
        self._woken &= bool(item.text)
        turn = self._turn = asyncio.create_task(self._work(_prompt(item)))
        turn.add_done_callback(self._ended)
        self.ctx.emit(p.TurnStarted(item.text))
        return turn

    def _ended(self, turn: asyncio.Task[p.TurnEnded]) -> None:
        self._turn, ending = None, _ending(turn)
        try:
            self.ctx.log.note("turn", outcome=ending.outcome)
            if not self.ctx.parent:  # a child's answer goes into its parent's log
                self.ctx.log.sync()
        except DeepCodeError as error:
            self.ctx.notify(str(error), "warning")
        self.ctx.emit(ending)
        if self._channel.queue and not self._turn:
            first, *rest = self._channel.queue
            self._channel.requeue(rest)
            self._start(first)
        elif self._woken and ending.outcome == "done":
            self._wake()

    async def _work(self, prompt: Prompt) -> p.TurnEnded:
        command, arguments = self._command(prompt)
        if command:
            outcome = await command.run(self.ctx, arguments)
            if not isinstance(outcome, Prompt):
                self._show(outcome)
                return p.TurnEnded("done")
            prompt = outcome
        return p.TurnEnded("done", await self.ctx.get(Loop).turn(prompt))

    async def _aside(self, command: SlashCommand, arguments: str) -> None:
        try:
            outcome = await command.run(self.ctx, arguments)
        except Exception as error:
            return self.ctx.notify(describe(error), "error")
        if isinstance(outcome, Prompt):
            return self._accept(p.Steer(outcome.text, outcome.images))
        return self._show(outcome)

    def _show(self, shown: Display | str | None) -> None:
        if shown:
            self.ctx.emit(p.Shown(Display("text", shown) if isinstance(shown, str) else shown))

    def _command(self, prompt: Prompt) -> tuple[SlashCommand | None, str]:
        commands = None if self.ctx.parent or prompt.verbatim else self.ctx.find(Commands)
        return (commands and commands.find(prompt.text)) or (None, "")


def _prompt(item: p.Submit | p.Steer) -> Prompt:
    verbatim = isinstance(item, p.Submit) and item.verbatim
    return Prompt(item.text, item.images, typed=item.typed, verbatim=verbatim)


def _ending(turn: asyncio.Task[p.TurnEnded]) -> p.TurnEnded:
    if turn.cancelled():
        return p.TurnEnded("cancelled", "Interrupted.")
    if (error := turn.exception()) is None:
        return turn.result()
    outcome = error.outcome if isinstance(error, DeepCodeError) else "error"
    return p.TurnEnded(
        outcome, describe(error), error.status if isinstance(error, ModelError) else 0
    )
