"""`/upgrade` and `/release-notes`."""

from deepcode_builtin.updates import CHANNELS, report
from deepcode_builtin.updates.updater import Updater
from deepcode_sdk import Choice, Context, DeepCodeError, Display, Question, SlashCommand, Store
from deepcode_sdk.i18n import translator
from deepcode_sdk.sessions import flags_lost_on_resuming
from deepcode_sdk.text import printable

_ = translator(__file__)
MAX_RELEASES_SHOWN = 10


async def upgrade(ctx: Context, arguments: str) -> str:
    words = [
        word for word in arguments.replace("=", " ").split() if word not in ("--to", "--channel")
    ]
    channel = next((word for word in words if word in CHANNELS), "")
    version = " ".join(word for word in words if word != channel)
    updater = Updater(ctx, channel)
    await updater.check()
    status = await updater.install(version)
    if status.state == "installed" and await _restart(ctx, updater, status.version):
        return ""
    return report.line(status)


async def _restart(ctx: Context, updater: Updater, version: str) -> bool:
    """Not in a run with flags: it would go on without them, and they may be its limits."""
    leave = ctx.registry.find(SlashCommand, "exit")
    if "terminal" not in ctx.settings.options or leave is None or flags_lost_on_resuming():
        return False
    text = _("DeepCode {version} is ready. Restart now?").format(version=version)
    now = Choice("now", _("Restart, and go on with this conversation"))
    answer = await ctx.ask(Question(text, (now, Choice("later", _("Install it when I quit")))))
    if not answer or "now" not in answer.choices:
        return False
    resumable = ctx.get(Store).saved and ctx.log.messages
    updater.relaunch(["--resume", ctx.session_id] if resumable else [])
    await leave.run(ctx, "")
    return True


async def notes(ctx: Context, arguments: str) -> Display:
    """Of one version, or else of the newer ones and the running one."""
    updater = Updater(ctx)
    try:
        await updater.offers()
    except DeepCodeError as error:
        if not updater.known().releases:
            raise
        ctx.notify(str(error), "warning")
    if arguments.strip():
        shown = [await updater.find(arguments)]
    else:
        newer, current, releases = updater.newer(), updater.current, updater.known().by_tag()
        running = [tag for tag in releases if tag.version <= current][:1]
        shown = [(tag, releases[tag]) for tag in [*newer, *running][:MAX_RELEASES_SHOWN]]
    parts = []
    for tag, release in shown:
        marks = [str(tag.version), release.published[:10]]
        marks += [_("installed")] * (tag.version == updater.current)
        title = " · ".join(filter(None, marks))
        parts.append(f"## {title}\n\n{release.notes.strip() or _('It has no notes.')}")
    return Display("markdown", printable("\n\n".join(parts)) or _("There is no release yet."))
