"""Hides secrets in text, and keeps the mark that replaces one from being written back."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import attrs

from deepcode_sdk import Call, Context, Image, ToolError

T = TypeVar("T")
SHORTEST_SECRET = 16  # shorter keys are placeholders, as "ollama" is, and ordinary words in code
_MARK = re.compile(r"\[hidden by DeepCode: \*{4}\S{4}\]")


def mask(text: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, f"[hidden by DeepCode: ****{secret[-4:]}]")
    return text


def masked(value: T, hide: Callable[[str], str]) -> T:
    """A copy of a value, with `hide` applied to every string in it."""
    copy: Any = value
    if isinstance(value, str):
        copy = hide(value)
    elif isinstance(value, dict):
        copy = {key: masked(item, hide) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        copy = tuple(masked(item, hide) for item in value)
    elif attrs.has(type(copy)) and not isinstance(value, Image):
        copy = attrs.evolve(copy, **masked(attrs.asdict(copy, recurse=False), hide))
    result: T = copy
    return result


def refuse_masks(ctx: Context, call: Call) -> None:
    """A file that was read with its key hidden, and written back whole, would lose that key."""
    tool = ctx.tools.get(call.name)
    if tool and not tool.read_only and (mark := _MARK.search(str(call.arguments))):
        raise ToolError(
            f"{mark[0]} stands for a secret that you cannot see, and is not the real text."
            " Change only the text around it, or ask the user to put the secret in."
        )
