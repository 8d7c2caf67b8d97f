import copy
import json
import os
from pathlib import Path

from mailer.defaults import DEFAULTS

BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class ConfigError(Exception):
    pass


def load(path=None, environ=None):
    settings = {}
    for (*sections, name), (value, _source) in explain(path, environ).items():
        place = settings
        for section in sections:
            place = place.setdefault(section, {})
        place[name] = copy.deepcopy(value)
    return settings


def explain(path=None, environ=None):
    """The value and the source of each setting, by its path."""
    defaults = dict(_leaves(DEFAULTS))
    found = {key: (value, "default") for key, value in defaults.items()}
    try:
        given = json.loads(Path(path).read_bytes()) if path else {}
        found |= {key: (value, "file") for key, value in _leaves(given)}
    except (OSError, ValueError, AttributeError) as error:
        raise ConfigError(f"{path}: {error}") from None
    for name, text in (os.environ if environ is None else environ).items():
        if name.startswith("MAILER_"):
            key = tuple(name.removeprefix("MAILER_").lower().split("__"))
            try:
                found[key] = _typed(text, defaults[key]), "env"
            except (KeyError, ValueError):
                raise ConfigError(f"{name} is no setting, or its value does not fit") from None
    return found


def _leaves(section, path=()):
    for name, value in section.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*path, name))
        else:
            yield (*path, name), value


def _typed(text, default):
    if isinstance(default, bool):
        return BOOLEANS[text.lower()]
    if isinstance(default, list):
        return [item.strip() for item in text.split(",") if item.strip()]
    return type(default)(text)
