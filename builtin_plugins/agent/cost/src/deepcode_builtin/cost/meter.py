"""Adds each billed request to the session's totals and to the ledger."""

from typing import cast

from deepcode_builtin.cost import Books, cache, money
from deepcode_builtin.cost.caps import Caps
from deepcode_builtin.cost.ledger import Entry, Ledger
from deepcode_sdk import Context, Usage
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Rebased, Requested, TurnStarted

_ = translator(__file__)
_KEY = "cost"


class Meter:
    """The `Cost`. `parts` holds the session's spend by model, and by who asked: `main` for the
    agent's steps, `children` for all that sub-agents do, and `side` for the rest."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._ledger = ctx, Ledger(ctx.home)
        kept = ctx.log.recall(_KEY, ())
        self.parts = {(row["who"], row["model"]): money.from_record(row) for row in kept}
        self._run = self._unbooked = Spend()
        self.caps = Caps(
            ctx, {"run": lambda: self._run, "session": self.session, "day": self.today}
        )

    def session(self) -> Spend:
        return money.total(self.parts.values())

    def today(self) -> Spend:
        try:
            return money.total([self._ledger.today(), self._unbooked])
        except OSError as error:
            self._complain(error)
            return self._run

    def format(self, amount: Spend | Usage) -> str:
        spend = amount if isinstance(amount, Spend) else money.spend_of(amount)
        return money.price(self._ctx.settings, spend)

    def hear(self, event: Requested | Rebased | TurnStarted) -> None:
        ctx = self._ctx
        if isinstance(event, TurnStarted):
            self.caps.forget_refusal()
        elif isinstance(event, Requested):
            self._count(event)
        elif not ctx.parent:
            cache.note_change(ctx, event.reason)

    def _count(self, event: Requested) -> None:
        ctx, spend = self._ctx, money.spend_of(event.usage)
        own = event.session_id == ctx.session_id
        key = ("main" if event.purpose == "step" else "side") if own else "children", event.model
        self.parts[key] = money.total([self.parts.get(key, Spend()), spend])
        self._run = money.total([self._run, spend])
        if not ctx.parent:  # every ancestor hears of a child's request, and only one may book it
            try:
                self._ledger.add(Entry(str(ctx.project), event.model, spend))
            except OSError as error:
                self._unbooked = money.total([self._unbooked, spend])
                self._complain(error)
        rows = [{"who": w, "model": m, **money.to_record(s)} for (w, m), s in self.parts.items()]
        ctx.log.remember(_KEY, rows)
        if not ctx.parent and key[0] == "main":
            cache.note_step(ctx, event.usage)

    def _complain(self, error: OSError) -> None:
        text = _("The spend ledger in {folder} cannot be used, so daily totals are too low: {why}")
        self._ctx.notify(text.format(folder=self._ledger.folder, why=error.strerror), "warning")


def meter(ctx: Context) -> Meter:
    return cast(Meter, ctx.get(Books))
