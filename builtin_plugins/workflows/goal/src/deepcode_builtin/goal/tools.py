"""The tools that the model has while there is a goal."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal

from deepcode_builtin.goal import active, state, wording
from deepcode_builtin.goal.ledger import Ledger, point
from deepcode_builtin.goal.state import Goal, Step
from deepcode_sdk import Choice, Context, Param, Question, ToolError, ToolResult, todos, tool
from deepcode_sdk.files import Files
from deepcode_sdk.i18n import translator

_ = translator(__file__)
MAX_ITEMS = 200


@tool(name="GoalPlan", effects=(), subject="-", deferred=True)
async def goal_plan(
    ctx: Context,
    steps: list[str] | None = None,
    criteria: list[str] | None = None,
    commands: list[str] | None = None,
) -> ToolResult:
    """Set or revise the goal's plan. `steps` replace those not yet completed, `criteria` are added
    to the earlier ones, and `commands` replace the earlier ones."""
    goal = _goal(ctx)
    if wanted := _items(steps or ()):
        done = [step for step in goal.steps if step.status == "completed"]
        goal.steps = done + [Step(t) for t in wanted if all(t != step.text for step in done)]
    goal.criteria = _items([*goal.criteria, *(criteria or ())])
    if commands is not None:
        kept = _items(commands)
        goal.withdrawn = [c for c in _items([*goal.withdrawn, *goal.commands]) if c not in kept]
        goal.commands, goal.folder = kept, str(ctx.cwd)
    if not goal.steps or not goal.criteria:
        raise ToolError("A plan needs `steps` and `criteria`, and `commands` that verify it.")
    return _saved(ctx, goal, wording.plan(ctx, goal))


@tool(name="GoalStep", effects=(), subject="status", deferred=True)
async def goal_step(
    ctx: Context,
    step: Annotated[int, Param(minimum=1)],
    status: Literal["in_progress", "completed", "blocked"],
    command: str = "",
    changed: list[str] | None = None,
    read: list[str] | None = None,
    confirm: str = "",
    reason: str = "",
) -> ToolResult:
    """Set the status of one of the goal's steps. `completed` needs evidence: a `command` that
    passed, files `changed` or `read`, or a question to `confirm`. `blocked` needs a `reason`."""
    goal, note = _goal(ctx), ""
    if step > len(goal.steps):
        raise ToolError(f"There is no step {step}. {wording.plan(ctx, goal)}")
    if status == "blocked" and not (note := reason.strip()):
        raise ToolError("Give the `reason`: what blocks this step, and what would unblock it.")
    if status == "completed":
        proofs = list(_evidence(ctx, command, changed or [], read or []))
        if confirm.strip():
            proofs.append(await _confirmed(ctx, confirm))
            goal = _goal(ctx)  # the user may have cleared it meanwhile
        if not (note := "; ".join(proofs)):
            raise ToolError("Not completed: give evidence, as command, changed, read or confirm.")
        if goal.steps[step - 1].status != status:
            state.progressed(ctx)
    goal.steps[step - 1] = Step(goal.steps[step - 1].text, status, note, point(ctx))
    left = ", ".join(map(str, wording.open_steps(goal))) or "none"
    return _saved(ctx, goal, f"Step {step} is {status}. Open steps: {left}.")


def _goal(ctx: Context) -> Goal:
    if not active(ctx):
        raise ToolError("You have no goal. Only the agent that was given one keeps its plan.")
    return state.load(ctx)


def _items(texts: Iterable[str]) -> list[str]:
    items = list(dict.fromkeys(filter(None, map(str.strip, texts))))
    if len(items) > MAX_ITEMS:
        raise ToolError(f"A plan's lists hold at most {MAX_ITEMS} items. Group them.")
    return items


def _evidence(ctx: Context, command: str, changed: list[str], read: list[str]) -> Iterator[str]:
    ledger, files = Ledger(ctx), ctx.get(Files)
    if command.strip():
        if (run := ledger.run(command)) != "passed":
            raise ToolError(f"Not completed: `{command}` {wording.RUNS[run]}.")
        yield f"`{command}` passed"
    for verb, names, holds in (
        ("changed", changed, ledger.was_changed),
        ("read", read, ledger.was_read),
    ):
        if false := [name for name in names if not holds(files.resolve(name))]:
            raise ToolError(f"Not completed: not {verb} for this goal: {', '.join(false)}")
        if names:
            yield f"{verb} {', '.join(names)}"


async def _confirmed(ctx: Context, question: str) -> str:
    if not ctx.interactive:
        raise ToolError("Not completed: nobody is here to confirm it. Find other evidence.")
    choices = (Choice("yes", _("Yes")), Choice("no", _("No"), takes_text=True))
    answer = await ctx.ask(Question(question, choices, _("Confirm a step")))
    if answer is None or "yes" not in answer.choices:
        said = f" They said: {answer.text}" if answer and answer.text else ""
        raise ToolError(f"Not completed: the user did not confirm it.{said}")
    return f"the user confirmed: {question}"


def _saved(ctx: Context, goal: Goal, text: str) -> ToolResult:
    state.save(ctx, goal)
    shown = todos.save(ctx, wording.rows(goal))
    return ToolResult(text, summary=wording.progress(goal), display=shown)
