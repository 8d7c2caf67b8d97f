"""Holds skills, rules and memory to the budget that they share."""

from bisect import bisect

from attrs import evolve

from deepcode_sdk import Context, Section
from deepcode_sdk.context_window import ContextWindow, short
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import estimate_tokens

_ = translator(__file__)
TRIM_ORDER = ("skills", "rules", "memory")
_CUT = "\n[The rest was left out to save room.]"


def trimmed(ctx: Context, sections: tuple[Section, ...]) -> tuple[Section, ...]:
    """Cut sections from their ends, by kind and within a kind last first, until they fit.

    The measure is the plain estimate: one that moved with each request would move the cut, and
    have the section sent again.
    """
    window = ctx.get(ContextWindow).fill().window
    budget = max(min(ctx.settings["instructionBudgetTokens"], window // 4), 0)
    sharing = [s for kind in TRIM_ORDER for s in reversed(sections) if s.budget == kind]
    excess = sum(estimate_tokens(section.text) for section in sharing) - budget
    cut: dict[str, Section] = {}
    for section in sharing:
        if excess > 0:
            size = estimate_tokens(section.text)
            cut[section.name] = evolve(section, text=_head(section.text, size - excess) + _CUT)
            excess -= size
    if cut:
        text = _(
            "Skills, rules and memory are over their budget of {budget} tokens, so these were cut "
            "short: {names}. Shorten them, or raise instructionBudgetTokens."
        )
        ctx.notify(text.format(budget=short(budget), names=", ".join(cut)), "warning")
    return tuple(cut.get(section.name, section) for section in sections)


def _head(text: str, tokens: int) -> str:
    """The start of a text that takes at most `tokens`, in whole lines if there is one."""
    ends = range(len(text) + 1)
    end = bisect(ends, tokens - estimate_tokens(_CUT), key=lambda n: estimate_tokens(text[:n]))
    head = text[: max(end - 1, 0)]
    return head.rpartition("\n")[0] or head
