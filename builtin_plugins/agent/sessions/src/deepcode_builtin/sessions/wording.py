"""Words for a session's age and size, as lists show them."""

import time
from collections.abc import Iterable, Iterator
from functools import cache

from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import Saved

_ = translator(__file__)
MINUTE, HOUR, DAY = 60, 3_600, 86_400
_UUID_CHARS = 36


def span(seconds: float) -> str:
    unit = _unit(seconds)
    text = _("{n} min") if unit == MINUTE else _("{n} h") if unit == HOUR else _("{n} days")
    return text.format(n=int(seconds // unit))


def age(moment: float) -> str:
    return _ago(time.time() - moment)


def short(session_id: str) -> str:
    """The start of a random id, which is enough to name it. One that the user chose stays whole."""
    return session_id[:8] if len(session_id) == _UUID_CHARS else session_id


def title(session: Saved) -> str:
    return session.title or _("(untitled)")


def facts(session: Saved) -> str:
    return next(facts_of([session]))


def facts_of(sessions: Iterable[Saved]) -> Iterator[str]:
    """Of thousands, most share their words: translating each anew doubles a picker's time."""
    now, ago, turns = time.time(), cache(_ago), cache(_turns)
    for session in sessions:
        seconds = now - session.updated
        when = ago(seconds // _unit(seconds) * _unit(seconds))
        yield " · ".join(
            filter(None, [when, session.branch, turns(session.turns), short(session.id)])
        )


def exchange(prompt: str, answer: str) -> str:
    return "\n".join(f"{mark} {text}" for mark, text in (("›", prompt), ("●", answer)) if text)


def _unit(seconds: float) -> int:
    return MINUTE if seconds < HOUR else HOUR if seconds < 2 * DAY else DAY


def _ago(seconds: float) -> str:
    return _("just now") if seconds < MINUTE else _("{span} ago").format(span=span(seconds))


def _turns(count: int) -> str:
    return _("1 turn") if count == 1 else _("{n} turns").format(n=count)
