"""Reads and checks the `providers` setting."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, NamedTuple

from deepcode_sdk import DeepCodeError, Model, Settings, Usage, catalogue

DEFAULT_WINDOW = 131_072
_OF_MODELS = ("contextWindow", "maxOutput", "images", "prices")
_OWN = ("name", "kind", "baseURL", "apiKeyEnv", "models", "default", "thinking", "headers", "body")
_KEYS = {key.lower(): key for key in (*_OWN, *_OF_MODELS, "aliases")}
_STYLES = ("deepseek", "effort", "none")


class Entry(NamedTuple):
    """One provider. The first of its `models` is its default."""

    name: str
    where: str
    base_url: str
    key_variable: str
    models: Mapping[str, Mapping[str, Any]]
    thinking: str
    headers: Mapping[str, str]
    body: Mapping[str, Any]

    def declared(self) -> tuple[Model, ...]:
        return tuple(catalogue.model(n, facts, DEFAULT_WINDOW) for n, facts in self.models.items())

    def has_prices(self) -> bool:
        return any(facts.get("prices") for facts in self.models.values())

    def price(self, settings: Settings, model: str, usage: Usage) -> Usage:
        return catalogue.priced(self.models.get(model, {}), usage)

    def style(self, model: str) -> str:
        """How a model is told its effort."""
        return self.thinking or ("deepseek" if "deepseek" in model.lower() else "none")


def read(settings: Settings) -> dict[str, Entry]:
    """The providers by name. Of two with one name, the one from the stronger layer counts."""
    entries = (
        _entry(item, f"{layer.name}: providers[{index}]")
        for items, layer in settings.sources("providers")
        for index, item in enumerate(items)
    )
    return {entry.name: entry for entry in entries}


def _entry(item: object, where: str) -> Entry:
    fields = _fields(item, where)

    def text(key: str, pattern: str, what: str, default: str = "") -> str:
        value = fields.get(key, default)
        if not (isinstance(value, str) and re.fullmatch(pattern, value.strip(), re.ASCII)):
            raise DeepCodeError(f"{where}.{key} must be {what}.")
        return value.strip()

    name = text("name", r"[^\s:]+", "a name without spaces or colons")
    text("kind", "openai", "openai", "openai")
    url = text("baseURL", r"https?://\S+", "an address such as http://localhost:11434/v1")
    variable = text("apiKeyEnv", r"\w*", "the name of a variable, and not the key itself")
    thinking = text("thinking", "|".join((*_STYLES, "")), f"one of {', '.join(_STYLES)}")
    headers, body = fields.get("headers", {}), fields.get("body", {})
    if not isinstance(headers, dict) or not all(map(_is_header, headers.items())):
        raise DeepCodeError(f"{where}.headers must be an object of one-line ASCII strings.")
    if not isinstance(body, dict) or body.keys() & {"model", "messages", "tools", "stream"}:
        raise DeepCodeError(
            f"{where}.body must be an object without model, messages, tools or stream."
        )
    return Entry(name, where, url, variable, _models(fields, where), thinking, headers, body)


def _models(fields: Mapping[str, Any], where: str) -> dict[str, Mapping[str, Any]]:
    shared = catalogue.checked({key: fields[key] for key in _OF_MODELS if key in fields}, where)
    listed, default = fields.get("models"), fields.get("default")
    if isinstance(listed, list) and all(isinstance(name, str) for name in listed):
        listed = {name: {} for name in listed}
    if not (listed and isinstance(listed, dict) and all(map(str.strip, listed))):
        raise DeepCodeError(f"{where}.models must be a list of model ids, or an object by id.")
    if default not in (None, *listed):
        raise DeepCodeError(f"{where}.default must be one of its models.")
    models = {}
    for name in sorted(listed, key=lambda name: name != default):
        place = f"{where}.models.{name}"
        own = catalogue.checked(_fields(listed[name], place), place)
        models[name] = catalogue.overlaid(shared, own)
    return models


def _fields(item: object, where: str) -> dict[str, Any]:
    """An object with its keys in one spelling: TOML files tend to say `base_url`."""
    if not isinstance(item, dict):
        raise DeepCodeError(f"{where} must be an object, {{…}}.")
    fields = {}
    for key, value in item.items():
        plain = re.sub("[_-]", "", key).lower()
        if plain not in _KEYS:
            similar = get_close_matches(plain, _KEYS, 1)
            hint = f" Did you mean {_KEYS[similar[0]]}?" if similar else ""
            raise DeepCodeError(f"{where}.{key} is not known.{hint}")
        fields[_KEYS[plain]] = value
    return fields


def _is_header(header: tuple[str, object]) -> bool:
    name, value = header
    return isinstance(value, str) and bool(re.fullmatch(r"[!-9;-~]+:[ -~]*", f"{name}:{value}"))
