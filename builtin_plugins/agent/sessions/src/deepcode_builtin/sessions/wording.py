"""Words for a session's age and size, as lists show them."""

import time

from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved

_ = translator(__file__)
_UUID_CHARS = 36


def span(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 60:
        return _("{n} min").format(n=minutes)
    if minutes < 48 * 60:
        return _("{n} h").format(n=minutes // 60)
    return _("{n} days").format(n=minutes // (24 * 60))


def age(moment: float) -> str:
    seconds = time.time() - moment
    return _("just now") if seconds < 60 else _("{span} ago").format(span=span(seconds))


def short(session_id: str) -> str:
    """The start of a random id, which is enough to name it. One that the user chose stays whole."""
    return session_id[:8] if len(session_id) == _UUID_CHARS else session_id


def title(session: Saved) -> str:
    return session.title or _("(untitled)")


def facts(session: Saved) -> str:
    turns = _("1 turn") if session.turns == 1 else _("{n} turns").format(n=session.turns)
    parts = age(session.updated), session.branch, turns, short(session.id)
    return " · ".join(filter(None, parts))


def exchange(prompt: str, answer: str) -> str:
    return "\n".join(f"{mark} {text}" for mark, text in (("›", prompt), ("●", answer)) if text)
