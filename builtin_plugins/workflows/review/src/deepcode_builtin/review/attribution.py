"""Tells the model how to sign its commits and pull requests."""

from collections.abc import Mapping

from deepcode_sdk import Context
from deepcode_sdk.i18n import translator

_ = translator(__file__)
CREDIT = "Generated with DeepCode"
# Git needs an address here. This top-level domain is reserved, so it can be nobody's.
TRAILER = "Co-Authored-By: DeepCode <noreply@deepcode.invalid>"
_PLACES = {"commit": "commit message", "pr": "pull request description"}


def instructions(ctx: Context) -> str:
    given = ctx.settings["attribution"]
    credit = CREDIT if given is True else ""
    trailer = TRAILER if ctx.settings["includeCoAuthoredBy"] else ""
    texts = {"commit": f"{credit}\n\n{trailer}", "pr": credit}
    for key in _PLACES if isinstance(given, Mapping) else ():
        if isinstance(own := given.get(key), str):
            texts[key] = own
        elif own is not None:
            problem = _("attribution.{key} must be a string, and is ignored.")
            ctx.notify(problem.format(key=key), "warning")
    return "\n\n".join(
        f"End each {_PLACES[key]} that you write with a blank line and:\n{text.strip()}"
        for key, text in texts.items()
        if text.strip()
    )
