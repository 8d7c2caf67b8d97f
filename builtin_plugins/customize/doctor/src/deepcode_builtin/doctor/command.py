"""The `deepcode doctor` command. It opens no session, and so runs none of the user's hooks."""

import asyncio
import json

import click

from deepcode_builtin.doctor import report
from deepcode_sdk import App, DeepCodeError, Settings, i18n
from deepcode_sdk.text import printable
from deepcode_sdk.trust import with_stored_trust

FORMAT_VERSION = 1


def load() -> click.Command:
    return doctor


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one object.")
@click.pass_obj
def doctor(app: App, as_json: bool) -> int:
    """Check the installation, the settings and the key. Exits with 1 if there is an error."""
    settings = app.settings(options={"tolerant": True})
    try:
        settings = with_stored_trust(app, settings)
    except DeepCodeError as error:
        app.warnings.append(str(error))
    i18n.follow(settings)
    results = asyncio.run(_examine(app, settings))
    well = not report.count(results, "error")
    if as_json:
        checks = {
            check.name: {"title": check.title, "findings": [item._asdict() for item in findings]}
            for check, findings in results
        }
        click.echo(json.dumps({"version": FORMAT_VERSION, "ok": well, "checks": checks}, indent=2))
    else:
        click.echo(printable(report.as_text(results)))
    return 0 if well else 1


async def _examine(app: App, settings: Settings) -> list[report.Result]:
    async with app.context(settings) as ctx:
        return await report.examine(ctx)
