"""Prices requests, and holds an evaluation to its budget across restarts."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from deepcode_sdk import Context, DeepCodeError, Provider, Usage, catalogue
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import ModelChoice, Models

_ = translator(__file__)
PROVIDER = "deepseek"
_KINDS = ("hit", "miss", "output")


class Budget(NamedTuple):
    """`currency` is `usd` or `cny`."""

    amount: float
    currency: str

    def written(self, amount: float) -> str:
        return f"{'$' if self.currency == 'usd' else '¥'}{amount:,.{2 if amount >= 1 else 4}f}"


def total(parts: Iterable[Spend]) -> Spend:
    return Spend(*map(sum, zip(*parts, strict=True)))


def rates_now(ctx: Context) -> dict[str, Any]:
    """What a million tokens cost at this moment, by model, in the form of a catalogue."""
    models, found = ctx.get(Models), {}
    for model in ctx.registry.all(Provider)[PROVIDER].models:
        choice = ModelChoice(PROVIDER, model, "")
        million = (Usage(10**6, 0, 0), Usage(0, 10**6, 0), Usage(0, 0, 10**6))
        priced = dict(zip(_KINDS, (models.price(usage, choice) for usage in million), strict=True))
        found[model.id] = {
            currency: {kind: getattr(usage, currency) for kind, usage in priced.items()}
            for currency in ("usd", "cny")
            if getattr(priced["hit"], currency) is not None
        }
    return found


def billed(journal: Path) -> Spend:
    """All that was ever spent for a results folder, on runs that were cut short too."""
    parts = []
    with suppress(FileNotFoundError), journal.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, TypeError):  # a line that a crash tore
                parts.append(Spend._make(map(float, json.loads(line))))
    return total(parts)


class Ledger:
    """The budget counts what is billed. Results are priced at fixed `rates`, or an agent that ran
    off-peak would look twice as frugal. `halt` says why nothing more may be asked."""

    def __init__(
        self, ctx: Context, journal: Path, rates: Mapping[str, Any], budget: Budget
    ) -> None:
        self._models, self._journal, self._rates = ctx.get(Models), journal, rates
        self._choice = lru_cache(maxsize=64)(self._choose)
        self.budget, self.spent = budget, float(getattr(billed(journal), budget.currency))
        self.halt: DeepCodeError | None = None
        self._enforce()

    def model_id(self, name: str) -> str:
        return choice.model.id if (choice := self._choice(name)) else name

    def can_price(self, name: str) -> bool:
        return getattr(self._price(name, Usage()), self.budget.currency) is not None

    def charge(self, name: str, usage: Usage) -> Spend:
        """Book a request, and return its share of a result."""
        now = _spend(self._price(name, usage))
        self.spent += getattr(now, self.budget.currency)
        self._enforce()
        try:
            with self._journal.open("a", encoding="utf-8") as file:
                file.write(f"\n{json.dumps(now)}")
        except OSError as error:
            self.halt = DeepCodeError(f"{self._journal}: {error.strerror}")
        rates = self._rates.get(self.model_id(name))
        return _spend(catalogue.priced({"prices": rates}, usage)) if rates else now

    def _price(self, name: str, usage: Usage) -> Usage:
        return self._models.price(usage, choice) if (choice := self._choice(name)) else usage

    def _choose(self, name: str) -> ModelChoice | None:
        with suppress(DeepCodeError):
            if (choice := self._models.choose(name)).provider == PROVIDER:
                return choice
        return None

    def _enforce(self) -> None:
        if self.spent >= self.budget.amount and not self.halt:
            text = _(
                "The budget of {amount} is spent. To go on, give a larger --budget-{currency}."
            )
            amount = self.budget.written(self.budget.amount)
            text = text.format(amount=amount, currency=self.budget.currency)
            self.halt = DeepCodeError(text, "limit")


def _spend(usage: Usage) -> Spend:
    money = usage.usd or 0, usage.cny or 0, int(usage.usd is None), int(usage.cny is None)
    return Spend(1, usage.hit, usage.miss, usage.output, 0, *money)
