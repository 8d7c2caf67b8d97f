"""Calls hooks, each by its one rule.

pluggy's own call is not used: with it, an async hook that abstains hides a later denial.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Iterable
from fnmatch import fnmatchcase
from inspect import isawaitable
from typing import Any

from pluggy import HookImpl

from deepcode_kernel.errors import DeepCodeError, describe
from deepcode_kernel.hookspecs import RULES
from deepcode_kernel.loader import Plugins
from deepcode_kernel.values import Call, Verdict

_STRICTNESS = {"allow": 0, "ask": 1, "deny": 2}


def strictest(verdicts: Collection[Verdict]) -> Verdict:
    """The first of the strictest verdicts. A question gives the reasons of all who ask, and offers
    a rule only if one would satisfy them all."""
    verdict = max(verdicts, key=lambda v: (_STRICTNESS[v.decision], v.arguments is not None))
    if verdict.decision != "ask":
        return verdict
    asks = [each for each in verdicts if each.decision == "ask"]
    reason = " ".join(dict.fromkeys(each.reason for each in asks))
    labels = tuple(dict.fromkeys(label for each in verdicts for label in each.labels))
    return Verdict("ask", reason, labels, verdict.rules if all(v.rules for v in asks) else ())


def blame(plugin: str, what: str) -> str:
    return f"Plugin {plugin} {what.rstrip('.')}. To turn it off: deepcode plugin disable {plugin}"


class Hooks:
    """The hooks of all plugins but the `disabled`. `warn` is told of those that fail."""

    def __init__(
        self, plugins: Plugins, warn: Callable[[str], None], disabled: Collection[str] = ()
    ) -> None:
        self._plugins, self._warn, self._disabled = plugins, warn, disabled
        self._order: dict[str, list[HookImpl]] = {}
        self._failed: set[tuple[str, str]] = set()

    def declared(self, hook: str, **arguments: Any) -> list[tuple[str, Any]]:
        """What a declaration hook returns, each item with the name of its plugin."""
        found: list[tuple[str, Any]] = []
        for impl in self._implementations(hook):
            try:
                items = _invoke(impl, arguments) or []
                if hasattr(items, "_fields"):
                    raise DeepCodeError("it must return a list")
                found += [(impl.plugin_name, _declaration(item)) for item in items]
            except Exception as error:
                self._report(impl, hook, error)
        return found

    async def call(self, hook: str, **arguments: Any) -> Any:
        """Run a run-time hook: a `chain` gives the last value, `collect` a list, `first` one."""
        rule = RULES[hook]
        collected: list[Any] = []
        for impl in self._implementations(hook):
            try:
                if _pending(answer := _invoke(impl, arguments)):
                    answer = await answer
                if answer is None:
                    continue
                if rule.combine == "first":
                    return answer
                if rule.combine == "collect":
                    collected += [answer] if isinstance(answer, str) else answer
                elif rule.combine == "chain":
                    arguments[rule.carries] = _like(arguments[rule.carries], answer)
            except DeepCodeError:
                raise
            except Exception as error:
                if rule.vital:
                    failure = f"failed in {hook}: {describe(error)}"
                    raise DeepCodeError(blame(impl.plugin_name, failure)) from error
                self._report(impl, hook, error)
        return collected if rule.combine == "collect" else arguments.get(rule.carries)

    async def guards(self, ctx: object, call: Call, seconds: float) -> list[Verdict]:
        """The verdicts of the guards, up to the first denial. A broken guard denies."""
        for info in self._plugins.info.values():
            missing = info.status == "failed" and info.name not in self._disabled
            if missing and _covers(info.guards, call):
                failure = f"guards {call.name} and could not load: {info.problem}"
                return [Verdict("deny", blame(info.name, failure))]
        verdicts: list[Verdict] = []
        for impl in self._implementations("deepcode_guard"):
            if not _covers(self._plugins.info[impl.plugin_name].guards or ("*",), call):
                continue
            arguments = {"ctx": ctx, "call": call}
            if verdict := await fail_closed(impl.plugin_name, seconds, _invoke, impl, arguments):
                verdicts.append(verdict)
                if verdict.decision == "deny":
                    break
        return verdicts

    def observe(self, **arguments: Any) -> list[Awaitable[None]]:
        """Show an event to the observers, and return the work that async ones have yet to do."""
        pending: list[Awaitable[None]] = []
        for impl in self._implementations("deepcode_event"):
            try:
                if _pending(work := _invoke(impl, arguments)):
                    pending.append(self._observed(impl, work))
            except Exception as error:
                self._report(impl, "deepcode_event", error)
        return pending

    async def _observed(self, impl: HookImpl, work: Awaitable[object]) -> None:
        try:
            await work
        except Exception as error:
            self._report(impl, "deepcode_event", error)

    def _implementations(self, hook: str) -> list[HookImpl]:
        if hook not in self._order:
            impls = self._plugins.implementations(hook)
            self._order[hook] = [impl for impl in impls if impl.plugin_name not in self._disabled]
        return self._order[hook]

    def _report(self, impl: HookImpl, hook: str, error: Exception) -> None:
        if (impl.plugin_name, hook) not in self._failed:
            self._failed.add((impl.plugin_name, hook))
            self._warn(blame(impl.plugin_name, f"failed in {hook}: {describe(error)}"))


async def fail_closed(
    plugin: str, seconds: float, judge: Callable[..., Any], *arguments: Any
) -> Verdict | None:
    """The verdict of `judge`, or a denial if it fails, answers nonsense or takes too long."""
    try:
        if _pending(verdict := judge(*arguments)):
            async with asyncio.timeout(seconds):
                verdict = await verdict
        if verdict is None or (isinstance(verdict, Verdict) and verdict.decision in _STRICTNESS):
            return verdict
        failure = f"answered {verdict!r}, which is no verdict"
    except TimeoutError:
        failure = f"did not judge the call within {seconds:g} s"
    except Exception as error:
        failure = f"failed to judge the call: {describe(error)}"
    return Verdict("deny", blame(plugin, failure))


def _invoke(impl: HookImpl, arguments: dict[str, Any]) -> Any:
    return impl.function(*[arguments[name] for name in impl.argnames])


def _pending(answer: object) -> bool:
    return answer is not None and isawaitable(answer)


def _like(old: object, new: object) -> object:
    if not isinstance(new, type(old)):
        raise TypeError(f"it returned a {type(new).__name__}, not a {type(old).__name__}")
    return new


def _declaration(item: object) -> object:
    if not hasattr(item, "_fields"):
        raise DeepCodeError(f"it returned a {type(item).__name__}, which is no declaration")
    return item


def _covers(patterns: Iterable[str], call: Call) -> bool:
    return any(fnmatchcase(call.name, pattern) for pattern in patterns)
