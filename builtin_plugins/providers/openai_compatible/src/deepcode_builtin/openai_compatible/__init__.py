"""Serves the `providers` list: relays, vLLM, llama.cpp, Ollama and all else that speaks Chat
Completions."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from deepcode_sdk import Context, Provider, Setting, Settings, hookimpl, lazy
from deepcode_sdk.credentials import SecretVariable
from deepcode_sdk.models import Tariff

if TYPE_CHECKING:
    from deepcode_builtin.openai_compatible.entries import Entry


@hookimpl
def deepcode_settings() -> list[Setting]:
    about = "Other services that speak OpenAI's Chat Completions."
    return [Setting("providers", list, [], about, accumulate=True)]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    """A wrong entry stops the run: skipping it could send the work to another provider."""
    _entries(ctx.settings)


@hookimpl
def deepcode_providers(settings: Settings) -> list[Provider]:
    client = lazy("deepcode_builtin.openai_compatible.client:Client")
    return [Provider(e.name, e.declared(), partial(client, e.name)) for e in _entries(settings)]


@hookimpl
def deepcode_contributions(settings: Settings) -> list[Tariff | SecretVariable]:
    entries = _entries(settings)
    variables = dict.fromkeys(entry.key_variable for entry in entries if entry.key_variable)
    tariffs = (Tariff(entry.name, entry.price) for entry in entries if entry.has_prices())
    return [*tariffs, *map(SecretVariable, variables)]


def _entries(settings: Settings) -> Sequence["Entry"]:
    if not settings["providers"]:
        return []
    from deepcode_builtin.openai_compatible.entries import read

    return list(read(settings).values())
