"""Reads what is known of a model, as catalogues and settings both write it.

    {"contextWindow": 131072, "maxOutput": 8192, "images": false, "aliases": ["small"],
     "prices": {"usd": {"hit": 0.01, "miss": 0.1, "output": 0.4}}}

Prices are for a million tokens.
"""

from collections.abc import Mapping
from typing import Any

from attrs import evolve

from deepcode_kernel.declarations import Model
from deepcode_kernel.documents import merge
from deepcode_kernel.errors import DeepCodeError
from deepcode_kernel.values import Usage

__all__ = ["checked", "model", "overlaid", "priced"]

Entry = Mapping[str, Any]
_CURRENCIES = ("usd", "cny")
_RATES = ("hit", "miss", "output")


def checked(entry: object, where: str) -> Entry:
    """An entry that a user wrote. Raises `DeepCodeError`, naming `where`, if it is wrong."""

    def demand(holds: object, key: str, what: str) -> None:
        if not holds:
            raise DeepCodeError(f"{where}{key} must be {what}.")

    if not isinstance(entry, dict):
        raise DeepCodeError(f"{where} must be an object, {{…}}.")
    for key in "contextWindow", "maxOutput":
        size = entry.get(key, 1)
        demand(type(size) is int and size > 0, f".{key}", "a whole number above 0")
    demand(isinstance(entry.get("images", False), bool), ".images", "true or false")
    aliases = entry.get("aliases", [])
    named = isinstance(aliases, list) and all(isinstance(alias, str) for alias in aliases)
    demand(named, ".aliases", "a list of names")
    prices = entry.get("prices", {})
    demand(isinstance(prices, dict), ".prices", "an object with usd or cny")
    for key, value in prices.items():
        if key == "offPeak":
            demand(_is_amount(value), ".prices.offPeak", "a number, such as 0.5")
            continue
        demand(key in _CURRENCIES, ".prices", "an object with usd or cny")
        whole = isinstance(value, dict) and all(_is_amount(value.get(rate)) for rate in _RATES)
        demand(whole, f".prices.{key}", "an object with the numbers hit, miss and output")
    return entry


def overlaid(entry: Entry, stronger: Entry) -> Entry:
    """`entry` with the values of `stronger`. Prices are replaced whole, so that one currency
    cannot be left at a rate which no longer holds."""
    merged: dict[str, Any] = merge(dict(entry), dict(stronger), True)
    return {**merged, "prices": stronger["prices"]} if "prices" in stronger else merged


def model(name: str, entry: Entry, context_window: int) -> Model:
    """The declaration for an entry. `context_window` stands in if the entry has none."""
    window = entry.get("contextWindow", context_window)
    output = entry.get("maxOutput", window // 4)
    aliases, efforts = tuple(entry.get("aliases", ())), entry.get("efforts", {})
    return Model(name, window, output, entry.get("images", False), aliases, efforts)


def priced(entry: Entry, usage: Usage, off_peak: bool = False) -> Usage:
    """`usage` with its price in each currency that the entry has rates for."""
    prices = entry.get("prices", {})
    share = prices.get("offPeak", 1) if off_peak else 1

    def amount(currency: str) -> float | None:
        if not (rates := prices.get(currency)):
            return None
        return float(sum(rates[kind] * getattr(usage, kind) for kind in _RATES) * share / 1e6)

    return evolve(usage, usd=amount("usd"), cny=amount("cny"))


def _is_amount(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e9
