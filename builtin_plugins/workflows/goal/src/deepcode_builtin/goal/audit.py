"""The readiness audit: what stands between the model's answer and the end of the turn."""

import json
from collections.abc import Iterator
from itertools import takewhile

from deepcode_builtin.goal import active, course, state, verifier, wording
from deepcode_builtin.goal.ledger import Ledger
from deepcode_builtin.goal.state import Goal, Step
from deepcode_sdk import Context, Message, ModelError, Reply, todos
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import current_mode
from deepcode_sdk.protocol import Shown
from deepcode_sdk.review import reviewer_epoch, ruling
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
MAX_SAME_OBJECTIONS = 3
MAX_OBJECTIONS = 30
MAX_CUT_ANSWERS = 3
MAX_ROUTED_CHARS = 8_000


async def stopping(ctx: Context, reply: Reply) -> list[str]:
    goal, turn = state.load(ctx), _this_turn(ctx)
    if reply.finish == "length" and sum(m.source == "continue" for m in turn) < MAX_CUT_ANSWERS:
        return []  # the repair plugin has the model finish its answer first
    if await _is_chat(ctx, goal, turn):
        if not goal.steps and _last_said(ctx) == goal.text:
            course.end(ctx, goal, "cleared")
            ctx.notify(_("That needs no plan, so no goal was set."))
        return []
    if current_mode(ctx).name == "plan":
        if ctx.interactive:
            return []
        raise course.unmet(ctx, _("Plan mode allows no changes."))
    blocked = [f"{step.text}: {step.note}" for step in goal.steps if step.status == "blocked"]
    if blocked and not wording.open_steps(goal):
        raise course.unmet(ctx, _("Blocked: {steps}.").format(steps=wording.in_a_line(blocked)))
    if objections := list(_objections(ctx, goal)):
        return [_turn_back(ctx, objections)]
    with state.attempt(ctx) as counts:
        if ctx.settings["goal.strict"] and not counts.reviewed:
            counts.reviewed = True
            return [prompt_file(__file__, "strict.md")]
    return await _verify(ctx, goal, reply.text)


def _this_turn(ctx: Context) -> list[Message]:
    """The messages since the user last spoke."""
    return list(takewhile(lambda m: not _is_users(m), reversed(ctx.log.messages)))


def _is_users(message: Message) -> bool:
    return message.role == "user" and not message.source


def _last_said(ctx: Context) -> str:
    return next((m.text.strip() for m in reversed(ctx.log.messages) if _is_users(m)), "")


async def _is_chat(ctx: Context, goal: Goal, turn: list[Message]) -> bool:
    """A second model tells, from the user's words alone: the agent could call any work a chat."""
    said = _last_said(ctx)
    names = {call.name for message in turn for call in message.calls}
    worked = names - {"Read", "Grep", "Glob"} or any(m.source == "continue" for m in turn)
    if worked or said == course.GO_ON or (goal.steps and said == goal.text):
        return False
    case = {"goal": goal.text[:MAX_ROUTED_CHARS], "message": said[:MAX_ROUTED_CHARS]}
    epoch = reviewer_epoch(ctx, "", prompt_file(__file__, "router.md"))
    try:
        asked = Message("user", json.dumps(case, ensure_ascii=False))
        answer = await ctx.complete("route", [asked], epoch, max_tokens=100)
        return ruling(answer.text, ("chat", "work"))[0] == "chat"
    except (ModelError, ValueError):
        return False


def _objections(ctx: Context, goal: Goal) -> Iterator[str]:
    if not goal.steps:
        yield "There is no plan. Call GoalPlan."
        return
    for number in wording.open_steps(goal):
        yield f"Step {number} is open: {goal.steps[number - 1].text}"
    ledger, checks = Ledger(ctx), state.checks(ctx, goal)
    if ledger.changes and not checks:
        yield "Files have changed, and the plan has no verification command. Add one."
    for command in checks:
        # To ask for a denied one again would be in vain. The verifier reports it to the user.
        if (run := ledger.run(command)) not in ("passed", "denied"):
            yield f"`{command}` {wording.RUNS[run]}."


def _turn_back(ctx: Context, objections: list[str]) -> str:
    text = wording.listed("The goal is not ready", objections)
    with state.attempt(ctx) as counts:
        counts.objections.append(f"{Ledger(ctx).changes} {text}")
        earlier = counts.objections
    if earlier.count(earlier[-1]) > MAX_SAME_OBJECTIONS or len(earlier) > MAX_OBJECTIONS:
        reason = _("The agent keeps stopping early: {objections}.")
        raise course.unmet(ctx, reason.format(objections=wording.in_a_line(objections)))
    return f"{text}\nGo on. If you cannot, mark a step as blocked and say why."


async def _verify(ctx: Context, goal: Goal, answer: str) -> list[str]:
    limit = ctx.settings["goal.maxAttempts"]
    attempt = {"n": goal.failures + 1, "limit": limit}
    ctx.notify(_("Verifying the goal, attempt {n} of {limit}…").format(**attempt))
    verdict = await verifier.verify(ctx, goal, answer)
    if not active(ctx) or state.load(ctx).id != goal.id:
        return []  # the user has cleared it or set another meanwhile
    ctx.log.note("verdict", goal=goal.id, attempt=attempt["n"], missing=verdict.missing)
    goal.missing = verdict.missing
    if not verdict.missing:
        course.end(ctx, goal, "met")
        ctx.notify(_("The goal is met: the verifier has confirmed every criterion."))
        return []
    goal.failures += 1
    goal.steps += [Step(text) for text in verdict.missing]
    shown = todos.save(ctx, wording.rows(goal))
    failure = _("Verification {n} of {limit} failed: {missing}.")
    failure = failure.format(missing=wording.in_a_line(verdict.missing), **attempt)
    if goal.failures >= limit:
        course.end(ctx, goal, "unmet")
        raise course.unmet(ctx, failure)
    state.save(ctx, goal)
    state.new_attempt(ctx)
    ctx.notify(failure)
    if ctx.interactive:
        ctx.emit(Shown(shown))
    new = "\n".join(f"{n}. {goal.steps[n - 1].text}" for n in wording.open_steps(goal))
    lead = f"Verification {goal.failures} of {limit} failed. Completed steps stand. Do only these:"
    return [f"{lead}\n{new}\n{verdict.output}".strip()]
