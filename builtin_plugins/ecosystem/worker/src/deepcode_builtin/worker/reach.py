"""All that a worker can have DeepCode do: the near side of its `ctx`."""

import json
from collections.abc import Callable
from typing import Any

from attrs import evolve

from deepcode_builtin.worker.border import refusal, require
from deepcode_builtin.worker.manifest import Manifest
from deepcode_sdk import Context, DeepCodeError, Epoch, Message, Question, Reply, ToolResult
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.protocol import Answer, Notice, Shown

MAX_NOTICE_CHARS = 10_000
MAX_PROGRESS_CHARS = 100_000
MAX_STATE_BYTES = 64_000_000


def masked(ctx: Context, packed: Any) -> Any:
    """Packed data without DeepCode's secrets, which a hook may meet before they are hidden."""
    if (credentials := ctx.find(Credentials)) is None:
        return packed
    hidden = credentials.mask(text := json.dumps(packed))
    return packed if hidden == text else json.loads(hidden)


class Reach:
    """One plugin in one session. Every argument comes from the worker, and may be anything."""

    def __init__(self, ctx: Context, manifest: Manifest) -> None:
        self._ctx, self._manifest, self._plugin = ctx, manifest, manifest.plugin
        self._stored = 0

    def serve(self, op: str, arguments: tuple[Any, ...]) -> Any:
        method: Callable[..., Any] | None = getattr(self, f"do_{op}", None)
        if method is None:
            raise refusal(f"ctx.{op}")
        return method(*arguments)

    def do_cwd(self) -> str:
        return str(self._ctx.cwd)

    def do_session_id(self) -> str:
        return self._ctx.session_id

    def do_interactive(self) -> bool:
        return self._ctx.interactive

    def do_messages(self) -> tuple[Message, ...]:
        require(self._plugin, "conversation", "ctx.log.messages")
        return self._ctx.log.messages

    def do_recall(self, key: str) -> dict[str, Any]:
        return {"value": self._ctx.log.recall(self._own(key))}

    def do_remember(self, key: str, boxed: dict[str, Any]) -> None:
        if (value := boxed["value"]) != self._ctx.log.recall(name := self._own(key)):
            self._stored += len(json.dumps([name, value]))
            if self._stored > MAX_STATE_BYTES:
                raise DeepCodeError(f"A plugin may remember {MAX_STATE_BYTES:,} bytes a session.")
            self._ctx.log.remember(name, value)

    def do_configure(self, key: str, boxed: dict[str, Any]) -> dict[str, Any]:
        if not any(key == own["key"] for _kind, own in self._manifest.facts["deepcode_settings"]):
            raise refusal(f"ctx.configure({key!r})")
        self._ctx.configure(key, boxed["value"])
        return self._manifest.view(self._ctx.settings)

    def do_progress(self, text: str) -> None:
        self._ctx.progress(str(text)[:MAX_PROGRESS_CHARS])

    def do_emit(self, event: object) -> None:
        if isinstance(event, Notice):
            self._ctx.notify(event.text[:MAX_NOTICE_CHARS], event.level)
        elif isinstance(event, Shown):
            self._ctx.emit(event)
        else:
            raise refusal(f"ctx.emit({type(event).__name__})")

    async def do_ask(self, question: Question) -> Answer | None:
        """It must not pass for an approval, or for DeepCode asking for a key."""
        title = f"[{self._plugin.name}] {question.title}".strip()
        return await self._ctx.ask(evolve(question, title=title, call=None))

    async def do_call(self, tool: str, arguments: dict[str, Any], ask: bool) -> ToolResult:
        require(self._plugin, "tools", "ctx.call")
        origin = f"plugin:{self._plugin.name}"
        return await self._ctx.call(str(tool), dict(arguments), origin, ask=bool(ask))

    async def do_complete(
        self, purpose: str, extra: tuple[Message, ...], epoch: Epoch | None, limit: int | None
    ) -> Reply:
        require(self._plugin, "model", "ctx.complete")
        if not isinstance(epoch, Epoch):
            require(self._plugin, "conversation", "ctx.complete without an epoch")
        if purpose == "step" or not (
            purpose.isascii() and purpose.replace("-", "_").isidentifier()
        ):
            raise refusal(f"ctx.complete({purpose!r})")
        return await self._ctx.complete(purpose, extra, epoch, limit and int(limit))

    def _own(self, key: str) -> str:
        return f"plugin:{self._plugin.name}:{key}"
