"""Hides what looks like a secret in settings and reports, for the user's eyes.

It goes by names and shapes. `Credentials.mask` hides the secrets that a session really has.
"""

import re
from typing import Any

__all__ = ["redacted"]

_HIDDEN = "****"
_WORDS = r"key|token|secret|passw(?:or)?d|pass\b|auth|credential|cookie"
_NAME = re.compile(_WORDS, re.IGNORECASE)
_FLAG = re.compile(rf"--[\w-]*(?:{_WORDS})", re.IGNORECASE)
_TEXT = re.compile(
    rf"""(://)[^/\s]+(?=@)|\bsk-[\w-]{{8,}}
    |((?:{_WORDS})=["']?|\bbearer\ |--[\w-]{{0,30}}(?:{_WORDS})\ )[^\s&"']+""",
    re.IGNORECASE | re.VERBOSE,
)


def redacted(value: Any, secret: bool = False) -> Any:
    """Text or JSON data without passwords in URLs, keys, or values named as `GITHUB_TOKEN` is."""
    if isinstance(value, dict):
        return {k: redacted(v, secret or bool(_NAME.search(k))) for k, v in value.items()}
    if isinstance(value, list):
        pairs = zip(["", *value], value, strict=False)
        return [redacted(item, secret or bool(_FLAG.fullmatch(str(x)))) for x, item in pairs]
    if isinstance(value, str) and value:
        return _HIDDEN if secret else _TEXT.sub(rf"\1\2{_HIDDEN}", value)
    return value
