"""The service that turns the names which users give models into what a provider serves."""

from typing import NamedTuple, Protocol

from deepcode_kernel.declarations import Model

__all__ = ["ModelChoice", "Models"]


class ModelChoice(NamedTuple):
    """A model, and its effort: `none`, `low`, `high` or `max`."""

    provider: str
    model: Model
    effort: str


class Models(Protocol):
    """Chooses models."""

    def choose(self, name: str = "", effort: str = "") -> ModelChoice:
        """Resolve a model's name or alias and an effort level; by default, the session's."""
