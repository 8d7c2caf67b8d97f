"""Semantic versions, and the ranges that the updater accepts."""

import re

_NUMBER = r"(0|[1-9]\d*)"
_VERSION = re.compile(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-([\w.]+))?(?:\+[\w.]+)?")


def _parse(text):
    match = _VERSION.fullmatch(text)
    if not match:
        raise ValueError(f"not a version: {text}")
    return tuple(map(int, match.groups()[:3])), match[4]


def _key(text):
    release, pre = _parse(text)
    parts = [(0, int(p), "") if p.isdigit() else (1, 0, p) for p in (pre or "").split(".")]
    return release, pre is None, parts


def compare(a, b):
    """-1, 0 or 1. A version is three numbers without leading zeros, perhaps after a `v`, and
    perhaps followed by `-pre.release` and `+build`. Anything else raises ValueError.

    The build does not count. A pre-release is older than its release. Pre-releases compare part
    by part: numbers as numbers and below words, words by alphabet, and fewer parts below more.
    """
    return (_key(a) > _key(b)) - (_key(a) < _key(b))


def satisfies(version, wanted):
    """`wanted` is a version, which must be equal, or one of these:

    `~1.2.3` is at least that, with the same major and minor number.
    `^1.2.3` is at least that, with the same numbers up to the first that is not zero.

    A pre-release satisfies neither of those two.
    """
    if wanted[0] not in "~^":
        return compare(version, wanted) == 0
    (release, pre), floor = _parse(version), _parse(wanted[1:])[0]
    fixed = 2 if wanted[0] == "~" else 1 if floor[0] else 2 if floor[1] else 3
    return pre is None and release >= floor and release[:fixed] == floor[:fixed]


def newest(versions, wanted):
    """The highest of `versions` that satisfies `wanted`, or None."""
    return max((v for v in versions if satisfies(v, wanted)), key=_key, default=None)
