"""Runs the agent inside your own program. Import these names from `deepcode`.

    async with Conversation(model="pro") as conversation:
        print(await conversation.ask("What does this project do?"))

docs/python-api.md has more examples.
"""

import asyncio
import inspect
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from attrs import evolve
from click import ClickException

from deepcode_kernel import protocol as p
from deepcode_kernel.app import App
from deepcode_kernel.context import Context
from deepcode_kernel.declarations import Tool
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.hookspecs import hookimpl
from deepcode_kernel.values import Call, Image, Verdict
from deepcode_sdk.automation import Delegate, shortfall
from deepcode_sdk.text import plain_text
from deepcode_sdk.tools import tool

__all__ = ["Approve", "Conversation", "ask"]

Approve = Callable[[Call], bool | Verdict | Awaitable[bool | Verdict]]
"""Decides on a call that needs approval. Only `True` or an `allow` verdict lets it run."""
_PLUGIN = "caller"


class Conversation:
    """One session with the user's settings and plugins. Enter it with `async with`.

    `flags` are those of the command, and `settings` go on top of all others. `tools` are made
    by `@tool`, or are plain typed functions. Without `approve`, a call that needs it is denied.
    With `verbatim`, nothing in a prompt is a slash command or a mention of a file.
    `ctx` reaches the session's services, and `session.send` takes any front end's commands.
    """

    def __init__(
        self,
        workspace: str | Path = ".",
        *,
        model: str = "",
        tools: Sequence[Tool | Callable[..., Any]] = (),
        approve: Approve | None = None,
        settings: Mapping[str, Any] = {},
        flags: Sequence[str] = (),
        verbatim: bool = False,
    ) -> None:
        if isinstance(flags, str):
            raise TypeError('flags must be a list, as ["--max-turns", "5"]')
        own = [each if isinstance(each, Tool) else tool(each) for each in tools]
        delegates = [Delegate(_PLUGIN, self._decide)] if approve else []
        plugin = SimpleNamespace(
            deepcode_tools=hookimpl(lambda: own),
            deepcode_contributions=hookimpl(lambda: delegates),
        )
        app, chosen = App({_PLUGIN: plugin}), ["--model", model] if model else []
        try:
            parsed = app.parse(["--workspace", str(workspace), *chosen, *flags])
        except ClickException as error:
            raise DeepCodeError(error.format_message()) from None
        if unknown := [key for key in settings if not _is_setting(key, parsed.declared)]:
            raise DeepCodeError(f"There is no setting {unknown[0]!r}. See: deepcode config list")
        self.session = app.session(parsed.overlay(settings))
        self.ctx = self.session.ctx
        self._approve, self._turn, self._entered = approve, asyncio.Lock(), False
        self._verbatim = verbatim
        self._early: list[p.Event] = []

    async def __aenter__(self) -> Self:
        stop = self.ctx.listen(self._early.append)
        await self.session.__aenter__()
        stop()
        self._entered = True
        return self

    async def __aexit__(self, *_: object) -> None:
        self._entered = False
        await self.session.__aexit__()

    async def events(
        self, prompt: str, images: Sequence[Image] = ()
    ) -> AsyncGenerator[p.Event, None]:
        """Run one turn, and yield its events up to `TurnEnded`. Closing it stops the turn."""
        if not self._entered:
            raise DeepCodeError("Use a Conversation inside `async with`.")
        if not (prompt.strip() or images):
            raise DeepCodeError("The prompt is empty.")
        async with self._turn:
            await self.session.idle()
            queue: asyncio.Queue[p.Event] = asyncio.Queue()
            while self._early:  # such as the warnings of the session's start
                queue.put_nowait(self._early.pop(0))
            stop, ended = self.ctx.listen(queue.put_nowait), False
            try:
                self.session.send(p.Submit(prompt, tuple(images), verbatim=self._verbatim))
                while not isinstance(event := await queue.get(), p.TurnEnded):
                    yield event
                ended = True
            finally:
                stop()
                if not ended:
                    self.interrupt()
        left = event.outcome in ("done", "denied") and event.text and shortfall(self.ctx)
        yield evolve(event, outcome="error", text=left) if left else event

    async def ask(self, prompt: str, images: Sequence[Image] = ()) -> str:
        """Run one turn, and return the answer. `DeepCodeError`, with an `outcome`, if it fails."""
        shown, ended = list[str](), p.TurnEnded("done")
        async with aclosing(self.events(prompt, images)) as events:
            async for event in events:
                if isinstance(event, p.Shown):
                    shown.append(plain_text(event.display))
                elif isinstance(event, p.TurnEnded):
                    ended = event
        if ended.outcome != "done":
            raise DeepCodeError(ended.text, ended.outcome)
        return ended.text or "\n".join(shown)

    def interrupt(self) -> None:
        """Stop the running turn. The conversation can go on."""
        self.session.send(p.Cancel())

    async def _decide(self, ctx: Context, call: Call, verdict: Verdict) -> Verdict:
        answer: object = self._approve and self._approve(call)
        answer = await answer if inspect.isawaitable(answer) else answer
        if isinstance(answer, Verdict):
            return answer if answer.decision == "allow" else evolve(answer, decision="deny")
        return Verdict("allow") if answer is True else Verdict("deny", "The user declined.")


def ask(prompt: str, workspace: str | Path = ".", **options: Any) -> str:
    """Answer one prompt, from code that is not async. It takes a `Conversation`'s arguments."""

    async def main() -> str:
        async with Conversation(workspace, **options) as conversation:
            return await conversation.ask(prompt)

    return asyncio.run(main())


def _is_setting(key: str, declared: Mapping[str, Any]) -> bool:
    """It may also be the object around some, or a key inside one."""
    return any(f"{name}.".startswith(f"{key}.") or key.startswith(f"{name}.") for name in declared)
