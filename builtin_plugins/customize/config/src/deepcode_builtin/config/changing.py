"""Turns what the user typed into a checked value, and saves it in a settings file."""

import json
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from difflib import get_close_matches
from typing import Any

from deepcode_builtin.config import showing, vetting
from deepcode_sdk import App, DeepCodeError, Mode, Setting, Settings, trust
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE
from deepcode_sdk.settings_files import change_setting, settings_file

_ = translator(__file__)
SCOPES = ("user", "project", "local")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "off", "0"), False)


def owner(settings: Settings, key: str) -> Setting:
    """The setting that `key` names, or the object that it lies in, as `env` for `env.PATH`."""
    if key in settings.declared:
        return settings.declared[key]
    for name, setting in settings.declared.items():
        if dict in kinds(setting) and key.startswith(f"{name}.") and all(key.split(".")):
            return setting
    names = {name.lower(): name for name in settings.declared}
    inside = [name for name in names if key.lower() in name.split(".")]
    similar = ", ".join(names[n] for n in inside or get_close_matches(key.lower(), names, 1))
    hint = _("Did you mean {names}?") if similar else _("See: deepcode config list --all")
    problem = _("There is no setting {key!r}.").format(key=key)
    raise DeepCodeError(f"{problem} {hint.format(names=similar)}")


def kinds(setting: Setting) -> tuple[type, ...]:
    return setting.kind if isinstance(setting.kind, tuple) else (setting.kind,)


def choices(app: App, settings: Settings, setting: Setting) -> Sequence[str]:
    if setting.key == MODE:
        return list(app.registry(settings).all(Mode))
    return ("true", "false") if setting.kind is bool else setting.choices


def parsed(app: App, settings: Settings, key: str, words: Sequence[str]) -> Any:
    """The value that `words` stand for. It is one that DeepCode will accept at its next start."""
    setting = owner(settings, key)
    if key != setting.key:
        # Variables are text even when they look like numbers.
        return " ".join(words) if setting.key == "env" else _json_or_text(" ".join(words))
    value = _value(words, kinds(setting))
    vetting.vet(app, settings, settings.overlay({key: value}, tolerant=True))
    return value


def save(app: App, settings: Settings, scope: str, key: str, change: Callable[[Any], Any]) -> str:
    """Change `key` in the file of a scope, and return that file's name."""
    path = settings_file(settings, scope)
    with nullcontext() if scope == "user" else trust.own_change(app, settings):
        change_setting(path, key, change)
    return showing.place(settings, path)


def assign(app: App, settings: Settings, scope: str, key: str, value: Any, add: bool) -> str:
    """Save a value, or `add` to a list, and say so."""
    setting = owner(settings, key)
    if setting.secret and scope == "project":
        raise DeepCodeError(_("{key} is a secret, and that file is shared.").format(key=key))
    if add and not isinstance(value, list):
        raise DeepCodeError(_("{key} is no list, so nothing can be added.").format(key=key))

    def change(old: Any) -> Any:
        kept = old if add and isinstance(old, list) else []
        return [*kept, *(item for item in value if item not in kept)] if add else value

    path = save(app, settings, scope, key, change)
    return _("Saved {key} in {path}.").format(key=key, path=path)


def obstacle(settings: Settings, scope: str, key: str) -> str:
    """Why the value that was just saved has no effect under these settings, if it has none."""
    key, path = owner(settings, key).key, settings_file(settings, scope)
    if any(layer.path == path for layer in showing.origins(settings, key)):
        return ""
    if any(name == key and layer.path == path for name, layer in settings.withheld()):
        return _("It takes effect once you trust this folder: deepcode trust")
    return _("It is overridden by {source}.").format(source=showing.origin(settings, key))


def _value(words: Sequence[str], accepted: tuple[type, ...]) -> Any:
    text = " ".join(words)
    if bool in accepted and text.lower() in _BOOLEANS:
        return _BOOLEANS[text.lower()]
    if list in accepted and not text.lstrip().startswith(("[", "{")) and str not in accepted:
        return list(words)
    value = _json_or_text(text)
    return text if str in accepted and not isinstance(value, accepted) else value


def _json_or_text(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
        return text if value is None else value
    return text
