"""What plugins add to `deepcode doctor`, through `deepcode_contributions`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple

from deepcode_kernel.context import Context

__all__ = ["Check", "Finding"]


class Finding(NamedTuple):
    """One line of the report. `fix` says what to do about it, and `source` where it came from."""

    status: Literal["ok", "warning", "error"]
    text: str
    fix: str = ""
    source: str = ""


class Check(NamedTuple):
    """Looks at one subject, and changes nothing. `name` is its key in `doctor --json`."""

    name: str
    title: str
    run: Callable[[Context], Awaitable[Sequence[Finding]]]
