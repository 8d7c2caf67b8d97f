"""Estimates what a step cost that ended early, since only a reply's last chunk tells its tokens."""

from itertools import takewhile

from deepcode_sdk import Context, Usage
from deepcode_sdk.models import Models
from deepcode_sdk.text import estimate_tokens


class Attempt:
    """A step's request that has not been billed yet. `known` is the size of the one before it."""

    def __init__(self, ctx: Context, model: str, known: int) -> None:
        self.model, self.streamed = model, list[str]()
        self._ctx, self._known, self._sent = ctx, known, ctx.log.messages

    def estimate(self) -> Usage:
        """The earlier request as hits, what was added to it as misses, and what has streamed."""
        news = takewhile(lambda message: message.role != "assistant", reversed(self._sent))
        miss = sum(estimate_tokens(message.text) for message in news)
        usage = Usage(self._known, miss, estimate_tokens("".join(self.streamed)))
        return self._ctx.get(Models).price(usage)
