"""Tells `deepcode doctor` which model is chosen, and by what."""

from collections.abc import Sequence

from deepcode_sdk import Context, DeepCodeError, Provider
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)


async def run(ctx: Context) -> Sequence[Finding]:
    source = next((layer.name for _value, layer in reversed(ctx.settings.sources("model"))), "")
    try:
        provider, model, effort = ctx.get(Models).choose()
    except DeepCodeError as error:
        return [Finding("error", str(error), source=source)]
    if model not in ctx.registry.all(Provider)[provider].models:
        text = _(
            "{model} is not in the catalogue, so its limits are a guess and its price unknown."
        )
        fix = _("Check its spelling, or describe it in the settings.")
        return [Finding("warning", text.format(model=model.id), fix, source)]
    text = _("{model} from {provider}, effort {effort}")
    return [
        Finding("ok", text.format(model=model.id, provider=provider, effort=effort), "", source)
    ]
