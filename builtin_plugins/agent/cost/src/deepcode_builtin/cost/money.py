"""Adds spend up, and writes it for the user."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from deepcode_sdk import Settings, Usage, i18n
from deepcode_sdk.cost import Spend

_ = i18n.translator(__file__)
_SIGNS = {"usd": "$", "cny": "¥"}


def spend_of(usage: Usage) -> Spend:
    tokens = usage.hit, usage.miss, usage.output, usage.reasoning
    return Spend(1, *tokens, usage.usd or 0, usage.cny or 0, usage.usd is None, usage.cny is None)


def total(parts: Iterable[Spend]) -> Spend:
    return Spend(*(round(sum(column), 10) for column in zip(*parts, strict=True)))


def to_record(spend: Spend) -> dict[str, float]:
    return {name: value for name, value in spend._asdict().items() if value}


def from_record(record: Mapping[str, Any]) -> Spend:
    """Raises `ValueError` for a record that no request can have made."""
    values = [record.get(name, 0) for name in Spend._fields]
    if not all(isinstance(value, int | float) and 0 <= value < math.inf for value in values):
        raise ValueError("not an amount")
    return Spend(*values)


def written(amount: float, currency: str) -> str:
    """To the cent from 1 up, and to four places below that, where most requests are."""
    if 0 < amount < 0.00005:
        return f"<{_SIGNS[currency]}0.0001"
    digits = (
        f"{amount:,.2f}" if amount >= 1 else f"{amount:.4f}".removesuffix("0").removesuffix("0")
    )
    return _SIGNS[currency] + digits


def price(settings: Settings, spend: Spend) -> str:
    """In the user's currency, unless more of the requests have a price in the other."""
    chosen = settings["currency"]
    yuan = i18n.language() == "zh_CN" if chosen == "auto" else chosen == "CNY"
    forms = [(spend.no_usd, spend.usd, "usd"), (spend.no_cny, spend.cny, "cny")]
    unpriced, amount, currency = min(forms[::-1] if yuan else forms, key=lambda form: form[0])
    if not unpriced:
        return written(amount, currency)
    known = f"{written(amount, currency)} + " if unpriced < spend.requests else ""
    return known + _("unknown")
