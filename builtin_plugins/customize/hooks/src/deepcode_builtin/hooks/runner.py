"""Runs the hooks of an event, and keeps what they leave for later."""

import asyncio
from collections import Counter, deque
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Literal, Self, cast

from deepcode_builtin.hooks import answers, matching
from deepcode_builtin.hooks.answers import Answer
from deepcode_builtin.hooks.events import EVENTS
from deepcode_builtin.hooks.loading import Hook, load
from deepcode_sdk import Context, DeepCodeError, HookHandler, components
from deepcode_sdk.hooks import HookOutcome, HookRun, Hooks, HookWatcher
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import current_mode
from deepcode_sdk.protocol import Notice
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import clean, new_uuid, printable

_ = translator(__file__)
MAX_TEXT_CHARS = 10_000
MAX_WAITING_TEXTS = 1_000
MAX_RUNS_OF_A_HOOK = 128
SLOW_SECONDS = 2
_TIMEOUTS = {"prompt": 30, "agent": 60}
# A list, which is emptied when the hook ends: tasks that it began may outlive it.
_running: ContextVar[list[Hook]] = ContextVar("running_hook")


def running_hook() -> Hook | None:
    """The hook that the current code works for. Nothing that it does fires an event."""
    return next(iter(_running.get([])), None)


