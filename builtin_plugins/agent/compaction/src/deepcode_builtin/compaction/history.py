"""Works out shorter histories. Nothing here changes the session."""

import json
from bisect import bisect
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from attrs import evolve

from deepcode_builtin.compaction import archive, pins
from deepcode_sdk import Context, Message, ToolCall
from deepcode_sdk.context_window import ContextWindow
from deepcode_sdk.text import reminder

Step = tuple[Message, ...]
"""A message, and the results of its calls: what stays or goes together."""

# Their results are the user's words, or instructions that still hold.
STANDING_TOOLS = ("AskUserQuestion", "ExitPlanMode", "Skill")
# These would be dear to get again, or the model relies on them for later calls.
PRECIOUS_TOOLS = (*STANDING_TOOLS, "Task", "Agent", "ToolSearch")
STUB_CHARACTERS = 400
# Shares of the tokens that a compaction has to work with.
RECENT_SHARE, UNSEEN_SHARE, CARRIED_SHARE = 0.15, 0.4, 0.4
_IMAGE_CHARACTERS = 3_400  # text of as many tokens as an image
_NOTE_CHARACTERS = 300  # a smaller cut would not pay for the note that marks it
_SUBJECT_CHARACTERS = 80


class Outline(NamedTuple):
    """What stays around a summary."""

    before: list[Message]
    after: list[Message]


