"""Shows and sets the options that a bundle's `userConfig` declares."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from deepcode_builtin.bundles import CONFIGS
from deepcode_builtin.bundles.loading import load, secret_name, unlock
from deepcode_builtin.bundles.manifest import table
from deepcode_sdk import Context, DeepCodeError
from deepcode_sdk.credentials import Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.installed import Installed
from deepcode_sdk.settings_files import change_setting, settings_file

_ = translator(__file__)


class Options:
    """The `BundleOptions` service."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def configure(
        self, plugin: Installed, pairs: Sequence[str]
    ) -> list[tuple[str, str, str]]:
        ctx, loaded = self._ctx, load(self._ctx.settings, plugin)
        if not loaded.bundle:
            raise DeepCodeError(loaded.problems[0])
        for key, value in [_parse(plugin, loaded.options, pair) for pair in pairs]:
            if key not in loaded.bundle.secret:
                change = partial(_changed, plugin.id, key, value)
                change_setting(settings_file(ctx.settings), CONFIGS, change)
            elif value is None:
                await ctx.get(Credentials).delete(secret_name(plugin, key))
            else:
                text = value if isinstance(value, str) else json.dumps(value)
                await ctx.get(Credentials).save(secret_name(plugin, key), text)
        await unlock(ctx, [loaded])
        bundle = load(ctx.settings.reread(keep_project=True), plugin).bundle or loaded.bundle
        rows = []
        for key, option in loaded.options.items():
            value = bundle.options.get(key, "")
            text = (
                "***" if value and key in bundle.secret else json.dumps(value, ensure_ascii=False)
            )
            rows.append((key, text, str(option.get("description") or option.get("title") or "")))
        return rows


def _changed(name: str, key: str, value: Any, old: Any) -> dict[str, Any] | None:
    configs = dict(table(old))
    own = table(configs.pop(name, None))
    options = {k: v for k, v in {**table(own.get("options")), key: value}.items() if v is not None}
    if own := {k: v for k, v in {**own, "options": options}.items() if v}:
        configs[name] = own
    return configs or None


def _parse(
    plugin: Installed, options: Mapping[str, Mapping[str, Any]], pair: str
) -> tuple[str, Any]:
    key, equals, text = pair.partition("=")
    if not equals or key not in options:
        problem = _("{text} is not KEY=VALUE for an option of {name}. It has: {keys}")
        keys = ", ".join(options) or "-"
        raise DeepCodeError(problem.format(text=key, name=plugin.name, keys=keys))
    if text and options[key].get("multiple"):
        return key, [_value(key, options[key], word.strip()) for word in text.split(",")]
    return key, _value(key, options[key], text) if text else None


def _value(key: str, option: Mapping[str, Any], text: str) -> Any:
    kind, choices = option.get("type"), option.get("options")
    if kind in ("file", "directory"):
        return os.path.abspath(os.path.expanduser(text))
    if kind == "number":
        return _number(key, option, text)
    choices = ["true", "false"] if kind == "boolean" else choices
    if isinstance(choices, list) and text not in choices:
        problem = _("{key} must be one of {choices}.")
        raise DeepCodeError(problem.format(key=key, choices=", ".join(map(str, choices))))
    return text == "true" if kind == "boolean" else text


def _number(key: str, option: Mapping[str, Any], text: str) -> float:
    low, high = option.get("min", -math.inf), option.get("max", math.inf)
    try:
        if math.isfinite(number := float(text)) and low <= number <= high:
            return int(number) if number.is_integer() else number
    except (ValueError, TypeError):
        pass
    problem = _("{key} must be a number from {low} to {high}.")
    raise DeepCodeError(problem.format(key=key, low=low, high=high))
