"""BM25 over passages in any mix of English and Chinese, with no dictionary."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

K1, B = 1.2, 0.75
MAX_QUERY_CHARS = 4_000
_WIDE = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_RUN = re.compile(rf"([{_WIDE}]+)|([^\W_{_WIDE}]+)")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|e?s|e)$")
_FILLER = re.compile("怎么|什么|如何|这个|那个|一下|一个|我们|可以|需要|帮我|[的了吗呢吧是在和请]")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be but by can do does for from has have how i if in is it its me my no "
        "not of on or our please s should so t that the then this to use was we what when where "
        "which why will with you your",
    )
)


class Hit(NamedTuple):
    """`shared` counts the query's terms that the passage at `place` has."""

    place: int
    score: float
    shared: int


def terms(text: str) -> list[str]:
    """Words without their endings. Chinese has no spaces, so it gives each pair of neighbours."""
    found: list[str] = []
    text = _FILLER.sub(" ", _HUMP.sub(" ", unicodedata.normalize("NFKC", text))).casefold()
    for wide, word in _RUN.findall(text):
        if wide:
            found += [wide[n : n + 2] for n in range(max(len(wide) - 1, 1))]
        elif word not in _COMMON:
            found.append(_ENDING.sub("", word))
    return found


def ranked(passages: Sequence[str], query: str) -> list[Hit]:
    """The passages that share a term with the query, best first."""
    wanted = set(terms(query[:MAX_QUERY_CHARS]))
    # A Chinese character that stands alone in the query is in no pair.
    lone = [term for term in wanted if len(term) == 1 and not term.isascii()]
    counts: dict[int, Counter[str]] = {}
    for place, passage in enumerate(passages):
        folded = unicodedata.normalize("NFKC", passage).casefold()
        if any(term in folded for term in wanted):  # far quicker than splitting each into terms
            found = [term for term in terms(passage) if term in wanted]
            counts[place] = Counter(found + [c for c in lone if c in folded and c not in found])
    spread = Counter(term for count in counts.values() for term in count)
    weight = {t: math.log(1 + (len(passages) - n + 0.5) / (n + 0.5)) for t, n in spread.items()}
    sizes = [len(passage.encode()) for passage in passages]
    mean = sum(sizes) / max(len(sizes), 1)
    hits = []
    for place, count in counts.items():
        damping = K1 * (1 - B + B * sizes[place] / mean)
        score = sum(weight[term] * n * (K1 + 1) / (n + damping) for term, n in count.items())
        hits += [Hit(place, score, len(count))] if count else []
    return sorted(hits, key=lambda hit: -hit.score)
