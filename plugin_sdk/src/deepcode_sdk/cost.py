"""The service that knows what has been spent, and writes amounts in the user's currency."""

from typing import NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.plain import to_plain
from deepcode_kernel.protocol import Requested
from deepcode_kernel.values import Usage

__all__ = ["Cost", "Spend", "charge"]


class Spend(NamedTuple):
    """The sum of some requests. `no_usd` and `no_cny` count those that have no price in that
    currency, and that its amount therefore leaves out."""

    requests: int = 0
    hit: int = 0
    miss: int = 0
    output: int = 0
    reasoning: int = 0
    usd: float = 0.0
    cny: float = 0.0
    no_usd: int = 0
    no_cny: int = 0

    @property
    def hit_rate(self) -> float | None:
        """The share of input tokens that the cache served, or `None` before the first."""
        return self.hit / (self.hit + self.miss) if self.hit + self.miss else None


class Cost(Protocol):
    """Counts money. It may be absent: use `ctx.find(Cost)`."""

    def session(self) -> Spend:
        """This session so far, with its sub-agents, side requests and earlier runs. It is up to
        date when a front end hears `Requested`, and cheap enough for each redraw."""

    def today(self) -> Spend:
        """All sessions since local midnight, in every process."""

    def format(self, amount: Spend | Usage) -> str:
        """An amount for the user, as `$0.0123` or `¥0.082`; `unknown` where the price is."""


def charge(ctx: Context, purpose: str, service: str, fee: Usage, seconds: float) -> None:
    """Count a paid call that is no model request in every total and cap, as a side request."""
    billed = Requested(ctx.session_id, purpose, service, fee, round(seconds, 3))
    for session in ctx.lineage:
        session.log.note("request", **to_plain(billed))
        session.emit(billed)
