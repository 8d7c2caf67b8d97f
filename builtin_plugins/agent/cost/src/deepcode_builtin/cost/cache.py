"""Notices when a step misses the cache that the step before it filled, and names the cause."""

import time
from collections.abc import Mapping
from typing import Any

from deepcode_builtin.cost import money
from deepcode_sdk import Context, Usage
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)
MIN_LOST_TOKENS = 2_000
MIN_LOST_SHARE = 0.2
IDLE_SECONDS = 3_600
KEPT_DROPS = 5
_LAST, _CHANGES, _DROPS = "cost.step", "cost.changes", "cost.drops"


def note_change(ctx: Context, reason: str) -> None:
    if ctx.log.recall(_LAST):
        changes = [*ctx.log.recall(_CHANGES, ()), *reason.split(", ")]
        ctx.log.remember(_CHANGES, list(dict.fromkeys(changes)))


def last_size(ctx: Context) -> int:
    """The input tokens of the last step."""
    return int(ctx.log.recall(_LAST, {}).get("tokens", 0))


def note_step(ctx: Context, usage: Usage) -> None:
    log, now, tokens = ctx.log, round(time.time()), usage.hit + usage.miss
    last, changes = log.recall(_LAST), log.recall(_CHANGES, [])
    log.remember(_LAST, {"time": now, "tokens": tokens, "hit": usage.hit})
    if changes:
        log.remember(_CHANGES, [])
    expected = min(tokens, last["tokens"]) if last else 0
    lost = expected - usage.hit
    if ctx.parent or lost < max(MIN_LOST_TOKENS, MIN_LOST_SHARE * expected):
        return
    idle = now - last["time"]
    if not (changes or last["hit"] or idle >= IDLE_SECONDS):
        return  # a service that has no cache, or does not report on it
    drop = {"changes": changes, "idle": idle, "lost": lost, "rate": usage.hit / tokens}
    drop["extra"] = money.to_record(money.spend_of(_extra(ctx, lost)))
    log.remember(_DROPS, [*log.recall(_DROPS, ()), drop][-KEPT_DROPS:])
    ctx.notify(_described(ctx, drop))


def drops(ctx: Context) -> list[str]:
    return [_described(ctx, drop) for drop in ctx.log.recall(_DROPS, ())]


def _extra(ctx: Context, tokens: int) -> Usage:
    """What these tokens cost as misses, less what they would have cost as hits."""
    extra = ctx.get(Models).price(Usage(hit=-tokens, miss=tokens))
    return Usage(usd=extra.usd and max(0, extra.usd), cny=extra.cny and max(0, extra.cny))


def _described(ctx: Context, drop: Mapping[str, Any]) -> str:
    names = {
        "provider": _("a change of provider"),
        "model": _("a change of model"),
        "effort": _("a change of effort"),
        "system prompt": _("a change of the system prompt"),
        "tools": _("a change of the tool list"),
        "compact": _("compaction"),
        "images": _("dropping old images"),
        "content filter": _("dropping what the content filter refused"),
    }
    other = _("a rewrite of the history ({reason})")
    if drop["changes"]:
        kinds = dict.fromkeys(reason.partition(":")[0] for reason in drop["changes"])
        cause = ", ".join(names.get(kind) or other.format(reason=kind) for kind in kinds)
    elif drop["idle"] >= IDLE_SECONDS:
        cause = _("a pause of {hours:.1f} hours").format(hours=drop["idle"] / 3_600)
    else:
        cause = _("the service, since nothing changed here")
    text = _(
        "The cache hit rate fell to {rate:.0%} because of {cause}: {lost:,} tokens were read"
        " again (extra cost: {extra})."
    )
    extra = money.price(ctx.settings, money.from_record(drop["extra"]))
    return text.format(rate=drop["rate"], cause=cause, lost=drop["lost"], extra=extra)
