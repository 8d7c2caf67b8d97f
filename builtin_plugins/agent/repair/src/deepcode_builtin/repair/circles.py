"""Nudges a model that keeps making the same calls for the same results, and then stops it."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from deepcode_sdk import Choice, Context, DeepCodeError, Message, Question, ToolCall
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import reminder

_ = translator(__file__)
LONGEST_CYCLE = 4
_FRESH_START = "circles"
_NUDGES = {
    3: "You have called {names} 3 times with the same arguments and the same result."
    " Use that result, or try something else.",
    5: "That is 5 identical calls of {names} with identical results. Repeating will not change"
    " them. Work out why this approach fails, and take another.",
    8: "That is 8 identical calls of {names}, and you will soon be stopped. Do something"
    " different now, or tell the user what blocks you.",
}


class _Step:
    """The calls of one reply, and their results."""

    def __init__(self, calls: Sequence[ToolCall], results: set[str]) -> None:
        self.calls, self._results = calls, results

    def repeats(self, other: "_Step") -> bool:
        return self._results == other._results and self._gist == other._gist

    @cached_property
    def _gist(self) -> set[tuple[str, str]]:
        return {(call.name.lower(), _gist(call.arguments)) for call in self.calls}


async def check(ctx: Context) -> list[str] | None:
    limit = ctx.settings["maxIdenticalCalls"]
    times, cycle = _circling(ctx.log.messages, max(limit, *_NUDGES) + 1)
    names = ", ".join(dict.fromkeys(call.name for step in cycle for call in step.calls))
    if not 0 < limit <= times:
        return [_NUDGES[times].format(names=names)] if times in _NUDGES else None
    problem = _("The model has called {names} {times} times, with the same result each time.")
    problem = problem.format(names=names, times=times)
    choices = (Choice("stop", _("Stop")), Choice("go", _("Let it go on"), takes_text=True))
    answer = await ctx.ask(Question(problem, choices, title=_("Going in circles")))
    if answer is None or "stop" in answer.choices:
        remedy = _("It was stopped. Tell it what to do instead, or raise maxIdenticalCalls.")
        raise DeepCodeError(f"{problem} {remedy}")
    text = reminder("The user saw these repeated calls, and lets you go on.")
    ctx.log.append(Message("user", text, source=_FRESH_START))
    if answer.text.strip():
        ctx.log.append(Message("user", answer.text))
    return None


def _circling(messages: Sequence[Message], enough: int) -> tuple[int, list[_Step]]:
    """How often the newest steps have come round, if a round has just ended, and those steps."""
    older = _steps(messages)
    steps = list(islice(older, LONGEST_CYCLE + 1))
    if any(step.repeats(steps[0]) for step in steps[1:]):
        steps += islice(older, enough * LONGEST_CYCLE - len(steps))
    longest, cycle = 0, steps[:1]
    for length in range(1, LONGEST_CYCLE + 1):
        run = length
        while run < len(steps) and steps[run].repeats(steps[run - length]):
            run += 1
        if run >= 2 * length and run > longest:
            longest, cycle = run, steps[:length]
    return (longest // len(cycle) if longest and not longest % len(cycle) else 0), cycle


def _steps(messages: Sequence[Message]) -> Iterator[_Step]:
    """The steps since the user last spoke or was answered, newest first."""
    results: set[str] = set()
    for message in reversed(messages):
        if message.role == "user" and message.source in ("", _FRESH_START):
            return
        if message.role == "tool":
            results.update([message.text, *(image.data for image in message.images)])
        elif message.role == "assistant":
            if not message.calls:
                return
            yield _Step(message.calls, results)
            results = set()


def _gist(arguments: str) -> str:
    """The arguments without what a model varies while it does the same thing."""
    try:
        given = dict(json.loads(arguments))
    except (ValueError, TypeError, RecursionError):
        return arguments
    if "command" in given:
        given.pop("description", None)
    return repr(sorted((key, "".join(str(value).split())) for key, value in given.items()))
