"""Sets, resumes and ends a goal, and `/goal`."""

from typing import Literal

from deepcode_builtin.goal import GOAL, WANTED, active, ledger, state, wording
from deepcode_builtin.goal.state import Goal
from deepcode_builtin.goal.tools import goal_plan, goal_step
from deepcode_sdk import Context, DeepCodeError, Display, Prompt, todos
from deepcode_sdk.agents import Agents
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import new_uuid

_ = translator(__file__)
GO_ON = "Go on with the goal."
MAX_GOAL_CHARS = 100_000
_PLUGIN = "goal"


async def command(ctx: Context, arguments: str) -> Display | Prompt | str:
    word = arguments.strip().lower()
    if word not in ("", "status", "resume", "clear", "stop", "off", "cancel"):
        begin(ctx, arguments)
        return Prompt(arguments.strip())
    goal = state.load(ctx) if ctx.log.recall(GOAL) else None
    if word == "resume" and (goal is None or goal.status in ("met", "cleared")):
        raise DeepCodeError(_("There is no unmet goal to resume."))
    if goal is None or goal.status == "cleared":
        return _("There is no goal. Set one: /goal make the tests pass")
    if word in ("", "status"):
        return wording.report(ctx, goal)
    if word == "resume":
        begin(ctx, goal.text)
        return Prompt(GO_ON)
    end(ctx, goal, "cleared")
    todos.save(ctx, ())
    return _("The goal is cleared.")


def begin(ctx: Context, text: str) -> None:
    """The same words as those of an unmet goal resume it."""
    if ctx.settings["goal.maxAttempts"] < 1:
        raise DeepCodeError(_("goal.maxAttempts must be at least 1."))
    if len(text) > MAX_GOAL_CHARS:
        problem = _("A goal has at most {n:,} characters. Put the rest in a file, and name that.")
        raise DeepCodeError(problem.format(n=MAX_GOAL_CHARS))
    ctx.get(Agents)  # there can be no verifier without it, so fail now and not at the end
    ctx.offer(_PLUGIN, [goal_plan, goal_step])
    if goal_plan.name not in ctx.tools or goal_step.name not in ctx.tools:
        ctx.offer(_PLUGIN, [])
        problem = _(
            "A goal needs GoalPlan and GoalStep, which --bare, --tools or a rule turns off."
        )
        raise DeepCodeError(problem)
    goal = state.load(ctx) if ctx.log.recall(GOAL) else None
    if goal is None or goal.text != text.strip() or goal.status in ("met", "cleared"):
        goal = Goal(new_uuid()[:8], text.strip(), ledger.point(ctx), str(ctx.cwd))
    elif goal.status == "unmet":
        goal.status, goal.failures = "active", 0
    state.save(ctx, goal)
    state.new_attempt(ctx)
    todos.save(ctx, wording.rows(goal))
    ctx.log.remember(WANTED, None)


def restore(ctx: Context) -> None:
    ctx.offer(_PLUGIN, [goal_plan, goal_step])
    if ctx.interactive:
        text = _("This session has an unmet goal. See it with /goal, or go on with /goal resume.")
        ctx.notify(text)


def end(ctx: Context, goal: Goal, status: Literal["met", "unmet", "cleared"]) -> None:
    goal.status = status
    state.save(ctx, goal)
    ctx.offer(_PLUGIN, [])


def shortfall(ctx: Context) -> str:
    """A guard or a hook can end the turn before the audit has seen an answer."""
    if not active(ctx):
        return _("The goal is not met.")
    answered = any(m.role == "assistant" and not m.calls for m in ctx.log.messages[-1:])
    return "" if answered else str(unmet(ctx, _("The turn was stopped first.")))


def unmet(ctx: Context, reason: str) -> DeepCodeError:
    """The error that ends the turn. It is never a `denied` one, which a flag can turn into 0."""
    with state.attempt(ctx) as counts:
        counts.objections, counts.idle = [], 0
    if not ctx.interactive:
        how = _('To go on: deepcode -r {session} -p "/goal resume"').format(session=ctx.session_id)
    elif active(ctx):
        how = _("Say how to go on, or drop the goal with /goal clear.")
    else:
        how = _("To try again: /goal resume")
    return DeepCodeError(f"{_('The goal is not met.')} {reason} {how}")
