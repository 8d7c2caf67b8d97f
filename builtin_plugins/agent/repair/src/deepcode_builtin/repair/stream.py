"""Keeps leaked markup from the user's eyes, and gives up a reply that repeats itself for ever."""

from collections.abc import Callable
from typing import Literal

from deepcode_builtin.repair.markup import Sieve
from deepcode_builtin.repair.replies import RunawayReply
from deepcode_builtin.repair.runaway import Runaway
from deepcode_sdk import Context
from deepcode_sdk.protocol import Delta


class Filter:
    """The `StreamFilter`."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def watch(self, show: Callable[[Delta], None]) -> Callable[[Delta | None], None]:
        limit = self._ctx.settings["maxRepeatedCharacters"]
        sieves: dict[str, Sieve] = {}
        runaways = {"reasoning": Runaway(limit), "text": Runaway(limit)}

        def flush(channel: Literal["reasoning", "text"]) -> None:
            sieve = sieves.pop(channel, None)
            if sieve and (rest := sieve.finish().text):
                show(Delta(channel, rest))

        def feed(delta: Delta | None) -> None:
            if delta is None:
                flush("reasoning")
                return flush("text")
            channel = delta.channel
            if limit > 0 and runaways[channel].feed(delta.text):
                raise RunawayReply
            if channel not in sieves:
                flush("reasoning")  # the answer has begun, so the thinking is complete
                sieves[channel] = Sieve()
            if text := sieves[channel].feed(delta.text):
                show(delta if text is delta.text else Delta(channel, text))
            return None

        return feed