class History:
    """The log's history, to be brought within `spare` tokens. That does not count what is never
    cut: standing text, pinned messages and the latest request."""

    def __init__(self, ctx: Context, limit: int) -> None:
        self._ctx, self._tokens = ctx, ctx.get(ContextWindow).tokens
        self._archive = archive.path(ctx)
        self.epoch_id, self.messages = ctx.log.epoch_id, ctx.log.messages
        self.standing = list({m.source: m for m in self.messages if _is_standing(m)}.values())
        self.steps = _steps(m for m in self.messages if not _is_standing(m))
        said = [message.id for message in self.messages if _is_said(message)]
        self._safe = {*said[-1:], *pins.pinned(ctx), *(message.id for message in self.standing)}
        self.loose = self.size(self.messages)
        self.fixed = max(ctx.get(ContextWindow).fill().used - self.loose, 0)
        self.spare = max(limit - self.fixed, limit // 5)

    def size(self, messages: Iterable[Message]) -> int:
        """The tokens of those messages that may be cut."""
        return sum(self._tokens(message) for message in messages if message.id not in self._safe)

    def with_request_cut(self, room: int) -> list[Message] | None:
        """With the latest request cut too, if it is what fills the `room`, as a piped log can."""
        said = [message for message in self.messages if _is_said(message)]
        left = room - self.fixed + sum(map(self._tokens, said[-1:]))
        if self.fixed < room or left <= room // 4:
            return None
        self._safe.remove(said[-1].id)
        return [*self.standing, *self.fitted(self.steps, left * UNSEEN_SHARE)]

    def snipped(self) -> list[Message]:
        """With old tool output and attachments cut to their ends."""
        old, recent = self._split()
        stubs = (self._stub(message, step) for step in old for message in step)
        return [*self.standing, *stubs, *recent]

    def pruned(self) -> list[Message]:
        """With a line in place of each old call and its result. What was said stays."""
        old, recent = self._split()
        kept = list(self.standing)
        for goes, steps in groupby(old, self._is_prunable):
            if goes:
                heading = f"Earlier steps, removed to save room. They are in {self._archive}"
                lines = [line for step in steps for line in self._ledger(step)]
                kept.append(Message("user", reminder("\n".join([heading, *lines])), source="prune"))
            else:
                kept += [self._stub(message, step) for step in steps for message in step]
        return [*kept, *recent]

    def outline(self, idle: bool) -> Outline:
        """What stays when all but the newest steps are summarised."""
        old, recent = self._split(idle)
        return Outline([*self.standing, *self._carried(old)], recent)

    def outline_of(self, start: int, end: int | None) -> Outline:
        """What stays when the steps that begin in a range of the messages are summarised."""
        inside = {message.id for message in self.messages[start:end]}
        earlier = {message.id for message in self.messages[:start]}
        before = [message for step in self.steps if step[0].id in earlier for message in step]
        taken = [step for step in self.steps if step[0].id in inside]
        later = self.steps[sum(step[0].id in earlier for step in self.steps) + len(taken) :]
        after = [message for step in later for message in step]
        return Outline([*self.standing, *before, *self._carried(taken)], after)

    def fitted(self, steps: Sequence[Step], tokens: float) -> list[Message]:
        """The steps within `tokens`: the longest texts are cut first, then the oldest steps go."""
        messages = [message for step in steps for message in step]
        if self.size(messages) <= tokens:
            return messages

        def size_at(characters: int) -> int:
            return self.size(self._cut(message, characters) for message in messages)

        caps = [int(STUB_CHARACTERS * 1.2**power) for power in range(52)]  # up to 4 million
        cap = caps[max(bisect(caps, tokens, key=size_at) - 1, 0)]
        excess, kept = size_at(cap) - tokens, []
        for step in steps:
            cut = [self._cut(message, cap) for message in step]
            if excess <= 0 or step is steps[-1] or step[0].id in self._safe:
                kept += cut
            else:
                excess -= self.size(cut)
        return kept

    def _split(self, idle: bool = False) -> tuple[list[Step], list[Message]]:
        """The old steps, and the recent messages. Unless the agent is `idle`, those include all
        that it has yet to see."""
        start, left = len(self.steps), min(self.spare, self.loose) * RECENT_SHARE
        unseen = not idle
        while start:
            step = self.steps[start - 1]
            left -= self.size(step)
            answer = step[0].role == "assistant" and not step[0].calls
            if step[0].source == "summary" or (left < 0 and (answer or not unseen)):
                break
            start -= 1
            unseen = unseen and step[0].role != "assistant"
        return self.steps[:start], self.fitted(self.steps[start:], self.spare * UNSEEN_SHARE)

    def _carried(self, steps: Iterable[Step]) -> list[Message]:
        kept = [
            step if step[0].id in self._safe or _is_said(step[0]) else _only(step, STANDING_TOOLS)
            for step in steps
        ]
        return self.fitted([step for step in kept if step], self.spare * CARRIED_SHARE)

    def _is_prunable(self, step: Step) -> bool:
        return bool(step[0].calls) and not _only(step, PRECIOUS_TOOLS)

    def _ledger(self, step: Step) -> Iterable[str]:
        if words := step[0].text.strip():
            yield f"- You said: {words}"
        failed = {result.call_id for result in step[1:] if result.is_error}
        for call in step[0].calls:
            tool, arguments = self._ctx.tools.get(call.name), _arguments(call)
            subject = str(arguments.get(tool.subject if tool else "", call.arguments))
            subject = " ".join(subject.split())[:_SUBJECT_CHARACTERS]
            yield f"- {call.name} {subject}{' (failed)' if call.id in failed else ''}"

    def _stub(self, message: Message, step: Step) -> Message:
        output = message.role == "tool" and message not in _only(step, PRECIOUS_TOOLS)
        cuttable = output or message.source == "context"
        return self._cut(message, STUB_CHARACTERS) if cuttable else message

    def _cut(self, message: Message, characters: int) -> Message:
        if message.id in self._safe:
            return message
        where = f"to save room; see {archive.label(message)} in {self._archive}"

        def cut(text: str) -> str:
            if len(text) <= characters + _NOTE_CHARACTERS + len(where):
                return text
            head, tail = text[: characters // 2], text[-(characters // 2) :]
            return f"{head}\n[{len(text) - characters} characters were cut here {where}]\n{tail}"

        def cut_call(call: ToolCall) -> ToolCall:
            whole = _arguments(call) if len(call.arguments) > characters else {}
            short = {key: cut(v) if isinstance(v, str) else v for key, v in whole.items()}
            arguments = json.dumps(short, ensure_ascii=False)
            return call if short == whole else evolve(call, arguments=arguments)

        text, images = cut(message.text), message.images[: characters // _IMAGE_CHARACTERS]
        if images != message.images:
            text += "\n[Images were removed here to save room.]"
        calls, reasoning = tuple(map(cut_call, message.calls)), cut(message.reasoning)
        return evolve(message, text=text, reasoning=reasoning, calls=calls, images=images)


def _is_standing(message: Message) -> bool:
    return message.source.startswith("section:")


def _is_said(message: Message) -> bool:
    return message.role == "user" and not message.source


def _steps(messages: Iterable[Message]) -> list[Step]:
    steps: list[Step] = []
    for message in messages:
        if message.role == "tool":
            steps[-1] += (message,)
        else:
            steps.append((message,))
    return steps


def _only(step: Step, tools: Sequence[str]) -> Step:
    """The part of a step that used these tools, directly or through the bridge. It may be empty."""

    def name(call: ToolCall) -> object:
        return _arguments(call).get("name") if call.name == "CallTool" else call.name

    if not (calls := tuple(call for call in step[0].calls if name(call) in tools)):
        return ()
    wanted = {call.id for call in calls}
    return (evolve(step[0], calls=calls), *(m for m in step[1:] if m.call_id in wanted))


def _arguments(call: ToolCall) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(call.arguments), dict):
            return arguments
    return {}
