"""Lists the hooks: for `/hooks`, for `deepcode doctor`, and for the question of trust."""

import json
from collections.abc import Iterator

from deepcode_builtin.hooks.events import FIRED
from deepcode_builtin.hooks.loading import Hook, label, load, parse
from deepcode_builtin.hooks.matching import catches
from deepcode_sdk import Call, Context, Display, Settings
from deepcode_sdk.doctor import Finding
from deepcode_sdk.hooks import HookSource
from deepcode_sdk.i18n import translator
from deepcode_sdk.text import printable
from deepcode_sdk.trust import Item
from deepcode_sdk.user_scripts import script_items

_ = translator(__file__)


async def show(ctx: Context, arguments: str) -> Display | str:
    rows = [
        tuple(printable(" ".join(cell.split())) for cell in (_when(h), h.action, h.source, note))
        for h, note in _noted(ctx)
    ]
    if not rows:
        return _('There are no hooks. Add them under "hooks" in ~/.deepcode/settings.json.')
    rows = [(*row[:3], row[3] or _("on")) for row in rows]
    return Display("table", rows=((_("Event"), _("Runs"), _("From"), _("State")), *rows))


async def check(ctx: Context) -> list[Finding]:
    return [
        Finding("warning" if note else "ok", ": ".join(filter(None, [h.name, note])), "", h.source)
        for h, note in _noted(ctx)
    ]


def trust_items(settings: Settings) -> Iterator[Item]:
    for hook in _of_project(settings):
        more = json.dumps(hook.options, ensure_ascii=False, default=str) if hook.options else ""
        yield Item(
            hook.source, f"hooks.{_when(hook)}", f"{hook.action} {more}".strip(), hook.identity
        )
        if hook.handler.get("type") == "command":
            args = hook.handler.get("args")
            words = "".join(f' "{word}"' for word in args) if isinstance(args, list) else ""
            yield from script_items(settings.project, f"{hook.handler.get('command')}{words}")


def _of_project(settings: Settings) -> Iterator[Hook]:
    for layer in settings.layers:
        if layer.in_project and (hooks := layer.find("hooks")):
            yield from parse(HookSource(label(settings, layer), hooks))


def _when(hook: Hook) -> str:
    return f"{hook.event} {hook.matcher}".strip()


def _noted(ctx: Context) -> Iterator[tuple[Hook, str]]:
    """Each hook, with the reason why it does not run if it does not."""
    skipped = _("skipped: {reason}")
    for hook in load(ctx):
        if problem := hook.problem or _faulty_rule(ctx, hook):
            yield hook, skipped.format(reason=problem)
        elif ctx.settings["disableAllHooks"]:
            yield hook, skipped.format(reason=_("disableAllHooks is set"))
        else:
            yield hook, "" if hook.event in FIRED else _("DeepCode never fires this event")
    for hook in () if ctx.settings.trusted else _of_project(ctx.settings):
        yield hook, skipped.format(reason=_("the folder is not trusted; see /trust"))


def _faulty_rule(ctx: Context, hook: Hook) -> str:
    try:
        if rule := hook.handler.get("if"):
            catches(ctx, Call("", "", {}), rule)
    except ValueError as error:
        return str(error)
    return ""
