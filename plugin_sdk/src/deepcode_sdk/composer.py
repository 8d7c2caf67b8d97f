"""What plugins add to the box in which the user types, through `deepcode_contributions`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from deepcode_kernel.context import Context

__all__ = ["Candidate", "Composer", "Key", "Trigger"]


class Candidate(NamedTuple):
    """A completion. `text` replaces the word at the caret, its sign included, as `@src/app.py`.

    A space follows it unless it is `partial`, as a folder is: then the list stays open.
    """

    text: str
    description: str = ""
    partial: bool = False


class Trigger(NamedTuple):
    """A sign, given as `name`, that starts a word with a meaning of its own, as `@` does.

    `complete` gets the word up to the caret, without the sign, and returns the best candidates
    first. It runs at each key and is cancelled by the next, so slow work belongs in a thread.
    A `leading` sign counts only at the start of a message, and `complete` then gets all after it.
    What the sign does to a message is the business of `deepcode_user_input`.
    """

    name: str
    description: str
    complete: Callable[[Context, str], Awaitable[Sequence[Candidate]]] | None = None
    leading: bool = False


class Composer(Protocol):
    """The user's draft."""

    @property
    def text(self) -> str:
        """The draft as it would be sent."""

    def insert(self, text: str) -> None:
        """Add text at the caret."""

    def replace(self, text: str) -> None:
        """Put text in place of the whole draft."""


class Key(NamedTuple):
    """An action on keys. `name`, as `task:background`, is what `keybindings.json` calls it.

    `keys` are its default keystrokes, as `ctrl+b`, `alt+m` or the chord `ctrl+x ctrl+k`.
    Unless `when` is true, the keys do what they otherwise would.
    """

    name: str
    description: str
    keys: tuple[str, ...]
    run: Callable[[Context, Composer], Awaitable[None]]
    when: Callable[[Context], bool] = lambda ctx: True
