"""`deepcode trust`, which is also `deepcode hooks trust`."""

import click

from deepcode_builtin.trust.dialog import rows
from deepcode_sdk import App, i18n
from deepcode_sdk.trust import allow_code, inventory, record, unaccepted

_ = i18n.translator(__file__)


def trust() -> click.Command:
    return _trust


def hooks() -> click.Command:
    return click.Group("hooks", [_trust], help="Manage the project's hooks.")


@click.command("trust")
@click.argument("folder", required=False)
@click.option("--show", is_flag=True, help="Only list; exit with 1 if something awaits trust.")
@click.option("--revoke", is_flag=True, help="Withdraw the trust.")
@click.pass_obj
def _trust(app: App, folder: str | None, show: bool, revoke: bool) -> int:
    """Trust what FOLDER, by default the current one, would run now. A change is asked about."""
    if show and revoke:
        raise click.UsageError("Give --show or --revoke, not both.")
    settings = app.settings(folder)
    i18n.follow(settings)
    if not show:
        allow_code(settings, not revoke)
    if revoke:
        record(settings, [])
        click.echo(_("{path} is not trusted.").format(path=settings.project))
        return 0
    if not (items := inventory(app, settings)) and show:
        click.echo(_("This folder has nothing that needs trust."))
        return 0
    for row in rows(items):
        click.echo("  ".join(row).rstrip())
    if not show:
        record(settings, items)
    waiting = unaccepted(settings, items)
    text = _("{path} is not trusted.") if waiting else _("{path} is trusted.")
    click.echo(text.format(path=settings.project))
    return 1 if waiting else 0
