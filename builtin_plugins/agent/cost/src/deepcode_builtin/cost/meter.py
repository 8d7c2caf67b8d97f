"""Adds each billed request to the session's totals and to the ledger."""

from deepcode_builtin.cost import cache, meter_of, money
from deepcode_builtin.cost.attempts import Attempt
from deepcode_builtin.cost.caps import Caps
from deepcode_builtin.cost.ledger import Entry, Ledger
from deepcode_sdk import Context, Epoch, Usage
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Delta, Event, Rebased, Requested, TurnEnded, TurnStarted

_ = translator(__file__)
_KEY = "cost"


class Meter:
    """The `Cost`. `parts` holds the session's spend by model, and by who asked: `main` for the
    agent's steps, `children` for all that sub-agents do, `side` for other requests, and
    `estimated` for steps that ended early."""

    def __init__(self, ctx: Context) -> None:
        self._ctx, self._ledger = ctx, Ledger(ctx.home)
        kept = ctx.log.recall(_KEY, ())
        self.parts = {(row["who"], row["model"]): money.from_record(row) for row in kept}
        self._run = self._unbooked = Spend()
        self._attempt: Attempt | None = None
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

    async def admit(self, epoch: Epoch, purpose: str) -> None:
        """Raise `DeepCodeError` if a cap forbids this request."""
        if purpose == "step":
            self._write_off()
        await meter_of(self._ctx.lineage[-1]).caps.enforce()
        if purpose == "step":
            self._attempt = Attempt(self._ctx, epoch.model, cache.last_size(self._ctx))

    def hear(self, event: Event) -> None:
        ctx = self._ctx
        match event:
            case Delta() if self._attempt:
                self._attempt.streamed.append(event.text)
            case Requested() if event.session_id != ctx.session_id:
                self._count("children", event.model, event.usage)
            case Requested() if event.purpose != "step":
                self._count("side", event.model, event.usage)
            case Requested():
                self._attempt = None
                self._count("main", event.model, event.usage)
                cache.note_step(ctx, event.usage)
            case Rebased():
                cache.note_change(ctx, event.reason)
            case TurnStarted():
                self.caps.forget_refusal()
            case TurnEnded():
                self._write_off()

    def _write_off(self) -> None:
        """Count an attempt that began to answer, and was never billed."""
        attempt, self._attempt = self._attempt, None
        if attempt and attempt.streamed:
            usage = attempt.estimate()
            for session in self._ctx.lineage:
                meter_of(session)._count("estimated", attempt.model, usage)

    def _count(self, who: str, model: str, usage: Usage) -> None:
        ctx, spend = self._ctx, money.spend_of(usage)
        self.parts[who, model] = money.total([self.parts.get((who, model), Spend()), spend])
        self._run = money.total([self._run, spend])
        if not ctx.parent:  # every ancestor hears of a child's request, and only one may book it
            try:
                self._ledger.add(Entry(str(ctx.project), model, spend))
            except OSError as error:
                self._unbooked = money.total([self._unbooked, spend])
                self._complain(error)
        rows = [{"who": w, "model": m, **money.to_record(s)} for (w, m), s in self.parts.items()]
        ctx.log.remember(_KEY, rows)

    def _complain(self, error: OSError) -> None:
        text = _("The spend ledger in {folder} cannot be used, so daily totals are too low: {why}")
        self._ctx.notify(text.format(folder=self._ledger.folder, why=error.strerror), "warning")
