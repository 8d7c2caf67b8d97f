"""The `deepcode sessions` command."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from deepcode_builtin.sessions import export, wording
from deepcode_sdk import App, DeepCodeError, Display, i18n
from deepcode_sdk.sessions import Saved, Sessions
from deepcode_sdk.text import plain_text, printable

_ = i18n.translator(__file__)
T = TypeVar("T")
_JSON = click.option("--json", "as_json", is_flag=True, help="Print an array of objects.")
_LIMIT = click.option("-n", "--limit", type=click.IntRange(1), metavar="N", help="Show at most N.")
SHOWN = 30


def load() -> click.Command:
    return sessions


@click.group()
def sessions() -> None:
    """List, search, export, rename and delete saved sessions.

    SESSION is an id, the start of one, or a title.
    """


@sessions.command("list")
@click.option("--all", "everywhere", is_flag=True, help="Of all projects, not only this one.")
@_LIMIT
@_JSON
def list_sessions(everywhere: bool, limit: int | None, as_json: bool) -> None:
    """List sessions, the latest first."""
    found = _using(lambda service: service.list(everywhere))
    shown = found[: limit or (SHOWN if sys.stdout.isatty() and not as_json else None)]
    if as_json:
        return _print_json([_plain(session) for session in shown])
    if not found:
        return click.echo(_("There is no session here. For all projects, add --all."), err=True)
    header = "ID", _("Updated"), _("Turns"), _("Branch"), _("Project"), _("Title")
    rows = [header]
    for s in shown:
        when = wording.age(s.updated)
        rows += [(wording.short(s.id), when, str(s.turns), s.branch, s.project, wording.title(s))]
    table = tuple(row if everywhere else row[:4] + row[5:] for row in rows)
    click.echo(printable(plain_text(Display("table", rows=table))))
    if rest := len(found) - len(shown):
        click.echo(_("{n} more; --limit shows them.").format(n=rest), err=True)
    return None


@sessions.command()
@click.argument("words", nargs=-1, required=True)
@click.option("--here", is_flag=True, help="Only in this project.")
@_LIMIT
@_JSON
def search(words: tuple[str, ...], here: bool, limit: int | None, as_json: bool) -> int:
    """Find the sessions, of all projects, that hold every one of WORDS."""
    query, most = " ".join(words), limit or SHOWN
    found = _using(lambda service: service.search(query, not here, most + 1))
    if as_json:
        _print_json([{**_plain(s), "excerpt": excerpt} for s, excerpt in found[:most]])
    else:
        for s, excerpt in found[:most]:
            heading = click.style(printable(wording.title(s)), bold=True)
            click.echo(heading + printable(f"\n  {wording.facts(s)} · {s.project}\n  {excerpt}"))
    if found[most:]:
        click.echo(_("There are more; --limit shows them."), err=True)
    if not found and not as_json:
        click.echo(_("No session holds all of these words."), err=True)
    return 0


@sessions.command("export")
@click.argument("session", default="")
@click.option("-o", "--output", metavar="FILE|DIR", help="Write a file, not to standard output.")
@click.option("--full", is_flag=True, help="With reasoning, arguments and whole results.")
def export_session(session: str, output: str | None, full: bool) -> None:
    """Print SESSION, or else the latest, as Markdown."""

    def write(service: Sessions) -> None:
        found = service.find(session)
        parts = service.export(found, full)
        if output in (None, "-"):
            for part in parts:
                click.echo(printable(part) if sys.stdout.isatty() else part, nl=False, color=True)
        else:
            export.write(path := export.target(Path(os.path.expanduser(output)), found), parts)
            click.echo(_("Exported to {path}").format(path=path), err=True)

    _using(write)


@sessions.command()
@click.argument("session")
@click.argument("title", nargs=-1, required=True)
def rename(session: str, title: tuple[str, ...]) -> None:
    """Give SESSION a title."""
    _using(lambda service: service.rename(_named(service, session), " ".join(title)))
    click.echo(printable(_("Renamed to: {title}").format(title=" ".join(title))))


@sessions.command()
@click.argument("names", metavar="SESSION...", nargs=-1, required=True)
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
def delete(names: tuple[str, ...], yes: bool) -> None:
    """Delete sessions, with their files. This cannot be undone."""

    def remove(service: Sessions) -> None:
        if not yes and not sys.stdin.isatty():
            raise DeepCodeError(_("Nobody is here to confirm. Add --yes."))
        for found in dict.fromkeys([_named(service, name) for name in names]):
            title = printable(f"{wording.title(found)} ({wording.facts(found)})")
            if yes or click.confirm(_("Delete {title}?").format(title=title)):
                service.delete(found)
                click.echo(_("Deleted: {title}").format(title=title))

    _using(remove)


def _using(work: Callable[[Sessions], T]) -> T:
    app: App = click.get_current_context().obj
    i18n.follow(settings := app.settings())

    async def run() -> T:
        async with app.context(settings) as ctx:
            signal.signal(signal.SIGINT, signal.default_int_handler)  # `work` never yields
            return work(ctx.get(Sessions))

    return asyncio.run(run())


def _named(service: Sessions, name: str) -> Saved:
    if not name:  # as from an unset variable in a script, where it must not mean the latest
        raise DeepCodeError(_("The name of the session is empty."))
    return service.find(name)


def _plain(session: Saved) -> dict[str, Any]:
    fields = {name: value for name, value in session._asdict().items() if name != "folder"}
    return {**fields, "path": str(session.path)}


def _print_json(items: list[dict[str, Any]]) -> None:
    click.echo(json.dumps(items, indent=2))
