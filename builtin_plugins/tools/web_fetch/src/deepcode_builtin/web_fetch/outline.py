"""Lists the headings in the rest of a long page, so that the model can go straight to one."""

import re
from collections.abc import Iterator
from itertools import islice

from deepcode_sdk.text import gist

MAX_LISTED = 30
MAX_SECTIONS = 5_000
MAX_WORDS = 30
_HEADING = re.compile(r"^(?:```|#{1,4} .+)", re.MULTILINE)
# Chinese has no spaces, so each pair of characters counts as a word.
_WORD = re.compile(r"([a-z0-9_]{3,})|(?=([\u3040-\u9fff]{2}))")


def outline(text: str, start: int, prompt: str) -> list[str]:
    """The headings from `start` on. Of many, those whose sections have the prompt's rarer words."""
    headings = list(islice((h for h in _headings(text) if h.start() >= start), MAX_SECTIONS))
    ends = [*(heading.start() for heading in headings[1:]), len(text)]
    sections = [text[h.start() : end].lower() for h, end in zip(headings, ends, strict=False)]
    scores = [0.0] * len(headings)
    for word in [*dict.fromkeys(map("".join, _WORD.findall(prompt.lower())))][:MAX_WORDS]:
        having = [index for index, section in enumerate(sections) if word in section]
        for index in having:
            scores[index] += (3 if word in headings[index][0].lower() else 1) / len(having)
    ranked = sorted(range(len(headings)), key=lambda n: (-scores[n], headings[n][0].index(" ")))
    chosen = (headings[index] for index in sorted(ranked[:MAX_LISTED]))
    return [f"offset={heading.start()} {gist(heading[0], 100)}" for heading in chosen]


def _headings(text: str) -> Iterator[re.Match[str]]:
    in_code = False
    for found in _HEADING.finditer(text):
        if found[0] == "```":
            in_code = not in_code
        elif not in_code:
            yield found
