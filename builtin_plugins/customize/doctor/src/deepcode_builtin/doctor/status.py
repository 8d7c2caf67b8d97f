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
        "offline": _("true stops any request of DeepCode's own. The model is still asked."),
        "permissions.deny": _("Read(…) rules, and .deepcodeignore, keep files from the model."),
        "compat.claude": _("false stops DeepCode from reading Claude Code's files."),
        "credentialStore": _("file keeps keys out of the system's keyring."),
        "cleanupPeriodDays": _("For how many days sessions are kept."),
    }
    lines = [
        f"- `{key}` ({_('now')} `{json.dumps(ctx.settings[key], ensure_ascii=False)}`): {effect}"
        for key, effect in switches.items()
        if key in ctx.settings.declared
    ]
    sent = _(
        "**Sent** to the model at `{address}`: your messages and attachments, instruction files,"
        " the directory, system and git state, and all that tools read or print. That service's"
        " own policy says what it keeps. MCP servers, hooks and commands reach whatever"
        " they name. DeepCode has no telemetry, and sends nothing to its authors."
    )
    stored = _(
        "**Stored** unencrypted in `{home}`, for your user only: whole conversations with their"
        " tool output and attachments (this project's are in `{project}`), what you typed, and"
        " settings. Keys are in the system's keyring or a private file there. Delete a folder to"
        " erase what it holds."
    )
    places = {"home": ctx.home, "project": project_folder(ctx.home, ctx.project)}
    parts = [sent.format(address=_address(ctx)), *_web(ctx), stored.format(**places)]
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
