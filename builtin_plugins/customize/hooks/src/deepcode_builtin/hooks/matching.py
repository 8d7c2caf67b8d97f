"""Decides whether a hook's `matcher` and `if` take in an event."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from deepcode_builtin.hooks.events import EVENTS
from deepcode_sdk import Call, Context, Tool
from deepcode_sdk.permissions import Permissions

_NAMES = re.compile(r"[\w\s,|-]*")
_RULE = re.compile(r"(\w+)\(.*\)", re.DOTALL)


def is_valid(matcher: str) -> bool:
    return bool(_RULE.fullmatch(matcher) or _pattern(matcher))


def matches(ctx: Context, matcher: str, rule: str, event: Mapping[str, Any]) -> bool:
    """`ValueError` for a malformed rule."""
    field = EVENTS[event["hook_event_name"]].subject
    if field != "tool_name":
        name = str(event.get(field, ""))
        name = name.rpartition("/")[2] if field == "file_path" else name
        also = [name.capitalize()] if field == "agent_type" else []  # Claude Code has `Explore`
        return not rule and (not field or _names(matcher, name, *also))
    call = Call("", event[field], event["tool_input"])
    tool = ctx.registry.find(Tool, call.name)
    names = (call.name, *(tool.aliases if tool else ()))
    # `Bash(psql:*)` is a rule, and `Web(Fetch|Search)` a pattern.
    if (
        (as_rule := _RULE.fullmatch(matcher))
        and as_rule[1] in names
        and not _names(matcher, *names)
    ):
        found = catches(ctx, call, matcher)
    else:
        found = _names(matcher, *names)
    return found and (not rule or catches(ctx, call, rule))


def catches(ctx: Context, call: Call, rule: str) -> bool:
    try:
        return ctx.get(Permissions).matches(call, rule)
    except ValueError as error:
        raise ValueError(f"{rule}: {error}") from None


def _names(matcher: str, *values: str) -> bool:
    pattern = _pattern(matcher)
    return pattern is not None and any(map(pattern.search, values))


@lru_cache(1_024)
def _pattern(matcher: str) -> re.Pattern[str] | None:
    if matcher in ("", "*"):
        return re.compile("")
    if _NAMES.fullmatch(matcher):
        names = (re.escape(name.strip()) for name in re.split("[,|]", matcher))
        return re.compile(f"^(?:{'|'.join(names)})$")
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", matcher))  # JavaScript's named groups
    except (re.error, OverflowError, RecursionError):
        return None
