"""Asks the plugins whether they could work with some settings, before those are put to use."""

import re

from deepcode_sdk import App, DeepCodeError, Mode, Provider, Settings
from deepcode_sdk.i18n import translator
from deepcode_sdk.permissions import MODE, Permissions
from deepcode_sdk.protocol import Notice

_ = translator(__file__)
_FRAMING = re.compile(r"^Plugin \S+ failed in \w+: | To turn it off: .*|this session: ")


def vet(app: App, old: Settings, new: Settings) -> None:
    """Raise for a mistake that `new` has and `old` has not."""
    known = _mistakes(app, old)
    if found := next((text for text in _mistakes(app, new) if text not in known), None):
        raise DeepCodeError(_FRAMING.sub("", found))


async def vet_rules(app: App, old: Settings, new: Settings) -> None:
    """A session only warns of a malformed rule, and a command line has no session to do that."""
    known = await _rule_warnings(app, old)
    if found := next((t for t in await _rule_warnings(app, new) if t not in known), None):
        raise DeepCodeError(_("Not saved, as {reason}").format(reason=_FRAMING.sub("", found)))


def _mistakes(app: App, settings: Settings) -> list[str]:
    start, registry = len(app.warnings), app.registry(settings)
    registry.all(Provider)  # were one to drop out, its work would go to another service
    mistakes = [*settings.errors, *app.warnings[start:]]
    if settings[MODE] and not registry.find(Mode, settings[MODE]):
        known = ", ".join(registry.all(Mode))
        mistakes.append(_("{key} must be one of {choices}.").format(key=MODE, choices=known))
    del app.warnings[start:]
    return mistakes


async def _rule_warnings(app: App, settings: Settings) -> list[str]:
    warnings: list[str] = []
    async with app.context(settings) as ctx:
        ctx.listen(lambda event: warnings.append(event.text) if isinstance(event, Notice) else None)
        if permissions := ctx.find(Permissions):
            permissions.folders()
    return warnings
