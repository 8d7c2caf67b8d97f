"""The command line of `deepcode eval`."""

import asyncio
import json
import math
import signal
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from deepcode_builtin.eval import agents, page, task
from deepcode_builtin.eval.evaluation import Evaluation, Order, confinement, say, validate
from deepcode_builtin.eval.ledger import Budget
from deepcode_builtin.eval.results import Results
from deepcode_builtin.eval.summary import Rows, Summary
from deepcode_builtin.eval.task import Task
from deepcode_builtin.eval.workplace import Walls
from deepcode_sdk import EXIT_CODES, App, Context, DeepCodeError, Display, Layer, i18n
from deepcode_sdk.cost import Cost
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import plain_text, printable

_ = i18n.translator(__file__)
DEFAULT_BUDGET = Budget(10, "usd")
_AMOUNT = click.FloatRange(min=0, min_open=True)
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
_AGENTS = ", ".join([*agents.PROFILES, *agents.PRESETS])


@click.command(context_settings={"show_default": True})
@click.argument("folders", nargs=-1, type=_FOLDER, metavar="[FOLDER]...")
@click.option(
    "-a",
    "--agent",
    multiple=True,
    metavar="AGENT",
    help=f"{_AGENTS}, or NAME=COMMAND. The first is the baseline.",
)
@click.option("-t", "--task", multiple=True, metavar="GLOB", help="Only the tasks so named.")
@click.option(
    "-n", "--runs", type=click.IntRange(1, 1000), metavar="N", default=3, help="Runs of each task."
)
@click.option(
    "-j", "--jobs", type=click.IntRange(1, 64), metavar="N", default=4, help="Runs at a time."
)
@click.option(
    "-o",
    "--out",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    metavar="DIR",
    default="eval-results",
    help="Where results go. Use it again to resume.",
)
@click.option("--model", metavar="NAME", help="The model for all agents.")
@click.option("--effort", metavar="LEVEL", help="The effort for all agents.")
@click.option(
    "--budget-usd", type=_AMOUNT, metavar="USD", help="Stop at this spend.  [default: 10]"
)
@click.option("--budget-cny", type=_AMOUNT, metavar="CNY", help="The same, in yuan.")
@click.option(
    "--max-steps",
    type=click.IntRange(1),
    metavar="N",
    default=200,
    help="Model requests in one run.",
)
@click.option(
    "--show",
    multiple=True,
    type=click.Path(exists=True, resolve_path=True, path_type=Path),
    help="Let the sandbox read this too.",
)
@click.option(
    "--allow-host", multiple=True, metavar="HOST", help="Let the sandbox reach this host."
)
@click.option("--no-sandbox", is_flag=True, help="Run unconfined, on a disposable machine.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--list", "listing", is_flag=True, help="List the tasks.")
@click.option("--validate", is_flag=True, help="Try each check on its project and solution.")
@click.option("--report", is_flag=True, help="Show the results so far, and run nothing.")
@click.option("--harbor-path", is_flag=True, help="Print the folder of the adapter for Harbor.")
@click.pass_obj
def evaluate(app: App, /, **given: Any) -> int:
    """Run agents on tasks with hidden checks, and compare pass rate, cost, steps and time.

    A FOLDER is a task or holds some; by default, the dozen that come with DeepCode.

    \b
    deepcode eval --agent default,lean,claude --budget-usd 5
    deepcode eval my-tasks --agent plan --agent 'mine=my-agent --yes {prompt}'
    """
    if given["harbor_path"]:
        click.echo(Path(__file__).resolve().with_name("harbor"))
        return 0
    try:
        return asyncio.run(_main(app, given))
    except OSError as error:
        raise DeepCodeError(f"{error.filename or 'deepcode eval'}: {error.strerror}.") from None
    except asyncio.CancelledError:
        return EXIT_CODES["cancelled"]


async def _main(app: App, given: dict[str, Any]) -> int:
    wishes = {"model": given["model"], "effortLevel": given["effort"]}
    flags = {key: value for key, value in wishes.items() if value}
    flags |= {"sandbox.enabled": not given["no_sandbox"], "sandbox.failIfUnavailable": True}
    settings = app.settings(flags=[Layer("flag", "deepcode eval", flags)])
    i18n.follow(settings)
    results = Results(given["out"])
    _stop_on_signals()
    async with app.context(settings) as ctx:
        if given["report"]:
            _report(ctx, results, given["as_json"])
            return 0
        everything = task.find(given["folders"] or [task.SUITE])
        tasks = task.select(everything, given["task"])
        if given["listing"]:
            _print([(one.name, one.title) for one in tasks])
            return 0
        secret = [*(one.folder for one in everything), results.folder, settings.project / ".env"]
        walls = Walls(app, settings, given["show"], secret, given["allow_host"])
        tasks = _runnable(tasks)
        if given["validate"]:
            await confinement(ctx)
            return 0 if await validate(walls, tasks, given["jobs"]) else 1
        chosen = agents.parse(given["agent"] or ["default"])
        order = Order(
            tasks, chosen, given["runs"], given["jobs"], given["max_steps"], _budget(given)
        )
        evaluation = Evaluation(ctx, walls, order, results)
        try:
            await evaluation.run()
        except asyncio.CancelledError:
            say(_("Stopped. The same command goes on from here."))
            raise
        finally:
            if evaluation.begun:
                _report(ctx, results, given["as_json"])
    return 0


def _stop_on_signals() -> None:
    """As Ctrl-C does: the agents are ended, and what is finished is reported."""
    if (main := asyncio.current_task()) and threading.current_thread() is threading.main_thread():
        for number in signal.SIGTERM, signal.SIGHUP:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                asyncio.get_running_loop().add_signal_handler(number, main.cancel)


def _budget(given: dict[str, Any]) -> Budget:
    named = [Budget(given[f"budget_{c}"], c) for c in ("usd", "cny") if given[f"budget_{c}"]]
    if len(named) > 1 or not all(math.isfinite(budget.amount) for budget in named):
        raise DeepCodeError(_("Give one number as the budget: --budget-usd or --budget-cny."))
    return named[0] if named else DEFAULT_BUDGET


def _runnable(tasks: Sequence[Task]) -> list[Task]:
    for one in tasks:
        if missing := one.missing():
            text = _("{task} is left out: it needs {missing}.")
            say(text.format(task=one.name, missing=", ".join(missing)))
    if not (runnable := [one for one in tasks if not one.missing()]):
        raise DeepCodeError(_("No task can run here."))
    return runnable


def _report(ctx: Context, results: Results, as_json: bool) -> None:
    cost = ctx.find(Cost)
    summary = Summary(results, cost.format if cost else lambda spend: f"${spend.usd:.4f}")
    figures, path = json.dumps(summary.plain(), indent=1), results.folder / "report.html"
    write_atomically(results.folder / "summary.json", figures.encode())
    write_atomically(path, page.render(summary).encode(errors="replace"))
    if as_json:
        return click.echo(figures)
    click.echo(f"\n{summary.conditions()}\n")
    if summary.scores:
        _print(summary.agent_rows(), "\n")
    if summary.comparisons:
        _print(summary.comparison_rows(), "\n")
    for line in *summary.warnings(), _("Report: {path}").format(path=path):
        click.echo(printable(line))
    return None


def _print(rows: Rows, end: str = "") -> None:
    click.echo(printable(plain_text(Display("table", rows=tuple(rows)))) + end)


def load() -> click.Command:
    return evaluate
