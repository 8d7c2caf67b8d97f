"""Puts a goal into words, for the model and for the user."""

from collections.abc import Iterable

from deepcode_builtin.goal import state
from deepcode_builtin.goal.state import Goal
from deepcode_sdk import Context, Display, Section
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import prompt_file

_ = translator(__file__)
RUNS = {
    "never": "has not been run, in exactly these words, with Bash in the foreground",
    "stale": "was last run before files changed. Run it again",
    "failed": "failed when it last ran",
    "denied": "was denied",
}


def sections(ctx: Context) -> list[Section]:
    """Standing text outlives a compaction. The plan is apart, because only it changes."""
    goal = state.load(ctx)
    rules = f"{prompt_file(__file__, 'goal.md')}\n\nThe goal:\n{goal.text}"
    return [
        Section("goal", rules, "session", 95),
        Section("goal plan", plan(ctx, goal), "session", 96),
    ]


def plan(ctx: Context, goal: Goal) -> str:
    steps = (f"[{s.status}] {s.text}" + (f" ({s.note})" if s.note else "") for s in goal.steps)
    parts = [
        listed("Steps", steps, numbered=True) or "There is no plan yet.",
        listed("Acceptance criteria", goal.criteria, numbered=True),
        listed(f"Verification commands, run in {goal.folder}", state.checks(ctx, goal)),
        listed("The last verification found missing", goal.missing),
    ]
    return "\n".join(filter(None, parts))


def listed(heading: str, items: Iterable[str], numbered: bool = False) -> str:
    lines = [f"{f'{n}.' if numbered else '-'} {item}" for n, item in enumerate(items, 1)]
    return "\n".join([f"{heading}:", *lines]) if lines else ""


def in_a_line(items: Iterable[str]) -> str:
    return "; ".join(item.rstrip(".。") for item in items)


def open_steps(goal: Goal) -> list[int]:
    return [n for n, step in enumerate(goal.steps, 1) if step.status in ("pending", "in_progress")]


def rows(goal: Goal) -> tuple[tuple[str, str], ...]:
    return tuple((step.status, step.text) for step in goal.steps)


def progress(goal: Goal) -> str:
    done = sum(step.status == "completed" for step in goal.steps)
    return _("{done} of {total} done").format(done=done, total=len(goal.steps))


def report(ctx: Context, goal: Goal) -> Display:
    """What `/goal` shows."""
    status = {"active": _("in progress"), "met": _("met"), "unmet": _("not met")}[goal.status]
    marks = {"completed": "✓", "blocked": "✗", "in_progress": "▸", "pending": "○"}
    steps = (f"{marks[s.status]} {s.text}" + (f" ({s.note})" if s.note else "") for s in goal.steps)
    failures = _("Failed verifications: {n} of {limit}")
    parts = [
        _("Goal, {status}: {text}").format(status=status, text=goal.text),
        listed(_("Steps"), steps, numbered=True),
        listed(_("Acceptance criteria"), goal.criteria),
        listed(_("Verification commands"), state.checks(ctx, goal)),
        listed(_("Missing"), goal.missing),
        failures.format(n=goal.failures, limit=ctx.settings["goal.maxAttempts"]),
    ]
    return Display("text", "\n".join(filter(None, parts)))
