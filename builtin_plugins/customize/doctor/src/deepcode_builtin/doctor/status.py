"""`/status` and `/privacy-settings`: facts about this session, found without any request."""

import json
from collections.abc import Iterator

from deepcode_builtin.doctor.checks import version_line
from deepcode_builtin.doctor.report import at_home
from deepcode_sdk import Context, DeepCodeError, Display
from deepcode_sdk.context_window import ContextWindow, short
from deepcode_sdk.cost import Cost
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models
from deepcode_sdk.permissions import MODE
from deepcode_sdk.redaction import redacted
from deepcode_sdk.storage import project_folder

_ = translator(__file__)


async def status(ctx: Context, arguments: str) -> Display:
    choice = ctx.get(Models).choose()
    files = [layer.name for layer in ctx.settings.layers if layer.path]
    rows = [
        (_("Version"), version_line()),
        (_("Session"), ctx.session_id),
        (_("Directory"), str(ctx.cwd)),
        (_("Model"), f"{choice.model.id} ({choice.provider})"),
        (_("Effort"), choice.effort),
        (_("Address"), _address(ctx)),
        *([(_("Key"), await _key_source(ctx))] if choice.provider == "deepseek" else []),
        (_("Permission mode"), str(ctx.settings[MODE])),
        *_use(ctx),
        (_("Settings"), ", ".join(files) or _("none")),
    ]
    if waiting := ", ".join(dict.fromkeys(key for key, _layer in ctx.settings.withheld())):
        rows.append((_("Waiting for /trust"), waiting))
    return Display("table", rows=((_("Status"), ""), *((a, at_home(b)) for a, b in rows)))


async def privacy(ctx: Context, arguments: str) -> Display:
    switches = {
        "offline": _("true stops the requests that you did not ask for. The model is still asked."),
        "permissions.deny": _("Read(…) rules, and .deepcodeignore, keep files from the model."),
        "compat.claude": _("false stops DeepCode from reading Claude Code's files."),
        "credentialStore": _("file keeps keys out of the system's keyring."),
        "cleanupPeriodDays": _("For how many days sessions are kept."),
        "checkpoints.enabled": _("false makes no copies of files, so /rewind restores none."),
        "autoMemoryEnabled": _("false stops the agent from keeping notes."),
    }
    lines = [
        f"- `{key}` ({_('now')} `{json.dumps(ctx.settings[key], ensure_ascii=False)}`): {effect}"
        for key, effect in switches.items()
        if key in ctx.settings.declared
    ]
    sent = _(
        "**Sent** to the model at `{address}`: your messages and attachments, instruction files,"
        " the agent's notes, the directory, system and git state, and all that tools read or print."
        " Scheduled jobs send the same while you are away. That service's own policy says what it"
        " keeps. MCP servers, plugins, hooks and commands reach whatever they name."
    )
    own = _(
        "**DeepCode's own requests**: DeepSeek's list of models, your balance when you ask for"
        " it, and, for plugins from a marketplace, a daily look at its index for revocations, with"
        " Sigstore's keys to verify it. If you have set `update.repository`, checks for a new"
        " version and its download. When a sandboxed command uses a package index, two requests to"
        " it for where it keeps its files. There is no telemetry."
    )
    stored = _(
        "**Stored** unencrypted, for your user only. In `{project}`, for this project: whole"
        " conversations with their tool output and attachments, what you typed, checkpoints"
        " (copies of your files, even ignored ones such as `.env`), the code index and the agent's"
        " notes. In `{home}`, for all projects: a search index with the text of conversations,"
        " spending, scheduled jobs with their results, bug reports, plugins, caches and settings."
        " API keys and MCP logins are in the system's keyring or a private file there."
    )
    erase = _(
        "**To erase** a conversation and its entry in the search index, use /sessions. What you"
        " typed, checkpoints and notes stay until they expire or you delete the project's folder"
        " above. After deleting that, delete `search-*.sqlite` too."
    )
    places = {"home": ctx.home, "project": project_folder(ctx.home, ctx.project)}
    parts = [sent.format(address=_address(ctx)), *_web(ctx), own, stored.format(**places), erase]
    parts += [_("**Switches**, which /config changes:"), "\n".join(lines)]
    return Display("markdown", at_home("\n\n".join(parts)))


def _web(ctx: Context) -> Iterator[str]:
    if "WebFetch" in ctx.tools:
        yield _(
            "**WebFetch** sends a site the URL that the model chose, from your IP address or your"
            " proxy's, with none of your keys or cookies."
        )
    if "WebSearch" in ctx.tools and "webSearch.engine" in ctx.settings.declared:
        yield _(
            "**WebSearch** sends the model's query and domain filters to `{engine}`"
            " (`webSearch.engine`), with that service's key and no other."
        ).format(engine=ctx.settings["webSearch.engine"])


def _address(ctx: Context) -> str:
    provider = ctx.get(Models).choose().provider
    known = {entry["name"]: entry.get("baseURL") for entry in ctx.settings["providers"] or ()}
    known["deepseek"] = ctx.settings["baseURL"]
    return str(redacted(known.get(provider) or provider))


async def _key_source(ctx: Context) -> str:
    try:
        key = await ctx.get(Credentials).key()
    except DeepCodeError as error:
        return str(error)
    return _("from {source}").format(source=key.source) if key else _("none; add one with /login")


def _use(ctx: Context) -> Iterator[tuple[str, str]]:
    if window := ctx.find(ContextWindow):
        fill = window.fill()
        yield _("Context"), f"{short(fill.used)} / {short(fill.window)}"
    if cost := ctx.find(Cost):
        yield _("Cost"), cost.format(cost.session())
