"""The service behind a page of settings: it checks and saves a value as `deepcode config` does."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

__all__ = ["Preferences", "SettingState"]


class SettingState(NamedTuple):
    """One setting. `value` is the one in force, and `own` that in one scope's file, or `None`.

    Both are without secrets: if `own` is `hidden` in whole or part, it must not be saved back.
    `kinds` are names such as `bool` and `list`. `origin` tells the user where `value` is from.
    """

    key: str
    description: str
    kinds: Sequence[str]
    choices: Sequence[str]
    value: Any
    default: Any
    own: Any
    origin: str
    secret: bool
    hidden: bool


class Preferences(Protocol):
    """A `scope` is `user`, `project` or `local`. What goes wrong is raised as a `DeepCodeError`."""

    def states(self, scope: str = "user") -> Sequence[SettingState]:
        """Every declared setting, by key."""

    async def save(self, key: str, value: Any, scope: str = "user") -> str:
        """Save a value that DeepCode will accept, or with `None` remove it, and use it at once.
        Returns why it has no effect here, if it has none."""

    def reload(self) -> None:
        """Take in the files now, and not only when the next turn starts."""
