"""Tells an editor how its user gets a key."""

from acp import RequestError
from acp.schema import ClientCapabilities
from deepcode_builtin.acp.client import Json
from deepcode_sdk import Context
from deepcode_sdk.credentials import KEYS_PAGE, Credentials
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)


def advice() -> str:
    text = _("Run `deepcode setup` in a terminal, then try again. Keys are made at {page}")
    return text.format(page=KEYS_PAGE)


def method(can: ClientCapabilities) -> Json:
    """An editor with a terminal of its own runs the set-up there."""
    terminal = {"type": "terminal", "args": ["--setup"]} if can.auth and can.auth.terminal else {}
    return {"id": "setup", "name": _("Enter an API key"), "description": advice(), **terminal}


def required(problem: str) -> RequestError:
    return RequestError(-32000, problem if "deepcode setup" in problem else f"{problem} {advice()}")


async def check(ctx: Context) -> None:
    if ctx.get(Models).choose().provider == "deepseek" and not await ctx.get(Credentials).key():
        raise required(_("There is no API key."))
