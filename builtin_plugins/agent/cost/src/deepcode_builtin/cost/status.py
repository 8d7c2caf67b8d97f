"""The `deepcode status` command."""

import asyncio
import json

import click

from deepcode_builtin.cost.ledger import KEPT_DAYS
from deepcode_builtin.cost.reports import DEFAULT_DAYS, Survey, survey
from deepcode_sdk import App, i18n
from deepcode_sdk.text import plain_text, printable
from deepcode_sdk.trust import with_stored_trust


def load() -> click.Command:
    return status


@click.command()
@click.option(
    "--days",
    type=click.IntRange(1, KEPT_DAYS),
    default=DEFAULT_DAYS,
    show_default=True,
    help="How many days to cover, today included.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one object.")
@click.pass_obj
def status(app: App, days: int, as_json: bool) -> None:
    """Show the balance, and the spend and cache hit rate by day, project and model."""
    settings = with_stored_trust(app, app.settings())
    i18n.follow(settings)

    async def look() -> Survey:
        async with app.context(settings) as ctx:
            return await survey(ctx, days)

    found = asyncio.run(look())
    if as_json:
        click.echo(json.dumps(found.data(), indent=2))
    else:
        click.echo(printable("\n\n".join(map(plain_text, found.displays(settings)))))
