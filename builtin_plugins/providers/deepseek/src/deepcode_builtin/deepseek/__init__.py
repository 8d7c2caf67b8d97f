"""The DeepSeek API: its models, its prices, and the client that streams from it."""

from deepcode_sdk import Context, Needs, Provider, Service, Setting, Settings, hookimpl, lazy
from deepcode_sdk.credentials import Account, Credentials
from deepcode_sdk.doctor import Check
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Tariff

_ = translator(__file__)
NAME = "deepseek"
URL_VARIABLES = ("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE")


@hookimpl
def deepcode_providers(settings: Settings) -> list[Provider]:
    from deepcode_builtin.deepseek.catalogue import models

    own = Provider(NAME, models(settings), lazy("deepcode_builtin.deepseek.client:Client"))
    return [] if _is_replaced(settings) else [own]


@hookimpl
def deepcode_session_start(ctx: Context) -> None:
    if ctx.settings["models"]:
        deepcode_providers(ctx.settings)  # a wrong entry stops the run, with its own message


@hookimpl
def deepcode_services() -> list[Service | Needs]:
    account = Service(Account, lazy("deepcode_builtin.deepseek.account:DeepSeekAccount"))
    return [account, Needs(Credentials)]


@hookimpl
def deepcode_contributions(settings: Settings) -> list[Tariff | Check]:
    if _is_replaced(settings):
        return []
    return [
        Tariff(NAME, lazy(f"{__name__}.catalogue:price"), lazy(f"{__name__}.catalogue:is_peak")),
        Check("account", _("DeepSeek account"), lazy("deepcode_builtin.deepseek.account:check")),
    ]


@hookimpl
def deepcode_settings() -> list[Setting]:
    return [
        Setting("baseURL", str, "https://api.deepseek.com", "The API's address.", URL_VARIABLES),
        Setting("models", dict, {}, "Limits and prices by model id, over DeepSeek's catalogue."),
        Setting("markToolErrors", bool, False, "Send is_error with results, for a metering proxy."),
    ]


def _is_replaced(settings: Settings) -> bool:
    """An entry of `providers` that has this provider's name takes its place."""
    entries = settings["providers"] or ()
    return any(isinstance(entry, dict) and entry.get("name") == NAME for entry in entries)
