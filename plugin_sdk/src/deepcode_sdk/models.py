"""The service that turns the names which users give models into what a provider serves."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from deepcode_kernel.declarations import Model
from deepcode_kernel.settings import Settings
from deepcode_kernel.values import Usage

__all__ = ["EFFORTS", "ModelChoice", "Models", "Tariff"]

EFFORTS = {
    "off": "none",
    "none": "none",
    "minimal": "low",
    "low": "low",
    "medium": "high",
    "high": "high",
    "xhigh": "high",
    "max": "max",
    "ultra": "max",
}
"""Each level that a user may name, and the effort that it stands for."""


class ModelChoice(NamedTuple):
    """A model, and its effort: `none`, `low`, `high` or `max`."""

    provider: str
    model: Model
    effort: str


class Tariff(NamedTuple):
    """What the provider called `name` charges, for `deepcode_contributions`.

    `price(settings, model id, usage)` returns the usage with its price at this moment.
    Where some hours are cheaper, `is_peak(time)` tells whether a Unix time is outside them.
    """

    name: str
    price: Callable[[Settings, str, Usage], Usage]
    is_peak: Callable[[float], bool] | None = None


class Models(Protocol):
    """Chooses models, and prices their tokens."""

    def choose(self, name: str = "", effort: str = "") -> ModelChoice:
        """Resolve a model's name or alias and an effort level; by default, the session's.

        `choose("haiku", "off")` is the current provider's cheapest way to a short answer.
        """

    def price(self, usage: Usage, choice: ModelChoice | None = None) -> Usage:
        """`usage` with what its tokens would cost now, by default on the session's model.
        A price that is not known stays `None`."""
