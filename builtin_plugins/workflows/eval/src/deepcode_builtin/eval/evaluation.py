"""Runs all that an evaluation still lacks, several runs at a time."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from typing import NamedTuple, TypeVar

import click

from deepcode_builtin.eval.agents import Agent
from deepcode_builtin.eval.ledger import PROVIDER, Budget, Ledger, rates_now
from deepcode_builtin.eval.meter import Meter, Upstream
from deepcode_builtin.eval.results import Manifest, Result, Results, Slot
from deepcode_builtin.eval.summary import outcome_name
from deepcode_builtin.eval.task import Task
from deepcode_builtin.eval.trial import attempt, passed
from deepcode_builtin.eval.workplace import Walls, fresh
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import ModelChoice, Models
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.text import printable

_ = translator(__file__)
T = TypeVar("T")
MAX_VOID_IN_A_ROW = 3


class Order(NamedTuple):
    """What the user asked for."""

    tasks: Sequence[Task]
    agents: Sequence[Agent]
    runs: int
    jobs: int
    max_steps: int
    budget: Budget


def say(text: str) -> None:
    click.echo(printable(text), err=True)


async def confinement(ctx: Context) -> str:
    strength = await ctx.get(Sandbox).strength()
    if strength == "none" and ctx.settings["sandbox.enabled"]:
        problem = _(
            "There is no sandbox here (see: deepcode doctor), so agents could read the checks and"
            " your key, and change your files. On a disposable machine, pass --no-sandbox."
        )
        raise DeepCodeError(problem)
    return strength


class Evaluation:
    """Once it has `begun`, the results folder is its own and a report can be made of it."""

    def __init__(self, ctx: Context, walls: Walls, order: Order, results: Results) -> None:
        self._ctx, self._walls, self._order, self._results = ctx, walls, order, results
        self._tasks = {task.name: task for task in order.tasks}
        self._agents = {agent.name: agent for agent in order.agents}
        self._void: Counter[str] = Counter()
        self._scored = self._wanted = 0
        self.begun = False

    async def run(self) -> None:
        """Raises `DeepCodeError` if a run is left to do."""
        choice, upstream = self._choice(), await Upstream.of(self._ctx)
        wanted = await self._manifest(choice)
        async with aclosing(upstream.router):
            with self._results.held():
                manifest = self._results.begin(wanted)
                self.begun = True
                ledger = Ledger(
                    self._ctx, self._results.journal, manifest.rates, self._order.budget
                )
                slots = self._open_slots(wanted, ledger)
                await _each(
                    slots, self._order.jobs, lambda s: self._one(s, choice, upstream, ledger)
                )
        if left := self._wanted - self._scored:
            text = _("Runs that gave no result: {count}. The same command tries them again.")
            raise ledger.halt or DeepCodeError(text.format(count=left))

    def _choice(self) -> ModelChoice:
        choice = self._ctx.get(Models).choose()
        if choice.provider != PROVIDER:
            problem = _(
                "Only DeepSeek's API can be metered. Choose one of its models with --model."
            )
            raise DeepCodeError(problem)
        if self._order.budget.currency not in rates_now(self._ctx).get(choice.model.id, ()):
            problem = _(
                "No budget can hold {model}, which has no price. Add one in the models setting."
            )
            raise DeepCodeError(problem.format(model=choice.model.id))
        return choice

    async def _manifest(self, choice: ModelChoice) -> Manifest:
        order = self._order
        conditions = {
            "model": choice.model.id,
            "effort": choice.effort,
            "max-steps": str(order.max_steps),
            "sandbox": await confinement(self._ctx),
            "allow-host": " ".join(sorted(self._walls.hosts)),
        }
        return Manifest(
            conditions,
            rates_now(self._ctx),
            order.runs,
            {agent.name: agent.definition for agent in order.agents},
            {task.name: task.digest() for task in order.tasks},
            {task.name: task.title for task in order.tasks},
        )

    def _open_slots(self, wanted: Manifest, ledger: Ledger) -> list[Slot]:
        found = self._results.read(slots := wanted.slots())
        left = [slot for slot in slots if slot not in found or found[slot].outcome == "void"]
        self._wanted, self._scored = len(slots), len(slots) - len(left)
        text = _("{left} of {all} runs to do, on {model}. Spent: {spent} of {budget}.")
        spent, budget = map(ledger.budget.written, (ledger.spent, ledger.budget.amount))
        model = wanted.conditions["model"]
        say(text.format(left=len(left), all=len(slots), model=model, spent=spent, budget=budget))
        return left

    async def _one(
        self, slot: Slot, choice: ModelChoice, upstream: Upstream, ledger: Ledger
    ) -> None:
        if ledger.halt or self._void[slot.agent] >= MAX_VOID_IN_A_ROW:
            return
        meter = Meter(upstream, ledger, self._order.max_steps)
        task, agent = self._tasks[slot.task], self._agents[slot.agent]
        result, files = await attempt(self._walls, task, agent, choice, meter)
        self._results.save(slot, result, files)
        self._void[slot.agent] = self._void[slot.agent] + 1 if result.outcome == "void" else 0
        self._scored += result.outcome != "void"
        self._tell(slot, result, ledger)

    def _tell(self, slot: Slot, result: Result, ledger: Ledger) -> None:
        text = _("{steps} steps, {seconds:.0f} s; {spent} so far")
        spent = ledger.budget.written(ledger.spent)
        facts = text.format(steps=result.spent.requests, seconds=result.seconds, spent=spent)
        name = f"{slot.agent} · {slot.task} #{slot.number}"
        line = f"[{self._scored}/{self._wanted}] {outcome_name(result)}  {name}  ({facts})"
        say(f"{line}  {result.note}".rstrip())
        if self._void[slot.agent] == MAX_VOID_IN_A_ROW and not ledger.halt:
            text = _("{agent} gave no result {count} times in a row, and is left out.")
            say(text.format(agent=slot.agent, count=MAX_VOID_IN_A_ROW))


async def validate(walls: Walls, tasks: Sequence[Task], jobs: int) -> bool:
    """Whether each check fails on its starting project and passes on its reference solution."""
    faulty = []

    async def fault(task: Task) -> str:
        if not (task.folder / "solution").is_dir():
            return _("it has no solution/ folder")
        async with fresh(walls, task) as place:
            if passed((await place.check())[0]):
                return _("the check passes on the starting project")
        async with fresh(walls, task) as place:
            await place.add("solution")
            if not passed(checked := (await place.check())[0]):
                said = (checked.stdout + checked.stderr)[-2000:]
                text = (
                    _("the check timed out")
                    if checked.stopped
                    else _("the check fails on the solution")
                )
                return f"{text}\n{said}".rstrip()
        return ""

    async def one(task: Task) -> None:
        if problem := await fault(task):
            faulty.append(task)
        click.echo(printable(f"{task.name}: {problem or _('sound')}"))

    await _each(tasks, jobs, one)
    return not faulty


async def _each(items: Iterable[T], jobs: int, work: Callable[[T], Awaitable[None]]) -> None:
    queue = iter(items)

    async def worker() -> None:
        for item in queue:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _number in range(jobs):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
