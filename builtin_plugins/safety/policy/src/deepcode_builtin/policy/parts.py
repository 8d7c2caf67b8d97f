"""A call taken apart into what the rules are about."""

from collections.abc import Callable
from typing import NamedTuple


class Act(NamedTuple):
    """One effect. `kind` is `read`, `list`, `write` or `delete`, with an absolute path as its
    `target` ("" if it cannot be known), or else the name of an effect class.

    With `below`, it also reaches the files under the target whose relative paths that accepts.
    """

    kind: str
    target: str = ""
    below: Callable[[str], bool] | None = None


class Part(NamedTuple):
    """A simple command, a redirect, or all of a call that is no command line.

    Allow rules see its `spellings`; deny and ask rules its `disguises` too. A `shadow` is run by
    another part, whose approval covers it. An `opaque` part may hide any command. One that is
    `exact` is not approved by a rule with a wildcard. `prefix` is the rule to offer for it.
    A `guess` is a shadow that has the likely values in place of variables.
    """

    text: str
    acts: tuple[Act, ...] = ()
    spellings: tuple[str, ...] = ()
    disguises: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()
    prefix: str = ""
    exact: bool = False
    shadow: bool = False
    opaque: bool = False
    guess: bool = False


UNKNOWN = Act("unknown")
ON_FILES = ("read", "list", "write", "delete")


def everything(_: str) -> bool:
    return True
