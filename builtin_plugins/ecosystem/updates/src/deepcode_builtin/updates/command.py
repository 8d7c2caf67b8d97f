"""`deepcode upgrade`."""

import asyncio

import click

from deepcode_builtin.updates import CHANNELS, report, versions
from deepcode_builtin.updates.handover import HANDOVER
from deepcode_builtin.updates.updater import Updater, own_settings
from deepcode_sdk import App, Context, Display, i18n
from deepcode_sdk.protocol import Event, Notice
from deepcode_sdk.text import plain_text, printable

_ = i18n.translator(__file__)


def load() -> click.Command:
    return upgrade


@click.command()
@click.option("--channel", type=click.Choice(CHANNELS), help="In place of update.channel.")
@click.option("--to", "version", metavar="VERSION", help="This version, even an older one.")
@click.option("--check", is_flag=True, help="Only say whether there is a newer one.")
@click.option("--list", "listing", is_flag=True, help="Only list the releases.")
@click.pass_obj
def upgrade(app: App, channel: str | None, version: str | None, check: bool, listing: bool) -> None:
    """Install the newest release of DeepCode, or another.

    It is verified with sigstore and tried out before it replaces this one.
    """
    if version is not None and (check or listing or not version):
        raise click.UsageError("--to needs a version, and goes with neither --check nor --list.")
    i18n.follow(settings := own_settings(app))

    async def work() -> str:
        async with app.context(settings) as ctx:
            ctx.listen(_show)
            updater = Updater(ctx, channel or "")
            if listing:
                return await _list(updater, channel or CHANNELS[-1])
            return await _upgrade(ctx, updater, version or "", check)

    for error in settings.errors:
        click.echo(printable(error), err=True)
    text = asyncio.run(work())
    click.echo("\n".join(filter(None, [HANDOVER.version and HANDOVER.commit(), text])))


async def _upgrade(ctx: Context, updater: Updater, version: str, check: bool) -> str:
    status = await updater.check()
    if check or (not version and status.state == "current"):
        return report.line(status)
    if (tag := versions.named(version)) and tag.version == updater.current:
        return _("DeepCode {version} is installed.").format(version=tag.version)
    await updater.install(version)
    advice = [_("Restart any DeepCode that is still running.")]
    if status.channel != ctx.settings["update.channel"]:
        stay = _("To stay on this channel: deepcode config set update.channel {channel}")
        advice.append(stay.format(channel=status.channel))
    return "\n".join(advice)


async def _list(updater: Updater, channel: str) -> str:
    await updater.check()
    rows = [(_("Version"), _("Channel"), _("Published"), "")]
    for tag, release in updater.known().by_tag().items():
        marks = [_("installed")] * (tag.version == updater.current) + [
            _("security")
        ] * tag.mandatory
        if tag.within(channel):
            rows.append((str(tag.version), tag.channel, release.published[:10], ", ".join(marks)))
    return printable(plain_text(Display("table", rows=tuple(rows))))


def _show(event: Event) -> None:
    if isinstance(event, Notice):
        click.echo(printable(event.text), err=True)
