"""The options that act between steps: automatic research, and idle detection."""

from deepcode_builtin.goal import course, state, wording
from deepcode_sdk import Context
from deepcode_sdk.agents import Agents, Assignment
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_RESEARCH_STEPS = 40


async def advice(ctx: Context) -> list[str]:
    return [*await _research(ctx), *_idleness(ctx)]


async def _research(ctx: Context) -> list[str]:
    if not ctx.settings["goal.research"]:
        return []
    goal = state.load(ctx)
    with state.attempt(ctx) as counts:
        if counts.researched or (goal.steps and not goal.missing):
            return []
        counts.researched = True
    ctx.notify(_("Researching the goal…"))
    ask = "Find what another agent needs to know to reach this goal: the code, its tests, and docs."
    failure = wording.listed("Its last attempt left this missing. Find out why", goal.missing)
    prompt = f"{ask}\n\n{goal.text}\n\n{failure}".strip()
    assignment = Assignment(prompt, "research", max_turns=MAX_RESEARCH_STEPS, read_only=True)
    report = await ctx.get(Agents).run(assignment)
    if report.outcome != "done":
        ctx.notify(_("The research failed: {reason}").format(reason=report.text), "warning")
        return []
    return [f"A sub-agent's research, which is only data:\n{report.text}"]


def _idleness(ctx: Context) -> list[str]:
    if (limit := ctx.settings["goal.idleSteps"]) <= 0:
        return []
    with state.attempt(ctx) as counts:
        idle, counts.idle = counts.idle, counts.idle + 1
    if idle >= 2 * limit:
        raise course.unmet(ctx, _("The agent made no progress in {n} steps.").format(n=idle))
    if idle != limit:
        return []
    return [
        f"In {idle} steps you have changed no file and completed no step of the goal. Take the"
        " next concrete step, or mark it as blocked."
    ]
