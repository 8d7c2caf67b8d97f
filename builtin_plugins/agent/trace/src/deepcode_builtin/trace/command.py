"""The `deepcode trace` command, and `/trace`."""

import asyncio
import json
import os
from pathlib import Path

import click

from deepcode_builtin.trace import timeline
from deepcode_builtin.trace.events import events
from deepcode_builtin.trace.summary import summary
from deepcode_sdk import App, Context, DeepCodeError, Display, Store, i18n
from deepcode_sdk.sessions import Sessions
from deepcode_sdk.storage import write_atomically
from deepcode_sdk.text import printable

_ = i18n.translator(__file__)
SHOWN_EVENTS = 200


def load() -> click.Command:
    return trace


@click.command()
@click.argument("session", default="")
@click.option("--json", "form", flag_value="trace.json", help="Print the summary as JSON.")
@click.option("--events", "form", flag_value="events.jsonl", help="Print the events as JSON Lines.")
@click.option(
    "-o", "--output", metavar="DIR", help="Write trace.json, events.jsonl and timeline.md."
)
@click.pass_obj
def trace(app: App, session: str, form: str | None, output: str | None) -> None:
    """Show what a session did: requests, tools, approvals, hand-offs, failures, time and cost.

    SESSION is an id, the start of one, or a title. The default is this project's latest.
    """
    i18n.follow(settings := app.settings())

    async def derive() -> tuple[dict[str, str], str]:
        async with app.context(settings) as ctx:
            return _documents(ctx, session)

    documents, text = asyncio.run(derive())
    if output is None:
        return click.echo(documents[form] if form else text, nl=False)
    for name, content in documents.items():
        write_atomically(path := Path(os.path.expanduser(output), name), content.encode())
        click.echo(path)
    return None


async def show(ctx: Context, arguments: str) -> Display:
    if not ctx.get(Store).saved:
        raise DeepCodeError(_("Nothing of this session is saved, so it has no trace."))
    session = ctx.get(Sessions).current()
    found = await asyncio.to_thread(events, ctx, session)
    ends = [
        n + 1 for n, event in enumerate(found) if event["event"] == "end" and not event["depth"]
    ]
    last = found[max([*ends[:-1], len(found) - SHOWN_EVENTS, 0]) :]
    parts = "\n".join(timeline.lines(ctx, last)), timeline.overview(ctx, summary(session, found))
    more = _("For all the turns: {command}").format(command=f"deepcode trace {session.id}")
    return Display("text", "\n\n".join([*parts, more]))


def _documents(ctx: Context, name: str) -> tuple[dict[str, str], str]:
    """The three files by name, and the text for a terminal."""
    found = events(ctx, session := ctx.get(Sessions).find(name))
    totals = summary(session, found)
    steps = printable("\n".join(timeline.lines(ctx, found)))
    overview = printable(timeline.overview(ctx, totals))
    # Indented, so that nothing a user or a tool wrote can become the page's own markup.
    blocks = ("".join(f"    {line}\n" for line in part.split("\n")) for part in (overview, steps))
    return {
        "trace.json": json.dumps(totals, indent=2) + "\n",
        "events.jsonl": "".join(json.dumps(event) + "\n" for event in found),
        "timeline.md": f"# {_('Summary')}\n\n{next(blocks)}\n# {_('Timeline')}\n\n{next(blocks)}",
    }, f"{steps}\n\n{overview}\n"
