"""Tells a user who comes back what happened without them, from the history and at no cost."""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from deepcode_builtin.sessions import wording
from deepcode_sdk import Context, Display, Message, Store, Tool
from deepcode_sdk.git import branch
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Event, Queued, Settled, Shown, TurnEnded, TurnStarted
from deepcode_sdk.sessions import Sessions

_ = translator(__file__)
AWAY_SECONDS = 300
NAMED_FILES, NAMED_TOOLS = 8, 5


def watch(ctx: Context) -> None:
    """Being away is sending and answering nothing: not every front end knows more than that."""
    seen = time.time()

    def hear(event: Event) -> None:
        nonlocal seen
        if isinstance(event, TurnStarted | Settled | Queued):
            seen = time.time()
        ended = isinstance(event, TurnEnded) and event.outcome != "cancelled"
        if ended and (away := time.time() - seen) >= AWAY_SECONDS:
            _show(ctx, _("While you were away ({span})").format(span=wording.span(away)))

    ctx.listen(hear)
    if ctx.get(Store).saved and ctx.log.epoch:
        _welcome_back(ctx)


def _welcome_back(ctx: Context) -> None:
    session, now = ctx.get(Sessions).current(), branch(ctx.cwd)
    forked = (
        ctx.settings.options.get("switched") == "fork" or "fork_session" in ctx.settings.options
    )
    text = _("You are in a copy: {title}") if forked else _("Resumed: {title}")
    if forked or "served" not in ctx.settings.options:  # a server reopens sessions all the time
        ctx.notify(text.format(title=wording.title(session)))
    if session.branch and now and now != session.branch:
        text = _("That was on the git branch {then}, and you are now on {now}.")
        ctx.notify(text.format(then=session.branch, now=now), "warning")
    if session.updated and time.time() - session.updated >= AWAY_SECONDS:
        _show(ctx, _("The last turn, {age}").format(age=wording.age(session.updated)))


def _show(ctx: Context, title: str) -> None:
    if not ctx.settings["awaySummaryEnabled"]:
        return
    turn = takewhile(lambda m: m.role != "user" or bool(m.source), reversed(ctx.log.messages))
    if lines := list(_digest(ctx, list(turn)[::-1])):
        hint = _("/recap asks the model where the work stands.")
        ctx.emit(Shown(Display("text", "\n".join([*lines, hint]), title)))


def _digest(ctx: Context, turn: Sequence[Message]) -> Iterator[str]:
    results = {message.call_id: message for message in turn if message.role == "tool"}
    calls = [(call, results[call.id]) for m in turn for call in m.calls if call.id in results]
    if not calls:
        return
    counts = Counter(call.name for call, _result in calls).most_common(NAMED_TOOLS)
    used = ", ".join(f"{name} ×{count}" for name, count in counts)
    failed = sum(result.is_error for _call, result in calls)
    yield _("Calls: {n} ({used}); failed: {failed}").format(n=len(calls), used=used, failed=failed)
    edited = (c for c, r in calls if r.display and r.display.kind == "diff" and not r.is_error)
    files = [*dict.fromkeys(filter(None, (_subject(ctx, c.name, c.arguments) for c in edited)))]
    if files:
        more = f" (+{len(files) - NAMED_FILES})" * (len(files) > NAMED_FILES)
        yield _("Edited: {files}").format(files=", ".join(files[:NAMED_FILES]) + more)
    lists = [m.display.rows for m in turn if m.display and m.display.kind == "checklist"]
    if lists and (left := [row[-1] for row in lists[-1] if row and row[0] != "completed"]):
        yield _("Still to do: {items}").format(items="; ".join(left[:NAMED_FILES]))
    if turn[-1].role != "assistant":
        yield _("It stopped before the model had answered.")


def _subject(ctx: Context, name: str, arguments: str) -> str:
    tool = ctx.registry.find(Tool, name)
    with suppress(ValueError, AttributeError):
        path = str(json.loads(arguments).get(tool.subject if tool else "", ""))
        return path.removeprefix(f"{ctx.project}/")
    return ""
