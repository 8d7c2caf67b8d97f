import json
from pathlib import Path

from mailer.defaults import DEFAULTS


class ConfigError(Exception):
    pass


def load(path=None):
    settings = DEFAULTS
    if path:
        try:
            settings.update(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError) as error:
            raise ConfigError(f"{path}: {error}") from None
    return settings
