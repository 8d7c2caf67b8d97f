"""Keeps leaked markup from the user's eyes, and gives up a reply that repeats itself for ever."""

from collections.abc import Callable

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
        sieves = {"reasoning": Sieve(), "text": Sieve()}
        runaways = {channel: Runaway(limit) for channel in sieves}

        def feed(delta: Delta | None) -> None:
            if delta is None:
                if rest := sieves["reasoning"].finish().text:
                    show(Delta("reasoning", rest))
                if rest := sieves["text"].finish().text:
                    show(Delta("text", rest))
            elif limit > 0 and runaways[delta.channel].feed(delta.text):
                raise RunawayReply
            elif text := sieves[delta.channel].feed(delta.text):
                show(delta if text is delta.text else Delta(delta.channel, text))

        return feed
