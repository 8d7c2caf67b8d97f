"""Brings a session up to date with its settings files, as far as they are sound and trusted."""

from typing import Any, Literal

from deepcode_builtin.config.vetting import vet
from deepcode_sdk import Context, DeepCodeError, Settings, trust
from deepcode_sdk.i18n import translator
from deepcode_sdk.protocol import Configure, Notice

_ = translator(__file__)


def reload(ctx: Context, quiet: bool = False) -> None:
    old = ctx.settings
    try:
        fresh = old.reread()
        if [layer.values for layer in fresh.layers] == [layer.values for layer in old.layers]:
            return
        waiting = _needing_trust(old, fresh)
        agreed = bool(waiting) and _is_trusted(ctx, fresh)
        # To withdraw the trust instead would switch off the project's hooks in mid-task.
        held = bool(waiting) and old.trusted and not agreed
        vet(ctx.app, old, old.reread(old.trusted or agreed, keep_project=held))
        ctx.reload(old.trusted or agreed, keep_project=held)
    except DeepCodeError as error:
        return _say(
            ctx, _("{error} The settings stay as they were.").format(error=error), "warning"
        )
    changed = [key for key in old.declared if old[key] != ctx.settings[key]]
    for key in changed:
        if not old.declared[key].secret:
            ctx.emit(Configure(key, ctx.settings[key]))
    if changed and not quiet:
        _say(ctx, _("Settings reloaded: {keys}").format(keys=", ".join(changed)), "info")
    if waiting and not agreed:
        text = _("The project's settings now change {keys}. To review and apply that: /trust")
        _say(ctx, text.format(keys=", ".join(waiting)), "warning")
    for warning in ctx.settings.warnings:
        ctx.notify(warning, "warning")


def _is_trusted(ctx: Context, fresh: Settings) -> bool:
    return "trust" in fresh.options or trust.with_stored_trust(ctx.app, fresh.reread(False)).trusted


def _needing_trust(old: Settings, fresh: Settings) -> list[str]:
    """The keys that the project's files have changed, of those that only a trusted one may set."""

    def values(settings: Settings, key: str) -> list[Any]:
        claude = settings.declared[key].claude
        layers = (x for x in settings.layers if x.in_project and (claude or not x.claude))
        return [value for layer in layers if (value := layer.find(key)) is not None]

    return [
        key
        for key, setting in old.declared.items()
        if not setting.untrusted and values(fresh, key) not in ([], values(old, key))
    ]


def _say(ctx: Context, text: str, level: Literal["info", "warning"]) -> None:
    if ctx.parent is None:
        ctx.emit(Notice(text, level))  # `notify` would keep quiet about the same mistake made twice
