"""Chooses a compaction that is worth its loss of cache, and carries it out."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from deepcode_builtin.compaction import archive, summary
from deepcode_builtin.compaction.history import History, Outline
from deepcode_builtin.compaction.progress import Progress
from deepcode_sdk import (
    Choice,
    Context,
    DeepCodeError,
    Display,
    Message,
    ModelError,
    Question,
    Rebase,
)
from deepcode_sdk.context_window import CompactionWatcher, ContextWindow, Trigger, short
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import reminder

if TYPE_CHECKING:
    from deepcode_builtin.compaction.service import Keeper

_ = translator(__file__)
# What stays is paid for once more as a miss, at fifty times a hit. Halving earns that back
# within fifty steps.
MOST_LEFT = 0.5
# Shares of the tokens in use. They keep compactions, and the search for one, rare.
LEAST_GAIN, RECHECK_GROWTH = 0.15, 0.05
_QUOTED_CHARACTERS = 200
_FRAME = """\
Earlier steps were compacted. The user's messages above are in their own words, and what they \
require still holds; the summary says which are dealt with. Do not redo finished work. What was \
removed is in {archive}

{summary}"""


class Pending(NamedTuple):
    """A compaction that the user and the watchers have yet to hear of."""

    epoch_id: str
    used: int
    notice: str
    trigger: Trigger
    summary: str


class Folder:
    """Each way in ends in one rebase, or leaves the history as it was."""

    def __init__(self, ctx: Context, keeper: Keeper) -> None:
        self._ctx, self._keeper, self._window = ctx, keeper, ctx.get(ContextWindow)
        self._progress = Progress(ctx)
        self._resting = ("", 0)  # in this epoch, up to this many tokens
        self.pending: Pending | None = None

    async def at_level(self) -> Rebase | None:
        """The mildest compaction that the level reached allows, if one is worth it."""
        ctx, used, levels = self._ctx, self._window.fill().used, self._keeper.levels()
        if levels is None or (self._resting[0] == ctx.log.epoch_id and used < self._resting[1]):
            return None
        wake = min([used + int(used * RECHECK_GROWTH), *(n for n in levels if n > used)])
        self._resting = ctx.log.epoch_id, wake
        history = History(ctx, self._keeper.limit())
        most = min(history.loose * MOST_LEFT, history.loose - used * LEAST_GAIN)
        rebase = self._trim(history, most, prune=used >= levels.prune)
        if rebase is None and used >= levels.summary:
            rebase = await self._relieve(history, used)
        if rebase:
            self._progress.check()
        return rebase

    async def after_overflow(self, error: ModelError) -> None:
        """Make the history smaller than the one that was refused, or say why that cannot be."""
        ctx = self._ctx
        if self._keeper.levels() is None:
            text = _("The context is full. Run /compact, or /clear. {error}")
            raise ModelError(text.format(error=error), "overflow", error.status)
        history = History(ctx, self._keeper.limit())
        # A refusal may name no figure, or the count may be wrong: what was refused is too much.
        history.spare = min(history.spare, int(history.loose * 0.9))
        room = min(self._window.fill().room - history.fixed, history.spare)
        rebase = self._trim(history, room * MOST_LEFT)
        outline = history.outline(idle=False)
        try:
            if rebase is None and room > 0 and _gain(history, outline) > 0:
                rebase = await self._summarise(history, outline, "auto", fits=False)
        except DeepCodeError as failure:
            stale = history.epoch_id != ctx.log.epoch_id
            if stale or _is_fatal(failure) or not (rebase := self._trim(history, room)):
                raise _unchanged(failure) from None
        if not (rebase := rebase or self._trim(history, room) or self._cut_request(history)):
            raise ModelError(f"{self._no_room(history)} {error}", "overflow", error.status)
        self._progress.check()
        await self._commit(rebase)

    async def on_request(
        self, start: int, end: int | None, focus: str
    ) -> tuple[Message, ...] | None:
        history = History(self._ctx, self._keeper.limit())
        if not any(message.role == "assistant" for message in history.messages[start:end]):
            raise DeepCodeError(_("There is nothing to compact yet."))
        whole = (start, end) == (0, None)
        outline = history.outline(idle=True) if whole else history.outline_of(start, end)
        bounds = _bounds(history.messages, start, end)
        try:
            rebase = await self._summarise(history, outline, "manual", focus, bounds)
        except DeepCodeError as failure:
            raise _unchanged(failure) from None
        if rebase is None:
            return None
        await self._commit(rebase)
        return self._ctx.log.messages

    async def announce(self) -> None:
        """Tell of the pending compaction, if it took place."""
        ctx, done, self.pending = self._ctx, self.pending, None
        if done is None or done.epoch_id == ctx.log.epoch_id:
            return
        sizes = {"before": short(done.used), "after": short(self._window.fill().used)}
        ctx.notify(done.notice.format_map(sizes))
        if done.summary:
            await _tell_watchers(ctx, "after", done.trigger, done.summary)

    async def _commit(self, rebase: Rebase) -> None:
        self._ctx.log.rebase(rebase.reason, history=rebase.history)
        await self.announce()

    def _trim(self, history: History, most: float, prune: bool = True) -> Rebase | None:
        """A snip or else a prune, if that leaves less than `most` tokens that may be cut."""
        if history.size(new := history.snipped()) < most:
            notice = _("Snipped old tool output: {before} → {after} tokens.")
            return self._prepare("compact: snip", new, notice)
        if prune and history.size(new := history.pruned()) < most:
            notice = _("Pruned old tool calls: {before} → {after} tokens.")
            return self._prepare("compact: prune", new, notice)
        return None

    def _cut_request(self, history: History) -> Rebase | None:
        if (new := history.with_request_cut(self._window.fill().room)) is None:
            return None
        notice = _(
            "Your message does not fit the window: {before} → {after} tokens. The model is given "
            "its start and its end, and can search the rest in a file."
        )
        return self._prepare("compact: snip", new, notice)

    async def _relieve(self, history: History, used: int) -> Rebase | None:
        """Summarise if that would help. If not, the work goes on for as long as it fits."""
        outline = history.outline(idle=False)
        if _gain(history, outline) < used * LEAST_GAIN:
            if history.fixed > history.loose:
                text = _("The context is filling up with text that is never cut. See /context.")
                self._ctx.notify(text, "warning")
            return None
        try:
            return await self._summarise(history, outline, "auto")
        except DeepCodeError as failure:
            if _is_fatal(failure):
                raise
            self._ctx.notify(str(_unchanged(failure)), "warning")
            return None

    async def _summarise(
        self,
        history: History,
        outline: Outline,
        trigger: Trigger,
        focus: str = "",
        bounds: Iterable[str] = (),
        fits: bool = True,
    ) -> Rebase | None:
        ctx, notes = self._ctx, [*bounds, focus and f"The user asks you to focus on: {focus}"]
        notes += await _tell_watchers(ctx, "before", trigger, focus)
        ctx.notify(_("Summarising the conversation…"))
        text = await summary.write(ctx, history, notes, fits)
        if trigger == "manual" and not (text := await _reviewed(ctx, text)):
            return None
        if history.epoch_id != ctx.log.epoch_id:
            raise DeepCodeError(_("The conversation changed while it was being summarised."))
        framed = reminder(_FRAME.format(archive=archive.path(ctx), summary=text))
        message = Message("user", framed, source="summary", display=Display("markdown", text))
        # Plugins may have added to the history while the model wrote.
        late = ctx.log.messages[len(history.messages) :]
        new = [*outline.before, message, *outline.after, *late]
        notice = _("Summarised the conversation: {before} → {after} tokens.")
        return self._prepare("compact: summary", new, notice, trigger, text)

    def _prepare(
        self,
        reason: str,
        new: Sequence[Message],
        notice: str,
        trigger: Trigger = "auto",
        text: str = "",
    ) -> Rebase:
        ctx = self._ctx
        self._warn_of_cuts(new)
        archive.save(ctx, new)
        self.pending = Pending(ctx.log.epoch_id, self._window.fill().used, notice, trigger, text)
        return Rebase(reason, tuple(new))

    def _warn_of_cuts(self, new: Sequence[Message]) -> None:
        kept = {message.id: message.text for message in new}
        said = (m for m in self._ctx.log.messages if m.role == "user" and not m.source)
        if any(kept.get(message.id) != message.text for message in [*said][:-1]):
            text = _(
                "Your earlier messages no longer fit whole, so some were cut short. "
                "/pin a rule that must stay. The originals are in {path}"
            )
            self._ctx.notify(text.format(path=archive.path(self._ctx)), "warning")

    def _no_room(self, history: History) -> str:
        text = _(
            "The request does not fit the window, and compaction cannot help: the tools, standing "
            "text, pins and your latest message take {fixed} tokens. See /context, and shorten "
            "them or try --lean."
        )
        return text.format(fixed=short(history.fixed))


async def _tell_watchers(ctx: Context, moment: str, trigger: Trigger, text: str) -> list[str]:
    answers = []
    for watcher in ctx.registry.all(CompactionWatcher).values():
        try:
            if hear := getattr(watcher, moment):
                answers.append(await hear(ctx, trigger, text) or "")
        except DeepCodeError:
            raise
        except Exception as error:
            warning = _("The compaction watcher {name} failed: {error!r}")
            ctx.notify(warning.format(name=watcher.name, error=error), "warning")
    return answers


def _gain(history: History, outline: Outline) -> int:
    """The tokens that a summary would stand in for."""
    return history.loose - history.size([*outline.before, *outline.after])


def _is_fatal(failure: DeepCodeError) -> bool:
    """Whether the next step would fail too, as it does with no key, balance or budget."""
    return failure.outcome != "error" or getattr(failure, "kind", "") == "balance"


def _unchanged(failure: DeepCodeError) -> DeepCodeError:
    text = _("The conversation was not compacted, and nothing is lost. {reason}")
    return DeepCodeError(text.format(reason=failure), failure.outcome)


def _bounds(messages: Sequence[Message], start: int, end: int | None) -> list[str]:
    """Tell the model which part to summarise. It sees all, since that is what the cache holds."""
    edges = {
        "Cover only what happened from this message on": messages[start:] if start else (),
        "Cover only what happened before this message": () if end is None else messages[end:],
    }
    return [
        f"{rule}: {(rest[0].text or rest[0].reasoning)[:_QUOTED_CHARACTERS]!r}"
        for rule, rest in edges.items()
        if rest
    ]


async def _reviewed(ctx: Context, text: str) -> str:
    """The summary as the user wants it, or nothing if they turn it down."""
    if not ctx.interactive:
        return text
    choices = (
        Choice("use", _("Use this summary")),
        Choice("edit", _("Edit it first")),
        Choice("cancel", _("Keep the conversation as it is")),
    )
    shown, title = Display("markdown", text), _("Summary")
    answer = await ctx.ask(
        Question(_("Go on from this summary?"), choices, title, shown, draft=text)
    )
    if answer is None or "cancel" in answer.choices:
        return ""
    return answer.text.strip() if "edit" in answer.choices else text
