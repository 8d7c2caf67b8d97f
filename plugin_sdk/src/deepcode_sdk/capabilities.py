"""What an installed plugin may ask for. It is read from its metadata, so none of its code runs.

    [project.entry-points."deepcode.capabilities"]
    "read:project" = "deepcode_plugin_weather"
    "network:api.example.com" = "deepcode_plugin_weather"

Only the names count. The format of entry points needs a value, so give the plugin's module.
"""

import re

from deepcode_kernel.errors import DeepCodeError
from deepcode_sdk.i18n import translator

__all__ = ["GROUP", "describe"]

_ = translator(__file__)
GROUP = "deepcode.capabilities"
_PATH = r"project|~?/[^\0\n]*"
_SUBJECTS = {"read": _PATH, "write": _PATH, "network": r"[\w.*-]+(:\d+)?", "env": r"[A-Za-z_]\w*"}


def describe(capability: str) -> str:
    """What granting it lets the plugin do. One that does not exist raises `DeepCodeError`."""
    powers = {
        "conversation": _("see and change the conversation"),
        "calls": _("see, change and block the calls of other tools"),
        "tools": _("use the other tools, as far as your permission rules let the model"),
        "model": _("send requests to the model, at your cost"),
    }
    if capability in powers:
        return powers[capability]
    kind, _colon, subject = capability.partition(":")
    if kind not in _SUBJECTS or not re.fullmatch(_SUBJECTS[kind], subject):
        known = "read:project, write:project, read:PATH, write:PATH, network:HOST, env:NAME"
        known = ", ".join([known, *powers])
        problem = _("{capability} is not a capability. There are: {known}.")
        raise DeepCodeError(problem.format(capability=capability, known=known))
    texts = {
        "read": _("read {subject}"),
        "write": _("read and change {subject}"),
        "network": _("connect to {subject}"),
        "env": _("see the variable {subject}"),
    }
    return texts[kind].format(subject=_("the project") if subject == "project" else subject)
