"""`deepcode schedule` and `deepcode daemon`."""

import asyncio
import json
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import click

from deepcode_builtin.schedule import POLICIES, installing, running, wording
from deepcode_builtin.schedule.daemon import LOCK, Daemon
from deepcode_builtin.schedule.drafting import draft
from deepcode_builtin.schedule.jobs import Jobs
from deepcode_sdk import EXIT_CODES, App, Context, Settings, i18n, to_plain
from deepcode_sdk.text import plain_text, printable
from deepcode_sdk.trust import with_stored_trust

_ = i18n.translator(__file__)
_KEPT_OPTIONS = {"prompt", "workspace", "settings", "max_budget_usd", "worktree", "trust"}


def load_schedule() -> click.Command:
    return schedule


def load_daemon() -> click.Command:
    return daemon


@click.group()
def schedule() -> None:
    """Jobs that run unattended, each in its own session, while `deepcode daemon` runs."""


@schedule.command(context_settings={"ignore_unknown_options": True})
@click.option("--cron", metavar="EXPR", help='When, as "0 9 * * 1-5". [default: once, now]')
@click.option("--once", is_flag=True, help="Run it only at the next match.")
@click.option("--timezone", metavar="NAME", help="As Asia/Shanghai. [default: this machine's]")
@click.option("--off-peak", "offPeak", is_flag=True, help="Wait for the provider's cheaper hours.")
@click.option("--notify", type=click.Choice(POLICIES), help=f"[default: {POLICIES[1]}]")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[FLAGS] PROMPT")
@click.pass_obj
def add(app: App, /, words: tuple[str, ...], once: bool, **wish: Any) -> None:
    """Add a job for this folder. FLAGS are deepcode's own: --permission-mode, --allowedTools,
    --max-budget-usd, --model, --worktree and so on."""
    settings = app.parse(words)
    if unfit := settings.options.keys() - _KEPT_OPTIONS:
        raise click.UsageError(f"A job cannot have --{min(unfit).replace('_', '-')}.")
    trust = "trust" in settings.options
    settings = settings.reread(True) if trust else with_stored_trust(app, settings)
    wish |= {"prompt": settings.options["prompt"], "recurring": not once}

    async def confirm(text: str) -> bool:
        return click.confirm(text)

    async def work(ctx: Context) -> str:
        jobs, job = Jobs(ctx.home), draft(ctx, wish, by_user=True)
        ask = not jobs.read() and sys.stdin.isatty()
        jobs.add(job)
        click.echo(f"{job.id}\n{wording.terms(job)}")
        return await installing.offer(ctx, confirm if ask else None)

    _in_context(app, settings, work)


@schedule.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print them as they are stored.")
@click.pass_obj
def listing(app: App, as_json: bool) -> None:
    """List the jobs of all projects."""
    found = list((jobs := _jobs(app)).read().values())
    shown = plain_text(wording.table(jobs, found))
    click.echo(json.dumps([to_plain(job) for job in found], indent=2) if as_json else shown)


@schedule.command()
@click.argument("name", metavar="ID")
@click.pass_obj
def show(app: App, name: str) -> None:
    """Show a job's rights and its last result."""
    click.echo(wording.details(jobs := _jobs(app), jobs.find(name)))


@schedule.command()
@click.argument("name", metavar="ID")
@click.pass_obj
def remove(app: App, name: str) -> None:
    """Remove a job. A run that has begun goes on."""
    _jobs(app).remove(name)
    click.echo(_("Removed {id}.").format(id=name))


@schedule.command()
@click.argument("name", metavar="ID")
@click.pass_obj
def run(app: App, name: str) -> int:
    """Run a job now. Its timetable stays as it is."""

    def warn(text: str) -> None:
        click.echo(printable(text), err=True)

    jobs = _jobs(app)
    last = asyncio.run(_until_stopped(running.run(app, jobs, jobs.find(name), warn)))
    if last is None:
        return EXIT_CODES["cancelled"]
    click.echo(printable(last.text), err=last.outcome != "done")
    return EXIT_CODES[last.outcome]


@click.group(invoke_without_command=True)
@click.pass_context
def daemon(context: click.Context) -> None:
    """Start the scheduled jobs when they are due, until it is stopped."""

    def log(text: str) -> None:
        click.echo(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {printable(text)}")

    async def serve(ctx: Context) -> str:
        await _until_stopped(Daemon(ctx, log).serve())
        return ""

    if context.invoked_subcommand is None:
        _in_context(context.obj, _users(context.obj), serve)


@daemon.command()
@click.pass_obj
def install(app: App) -> None:
    """Install it as your systemd or launchd service, and start it."""
    _in_context(app, _users(app), installing.install)


@daemon.command()
@click.pass_obj
def uninstall(app: App) -> None:
    """Stop the service and remove it."""
    _in_context(app, _users(app), installing.uninstall)


@daemon.command()
@click.pass_obj
def status(app: App) -> int:
    """Say whether it runs; exit with 1 if not."""
    alive = (jobs := _jobs(app)).is_running(LOCK)
    click.echo(_("The daemon is running.") if alive else _("The daemon is not running."))
    path = installing.service(jobs.path.parent).path
    click.echo(path if path.exists() else _("The service is not installed."))
    return 0 if alive else 1


def _users(app: App) -> Settings:
    """The user's settings, whatever folder this is started in."""
    settings = app.settings("~")
    i18n.follow(settings)
    return settings


def _jobs(app: App) -> Jobs:
    return Jobs(_users(app).home)


def _in_context(app: App, settings: Settings, work: Callable[[Context], Awaitable[str]]) -> None:
    async def main() -> str:
        async with app.context(settings) as ctx:
            return await work(ctx)

    i18n.follow(settings)
    if report := asyncio.run(main()):
        click.echo(printable(report))


async def _until_stopped(work: Awaitable[Any]) -> Any:
    task = asyncio.ensure_future(work)
    for number in signal.SIGINT, signal.SIGTERM:
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with suppress(asyncio.CancelledError):
        return await task
    return None
