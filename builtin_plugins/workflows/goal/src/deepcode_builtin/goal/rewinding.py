"""Reopens the steps of a goal whose work a rewind has taken back."""

from functools import cache
from pathlib import Path

from deepcode_builtin.goal import state, wording
from deepcode_builtin.goal.state import Step
from deepcode_sdk import Context, todos
from deepcode_sdk.checkpoints import Checkpoints
from deepcode_sdk.i18n import translator

_ = translator(__file__)


def keep_todos(ctx: Context) -> None:
    """The steps follow the files, and not the conversation."""
    todos.save(ctx, wording.rows(state.load(ctx)))


def reopen(ctx: Context) -> None:
    goal, checkpoints = state.load(ctx), ctx.find(Checkpoints)
    if goal.status == "cleared" or checkpoints is None:
        return

    @cache
    def changed_since(point: int) -> set[Path]:
        return {*checkpoints.touched(point)}

    def undone(step: Step) -> bool:
        """A file is not as it was when the step was completed, but as it was at an earlier time."""
        return any(
            version.point < step.point and path not in changed_since(version.point)
            for path in changed_since(step.point)
            for version in checkpoints.history(path)
        )

    reopened = [step for step in goal.steps if step.status == "completed" and undone(step)]
    if not reopened:
        return
    goal.steps = [Step(step.text) if step in reopened else step for step in goal.steps]
    if goal.status == "met":
        goal.status = "unmet"
    state.save(ctx, goal)
    if goal.status == "active":
        keep_todos(ctx)
    text = _("The rewind has reopened the goal's steps: {steps}. To go on: /goal resume")
    ctx.notify(text.format(steps=wording.in_a_line(step.text for step in reopened)))
