"""The `Preferences` service."""

from typing import Any

from deepcode_builtin.config import changing, showing, vetting
from deepcode_builtin.config.reloading import reload
from deepcode_sdk import Context, DeepCodeError, Setting, i18n
from deepcode_sdk.preferences import SettingState
from deepcode_sdk.redaction import redacted
from deepcode_sdk.settings_files import settings_file

_ = i18n.translator(__file__)


class SessionPreferences:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    def states(self, scope: str = "user") -> list[SettingState]:
        settings = self._ctx.settings
        path = settings_file(settings, _known(scope))
        layer = next((layer for layer in settings.layers if layer.path == path), None)
        declared = sorted(settings.declared.values(), key=lambda setting: setting.key.lower())
        return [self._state(each, layer.find(each.key) if layer else None) for each in declared]

    async def save(self, key: str, value: Any, scope: str = "user") -> str:
        app, settings, scope = self._ctx.app, self._ctx.settings, _known(scope)
        changing.owner(settings, key)
        if value is None:
            changing.save(app, settings, scope, key, lambda old: None)
        else:
            vetting.vet(app, settings, settings.overlay({key: value}, tolerant=True))
            if key.startswith("permissions."):
                await vetting.vet_rules(app, settings, settings.overlay({key: value}))
            changing.assign(app, settings, scope, key, value, add=False)
        self.reload()
        return "" if value is None else changing.obstacle(self._ctx.settings, scope, key)

    def reload(self) -> None:
        reload(self._ctx, quiet=True)
        i18n.follow(self._ctx.settings)

    def _state(self, setting: Setting, own: Any) -> SettingState:
        app, settings, key = self._ctx.app, self._ctx.settings, setting.key
        shown = redacted(own, setting.secret)
        return SettingState(
            key,
            setting.description,
            [kind.__name__ for kind in changing.kinds(setting)],
            () if setting.kind is bool else changing.choices(app, settings, setting),
            showing.value_of(settings, key),
            setting.default,
            shown,
            showing.origin(settings, key) if settings.sources(key) else "",
            setting.secret,
            shown != own,
        )


def _known(scope: str) -> str:
    if scope not in changing.SCOPES:
        problem = _("{key} must be one of {choices}.")
        raise DeepCodeError(problem.format(key="scope", choices=", ".join(changing.SCOPES)))
    return scope
