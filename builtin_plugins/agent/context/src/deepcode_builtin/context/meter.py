"""Keeps count of the tokens in the window as the history grows."""

import json
import re
from contextlib import suppress

from deepcode_sdk import Context, DeepCodeError, Message, Settings, ToolSpec
from deepcode_sdk.context_window import Fill
from deepcode_sdk.models import Models
from deepcode_sdk.protocol import Appended, Event, Rebased, Requested, TurnEnded
from deepcode_sdk.text import estimate_tokens

IMAGE_TOKENS = 1_024
REPLY_SHARE = 0.1
SMALLEST_WINDOW = 1_000
# What the chat template adds around a message, a call, and the list of tools.
_MESSAGE_FRAME, _CALL_FRAME, _TOOLS_FRAME = 6, 30, 250
# A report further than this from the estimate says nothing of how dense the text is.
_SCALES = (0.25, 4.0)
# In the words of DeepSeek, vLLM, llama.cpp and relays. Compiled only after an overflow.
_NUMBER = r"(\d[\d,]{0,12})"
_WINDOW = rf"context (?:length|size|window)(?: is| of)?(?: only)? \(?{_NUMBER}|> {_NUMBER} maximum"
_PROMPT = rf"{_NUMBER} (?:in the messages|input tokens|tokens >)|request \({_NUMBER} tokens"
_REPLY = rf"{_NUMBER} in the (?:completion|output)"


class Meter:
    """The `ContextWindow`: the last figure from the service, plus an estimate of what came since.

    Estimates are scaled by how far off they were at the last request.
    """

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._settings: Settings | None = None
        self._model, self._window, self._reserve = "", 0, 0
        self._scale: float = ctx.log.recall("token scale", 1.0)
        self._recount()
        ctx.listen(self._hear)

    def fill(self) -> Fill:
        self._choose()
        used = self._reported + round(self._scale * (self._estimate - self._estimate_then))
        return Fill(used, self._window, max(self._window - self._reserve, 1))

    def tokens(self, message: Message) -> int:
        return round(self._scale * estimate_message(message))

    def learn(self, refusal: str, of_history: bool) -> None:
        """Take the real window, and the real size of the history, from the words of an overflow."""
        self._choose()
        if (epoch := self._ctx.log.epoch) and f"{epoch.provider}:{epoch.model}" != self._model:
            return  # the user has since chosen another model
        if of_history:
            self._report(_figure(_PROMPT, refusal))
        if (window := _figure(_WINDOW, refusal)) >= SMALLEST_WINDOW:
            reserve = _figure(_REPLY, refusal) if of_history else 0
            known = self._ctx.log.recall("windows", {})
            reserve = max(reserve, known.get(self._model, (0, 0))[1])
            self._ctx.log.remember("windows", {**known, self._model: [window, reserve]})
            self._settings = None

    def _choose(self) -> None:
        ctx = self._ctx
        if self._settings is ctx.settings:
            return
        provider, model, _effort = ctx.get(Models).choose()
        self._settings, self._model = ctx.settings, f"{provider}:{model.id}"
        learnt = ctx.log.recall("windows", {}).get(self._model)
        self._window, reserve = learnt or (model.context_window, 0)
        self._reserve = max(reserve, min(model.max_output, int(self._window * REPLY_SHARE)))

    def _recount(self) -> None:
        log = self._ctx.log
        self._estimate = sum(map(estimate_message, log.messages))
        if log.epoch:
            self._estimate += estimate_tokens(log.epoch.system) + estimate_tools(log.epoch.tools)
        self._reported = self._estimate_then = 0

    def _report(self, tokens: int) -> None:
        if tokens and self._estimate:
            self._reported, self._estimate_then = tokens, self._estimate
            self._scale = min(max(tokens / self._estimate, _SCALES[0]), _SCALES[1])

    def _hear(self, event: Event) -> None:
        if isinstance(event, Appended):
            self._estimate += estimate_message(event.message)
        elif isinstance(event, Requested):
            if event.purpose == "step" and event.session_id == self._ctx.session_id:
                self._report(event.usage.hit + event.usage.miss)
        elif isinstance(event, Rebased):
            self._recount()
        elif isinstance(event, TurnEnded) and self._reported:
            with suppress(DeepCodeError):  # a log that cannot be written has been reported
                self._ctx.log.remember("token scale", round(self._scale, 2))


def estimate_tools(tools: tuple[ToolSpec, ...]) -> int:
    """The tokens of a list of tools, by estimate."""
    specs = [(tool.name, tool.description, tool.parameters) for tool in tools]
    return _TOOLS_FRAME + estimate_tokens(json.dumps(specs, ensure_ascii=False)) if tools else 0


def estimate_message(message: Message) -> int:
    """The tokens of a message, by estimate."""
    calls = sum(_CALL_FRAME + estimate_tokens(call.arguments) for call in message.calls)
    words = estimate_tokens(message.text) + estimate_tokens(message.reasoning)
    return _MESSAGE_FRAME + words + calls + IMAGE_TOKENS * len(message.images)


def _figure(pattern: str, text: str) -> int:
    found = re.search(pattern, text, re.IGNORECASE)
    return int("".join(found.groups("")).replace(",", "")) if found else 0
