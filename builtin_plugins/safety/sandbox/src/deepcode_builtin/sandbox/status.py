"""`/sandbox`, and the sandbox's part of `deepcode doctor`."""

import sys
from collections.abc import Iterable

from deepcode_builtin.sandbox import layout
from deepcode_builtin.sandbox.rules import settle
from deepcode_builtin.sandbox.service import SessionSandbox
from deepcode_sdk import Context, DeepCodeError, Display
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.sandbox import Sandbox
from deepcode_sdk.settings_files import change_setting, settings_file
from deepcode_sdk.trust import add_to_setting, own_change

_ = translator(__file__)
_SWITCHES = {
    "on": ("enabled", True),
    "off": ("enabled", False),
    "auto": ("autoAllowBashIfSandboxed", True),
    "ask": ("autoAllowBashIfSandboxed", False),
}
_LISTS = {"allow": "network.allowedDomains", "exclude": "excludedCommands"}


async def check(ctx: Context) -> list[Finding]:
    sandbox = _ours(ctx)
    if not ctx.settings["sandbox.enabled"]:
        source = ctx.settings.sources("sandbox.enabled")[-1][1].name
        return [Finding("warning", _("Off: commands run unconfined."), "/sandbox on", source)]
    backend = await sandbox.backend()
    if backend and backend.strength == "strong":
        return [Finding("ok", _("Commands run in {name}.").format(name=backend.name))]
    text = _("None is available: commands run unconfined.")
    if backend:
        text = _("Commands run in Landlock, the weaker sandbox.")
    why = "".join(f" ({name}: {problem})" for name, problem in sandbox.problems.items())
    fix = _(
        "Install bubblewrap and util-linux (sudo apt install bubblewrap). They need user"
        " namespaces, which a container or an AppArmor policy may forbid."
    )
    if ctx.settings["sandbox.backend"] != "auto":
        fix = _('Set sandbox.backend to "auto".')
    elif sys.platform != "linux":
        fix = _("Start DeepCode outside any other sandbox.")
    return [Finding("warning", text + why, fix)]


async def command(ctx: Context, arguments: str) -> Display:
    word, _space, rest = arguments.strip().partition(" ")
    if word in _SWITCHES and not rest:
        key, value = _SWITCHES[word]
        with own_change(ctx.app, ctx.settings):
            change_setting(
                settings_file(ctx.settings, "local"), f"sandbox.{key}", lambda _old: value
            )
        ctx.configure(f"sandbox.{key}", value)
    elif word in _LISTS and rest:
        added = rest.split() if word == "allow" else [rest.strip()]
        add_to_setting(ctx, f"sandbox.{_LISTS[word]}", added)
    elif word:
        raise DeepCodeError(_("Usage: /sandbox [on|off|auto|ask|allow HOST|exclude COMMAND]"))
    sandbox, (finding,) = _ours(ctx), await check(ctx)
    rows = [(_("Sandbox"), f"{finding.text} {finding.fix}".strip())]
    if backend := await sandbox.backend():
        settled, answers = (
            settle(layout.for_session(ctx, sandbox.cache).rules),
            sandbox.hosts.answers(),
        )
        writable = [path for path, access in settled if access == "write"]
        auto = backend.strength == "strong" and ctx.settings["sandbox.autoAllowBashIfSandboxed"]
        lists: dict[str, Iterable[object]] = {
            _("Approval"): [
                _("not needed in the sandbox") if auto else _("by the rules and the mode")
            ],
            _("Writable"): [p for p in writable if not set(p.parents).intersection(writable)],
            _("Read-only"): [path for path, access in settled if access == "protect"],
            _("Hidden"): [path for path, access in settled if access == "hide"],
            _("Allowed hosts"): [*sandbox.hosts.allowed(), *filter(answers.get, answers)],
            _("Denied hosts"): [*sandbox.hosts.denied(), *(h for h in answers if not answers[h])],
            _("Servers"): [f"localhost:{port}" for port in await backend.published()],
            _("Run outside"): layout.entries(ctx, "excludedCommands"),
        }
        joined = {
            label: ", ".join(dict.fromkeys(map(str, items))) for label, items in lists.items()
        }
        rows += [(label, text) for label, text in joined.items() if text]
    return Display("table", rows=tuple(rows))


def _ours(ctx: Context) -> SessionSandbox:
    if not isinstance(sandbox := ctx.get(Sandbox), SessionSandbox):
        raise DeepCodeError(_("Another plugin provides the sandbox."))
    return sandbox.root
