"""Keeps a request from being sent once a spending cap is reached, unless the user raises it."""

import asyncio
import math
from collections.abc import Callable, Iterator, Mapping
from datetime import date
from typing import NamedTuple

from deepcode_builtin.cost.money import written
from deepcode_sdk import Choice, Context, DeepCodeError, Question
from deepcode_sdk.cost import Spend
from deepcode_sdk.i18n import translator

_ = translator(__file__)
WARN_AT_SHARE = 0.8
_FLAG = "--max-budget-usd"
_SETTINGS = (
    ("budget.sessionUsd", "session", "usd"),
    ("budget.sessionCny", "session", "cny"),
    ("budget.dayUsd", "day", "usd"),
    ("budget.dayCny", "day", "cny"),
)


class Cap(NamedTuple):
    """`name` is the flag or setting that gave the amount `given`. `limit` is that, or what the
    user has raised it to."""

    name: str
    scope: str
    currency: str
    given: float
    limit: float
    spent: float
    unpriced: int

    def describe(self) -> str:
        texts = {
            "run": _("This run has spent {spent} of {limit} ({name})."),
            "session": _("This session has spent {spent} of {limit} ({name})."),
            "day": _("Today's sessions have spent {spent} of {limit} ({name})."),
        }
        spent, limit = (written(amount, self.currency) for amount in (self.spent, self.limit))
        return texts[self.scope].format(spent=spent, limit=limit, name=self.name)


class Caps:
    """The caps of a session and all its children. `spent` reads the spend of each scope."""

    def __init__(self, ctx: Context, spent: Mapping[str, Callable[[], Spend]]) -> None:
        self._ctx, self._spent = ctx, spent
        self._raised: dict[object, float] = {}
        self._warned: set[tuple[str, float]] = set()
        self._refused = False
        self._one_at_a_time = asyncio.Lock()

    def __iter__(self) -> Iterator[Cap]:
        settings = self._ctx.settings
        caps = [(_FLAG, "run", "usd", settings.options.get("max_budget_usd"))]
        caps += [(*cap, settings[cap[0]]) for cap in _SETTINGS]
        for name, scope, currency, given in caps:
            if given is not None:
                spend = self._spent[scope]()
                limit = self._raised.get(_identity(name, scope, given), given)
                spent, unpriced = getattr(spend, currency), getattr(spend, f"no_{currency}")
                yield Cap(name, scope, currency, given, limit, spent, unpriced)

    def forget_refusal(self) -> None:
        self._refused = False

    async def enforce(self) -> None:
        async with self._one_at_a_time:  # sub-agents that reach a cap together get one question
            for cap in self:
                if not cap.spent < cap.limit:
                    await self._reached(cap)
                elif cap.spent >= WARN_AT_SHARE * cap.limit:
                    self._warn(cap)
                if cap.unpriced:
                    text = _("{name} cannot count requests whose price is unknown.")
                    self._ctx.notify(text.format(name=cap.name), "warning")

    def _warn(self, cap: Cap) -> None:
        if (cap.name, cap.limit) not in self._warned:
            self._warned.add((cap.name, cap.limit))
            self._ctx.notify(cap.describe(), "warning")

    async def _reached(self, cap: Cap) -> None:
        problem = _("The spending cap is reached.") + " " + cap.describe()
        if not self._refused and (limit := await self._ask(cap, problem)):
            self._raised[_identity(cap.name, cap.scope, cap.given)] = limit
            return
        self._refused = True
        remedy = _("The session is kept: to go on, raise {name}.").format(name=cap.name)
        raise DeepCodeError(f"{problem} {remedy}", "limit")

    async def _ask(self, cap: Cap, problem: str) -> float | None:
        offer = cap.spent + cap.given
        more = _("Raise it to {limit} for now").format(limit=written(offer, cap.currency))
        choices = (
            Choice("stop", _("Stop")),
            *([Choice("raise", more)] if offer > cap.spent else []),
            Choice("amount", _("Raise it to another amount"), takes_text=True),
        )
        text = problem
        while answer := await self._ctx.ask(Question(text, choices, _("Spending cap"))):
            if "stop" in answer.choices:
                break
            limit = offer if "raise" in answer.choices else _amount(answer.text, cap.currency)
            if cap.spent < limit < math.inf:
                return limit
            hint = _("Give an amount above {spent}.").format(spent=written(cap.spent, cap.currency))
            text = f"{problem} {hint}"
        return None


def _identity(name: str, scope: str, given: float) -> object:
    """A raised cap lapses when its setting changes and, for a day's, at midnight."""
    return name, given, scope == "day" and date.today()


def _amount(text: str, currency: str) -> float:
    try:
        return float(text.strip().strip("$" if currency == "usd" else "¥￥元"))
    except ValueError:
        return 0
