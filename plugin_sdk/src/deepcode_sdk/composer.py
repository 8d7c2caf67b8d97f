"""What plugins add to the box in which the user types, through `deepcode_contributions`."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from deepcode_kernel.context import Context
from deepcode_kernel.declarations import SlashCommand

__all__ = ["Candidate", "Composer", "Key", "Trigger", "command_candidates", "trigger_at"]

MAX_WORD = 1_000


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


def command_candidates(ctx: Context, before: str) -> list[Candidate] | None:
    """The slash commands that fit the text `before` the caret, or `None` if it is not one."""
    if not before.startswith("/") or _last_word(before) != before:
        return None
    typed = before[1:].casefold()

    def distance(command: SlashCommand) -> int:
        names = [name.casefold() for name in (command.name, *command.aliases)]
        tests = (
            typed in names,
            names[0].startswith(typed),
            any(typed in name for name in names),
            len(typed) > 2 and typed in command.description.casefold(),
        )
        return tests.index(True) if True in tests else -1

    ranked = sorted(
        (distance(c), c.rank, c.name, c) for c in ctx.registry.all(SlashCommand).values()
    )
    return [
        Candidate(f"/{name}", f"{command.description.rstrip('.。')}  {command.hint}".strip())
        for found, _rank, name, command in ranked
        if found >= 0
    ]


def trigger_at(ctx: Context, before: str) -> tuple[Trigger, str] | None:
    """The trigger that completes the text `before` the caret, and that text from its sign on."""
    word, triggers = _last_word(before), ctx.registry.all(Trigger).values()
    for trigger in sorted(triggers, key=lambda t: (t.leading, -len(t.name))):
        typed = before if trigger.leading else _from_sign(word, trigger.name)
        if trigger.complete and typed.startswith(trigger.name) and len(typed) < MAX_WORD:
            return trigger, typed
    return None


def _last_word(text: str) -> str:
    return re.split(r"(?<!\\)\s", text[-MAX_WORD:])[-1]


def _from_sign(word: str, sign: str) -> str:
    """Chinese has no space before a sign. An address such as `me@host` has no sign."""
    head, found, rest = word.partition(sign)
    return "" if head[-1:].isascii() and head[-1:].isalnum() else found + rest