class Runner:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self._root = ctx, ctx.lineage[-1]
        self.agent: dict[str, str] = {}
        self.prompt_id = ""
        self.context: deque[str] = deque(maxlen=MAX_WAITING_TEXTS)
        self.halt: str | None = None
        self.blocks = 0
        self.unfinished: set[asyncio.Future[Any]] = set()
        self._loaded: tuple[object, list[Hook]] = (None, [])
        self._spent: set[tuple[str, str]] = set()
        self._runs: Counter[str] = Counter()

    @property
    def top(self) -> Self:
        """That of the user's own session."""
        return cast(Self, self._root.get(Hooks))

    def hooks(self, event: str) -> list[Hook]:
        """Those that may run for an event now. Faulty ones are reported, once."""
        if running_hook() or self._root.settings["disableAllHooks"]:
            return []
        if self._loaded[0] != (state := (self._ctx.registry, self._root.settings)):
            self._loaded = state, load(self._ctx)
            for hook in (hook for hook in self._loaded[1] if hook.problem):
                self._warn(hook, _("The hook {name} in {source} was skipped: {text}"), hook.problem)
        return [hook for hook in self._loaded[1] if hook.event == event and not hook.problem]

    async def fire(
        self, event: str, fields: Mapping[str, Any], most_seconds: float = float("inf")
    ) -> HookOutcome:
        if event == "SubagentStart":
            self.agent = {"agent_id": self._ctx.session_id, "agent_type": fields["agent_type"]}
        payload = {"hook_event_name": event, **self.agent, **fields}
        chosen = {h.identity: h for h in self.hooks(event) if self._is_due(h, payload)}.values()
        if not chosen:
            return HookOutcome()
        payload, awaited = self._common() | payload, list[Hook]()
        for hook in chosen:
            if hook.is_async:
                self.later(self._aside(hook, payload))
            else:
                awaited.append(hook)
        given = await asyncio.gather(*(self._run(hook, payload, most_seconds) for hook in awaited))
        outcome = answers.joined(given)
        refused = event == "UserPromptSubmit" and outcome.decision == "deny"
        for hook, answer in zip(awaited, given, strict=True):
            self._deliver(hook, answer._replace(context="") if refused else answer)
            if answer.halt is not None:
                self.halt = answer.halt or _("{name} ended the turn.").format(name=hook.name)
        return outcome

    def later(self, work: Coroutine[Any, Any, Any]) -> asyncio.Future[Any]:
        """Do work that nobody waits for. A sub-agent's may outlast it."""
        task = self._root.background(work)
        self.top.unfinished.add(task)
        task.add_done_callback(self.top.unfinished.discard)
        return task

    def say(self, text: str, level: Literal["info", "warning"] = "info") -> None:
        """Unlike `notify`, it also repeats a warning."""
        self._root.emit(Notice(printable(text), level))

    def may_block(self, reason: str) -> bool:
        """Count one more time that hooks keep the agent at work on one prompt."""
        self.blocks += 1
        if self.blocks > (most := self._ctx.settings["maxStopHookBlocks"]):
            text = _("Stopping anyway after {n} blocks in a row (maxStopHookBlocks). {reason}")
            self.say(text.format(n=most, reason=reason), "warning")
        return bool(self.blocks <= most)

    def _is_due(self, hook: Hook, payload: Mapping[str, Any]) -> bool:
        try:
            due = matching.matches(self._ctx, hook.matcher, hook.handler.get("if", ""), payload)
        except ValueError as error:
            self._warn(hook, _("The hook {name} in {source} was skipped: {text}"), str(error))
            return False
        if due and hook.handler.get("once"):
            due = (key := (hook.source, hook.identity)) not in self.top._spent
            self.top._spent.add(key)
        return due

    def _common(self) -> dict[str, Any]:
        choice = self._ctx.get(Models).choose()
        return {
            "session_id": self._root.session_id,
            "transcript_path": transcript(self._root),
            "cwd": str(self._ctx.cwd),
            **({"prompt_id": self.top.prompt_id} if self.top.prompt_id else {}),
            "permission_mode": current_mode(self._ctx).name,
            "effort": {"level": choice.effort},
            "model": choice.model.id,
            "context_window": {"context_window_size": choice.model.context_window},
        }

    async def _aside(self, hook: Hook, payload: Mapping[str, Any]) -> None:
        answer = await self._run(hook, payload)
        if answer.decision != "deny" or not hook.handler.get("asyncRewake"):
            self._deliver(hook, answer, heeded=False)
        elif self.top.may_block(answer.reason):
            told = f"{hook.handler.get('rewakeMessage', '')}\n{answer.reason}".strip()
            summary = str(hook.handler.get("rewakeSummary") or answer.reason)
            self.top._deliver(hook, Answer(context=told, message=summary))
            self._root.wake()

    async def _run(
        self, hook: Hook, payload: Mapping[str, Any], most_seconds: float = float("inf")
    ) -> Answer:
        usual = min(EVENTS[hook.event].timeout, _TIMEOUTS.get(hook.handler["type"], 600))
        seconds = min(hook.handler.get("timeout", usual), most_seconds)
        waiting = hook.handler.get("statusMessage") or _("Waiting for the hook {name}…")
        slow = asyncio.get_running_loop().call_later(
            SLOW_SECONDS, self.say, waiting.replace("{name}", hook.name)
        )
        if hook.is_async or not self._ctx.interactive or hook.event == "Notification":
            slow.cancel()
        try:
            async with asyncio.timeout(seconds):
                answer = answers.read(await self._handle(hook, payload))
        except Exception as error:
            text = str(error) if isinstance(error, DeepCodeError) else repr(error)
            if isinstance(error, TimeoutError):
                text = _("it did not finish within {n:g} s").format(n=seconds)
            self._warn(hook, _("The hook {name} in {source} failed: {text}"), text)
            if hook.handler.get("onFailure") != "block":
                return Answer()
            answer = Answer("deny", f"It failed: {text}")
        finally:
            slow.cancel()
        if answer.decision in ("ask", "deny"):
            reason = self._bounded(answer.reason or answer.message) or "It gave no reason."
            answer = answer._replace(reason=f"Hook {hook.name}: {reason}")
        return answer

    async def _handle(self, hook: Hook, payload: Mapping[str, Any]) -> Mapping[str, Any]:
        ctx, written, runs, key = self._ctx, hook.handler, self.top._runs, hook.identity
        if runs[key] >= MAX_RUNS_OF_A_HOOK:
            raise DeepCodeError(_("it is already running {n} times").format(n=runs[key]))
        by_model = written["type"] in _TIMEOUTS
        known = components.variables(ctx.settings, hook.bundle, secrets=not by_model)
        handler = components.expand(written, known)
        if written["type"] == "command" and "args" not in written:
            handler["command"] = written["command"]  # the shell expands it
        handler["variables"] = components.environment(ctx.settings, hook.bundle)
        # An async hook of a sub-agent must not use services that close with it.
        ctx = self._root if hook.is_async else ctx
        _running.set(mark := [hook])
        runs[key] += 1
        self._report(seen := HookRun(new_uuid(), hook.name, hook.event))
        try:
            run = self._ctx.registry.all(HookHandler)[written["type"]].run
            output = await run(ctx, handler, payload) or {}
            seen = seen._replace(outcome="success", output=output)
            return output
        finally:
            self._report(seen._replace(outcome=seen.outcome or "error"))
            runs[key] -= 1
            mark.clear()

    def _report(self, run: HookRun) -> None:
        for watcher in self._root.registry.all(HookWatcher).values():
            watcher.see(run)

    def _deliver(self, hook: Hook, answer: Answer, heeded: bool = True) -> None:
        if answer.context:
            self.context.append(f"From a {hook.event} hook:\n{self._bounded(answer.context)}")
        if answer.message:
            self.say(answer.message[:MAX_TEXT_CHARS])
        if answer.decision == "deny" and not (heeded and EVENTS[hook.event].listens):
            self.say(answer.reason, "warning")

    def _bounded(self, text: str) -> str:
        if len(text) <= MAX_TEXT_CHARS:
            return text
        where = ""
        with suppress(DeepCodeError):
            path = self._ctx.scratch / f"hook-{new_uuid()[:8]}.txt"
            write_atomically(path, clean(text).encode())
            where = f" All of it is in {path}"
        return f"{text[:MAX_TEXT_CHARS]}\n[Cut at {MAX_TEXT_CHARS:,} characters.{where}]"

    def _warn(self, hook: Hook, form: str, text: str) -> None:
        warning = form.format(name=hook.name, source=hook.source, text=text[:MAX_TEXT_CHARS])
        self._root.notify(printable(warning), "warning")


def transcript(ctx: Context) -> str:
    """A disk that is full must not keep a guard from running."""
    with suppress(DeepCodeError, OSError):
        return str(ctx.get(Sessions).transcript_path())
    return ""
