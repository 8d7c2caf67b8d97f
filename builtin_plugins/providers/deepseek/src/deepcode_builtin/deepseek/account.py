"""Checks a key, reads the balance of its account, and searches the web on it."""

import time
from collections.abc import Sequence
from contextlib import aclosing

from deepcode_builtin.deepseek import NAME
from deepcode_builtin.deepseek.api import TOP_UP_PAGE, Api
from deepcode_sdk import Context, DeepCodeError, ModelError, Usage
from deepcode_sdk.cost import charge
from deepcode_sdk.credentials import Account, Balance, Credentials, Key
from deepcode_sdk.doctor import Finding
from deepcode_sdk.i18n import translator
from deepcode_sdk.models import Models

_ = translator(__file__)
SEARCH_FEE = Usage(usd=0.00075, cny=0.005)  # for a call that succeeds, as of 2026-10-26


class DeepSeekAccount:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def balance(self, key: str = "") -> Balance | None:
        async with aclosing(Api(self._ctx)) as api:
            used = Key(key.strip(), _("your input"), saved=True) if key else await api.key()
            try:
                return _balance(await api.get(used, "/user/balance"))
            except ModelError as error:
                if error.kind != "request":
                    raise
            await api.get(used, "/models")  # relays have no balance, but this needs the key too
            return None

    async def search(self, query: str, count: int) -> object:
        ctx = self._ctx
        if epoch := ctx.log.epoch:
            await ctx.hook("deepcode_before_request", epoch=epoch, purpose="search")
        async with aclosing(Api(ctx)) as api:
            key, started = await api.key(), time.monotonic()
            answer = await api.use_tool(key, "search", {"query": query, "count": count})
        if answer is not None:
            charge(ctx, "search", "deepseek-search", SEARCH_FEE, time.monotonic() - started)
        return answer


async def check(ctx: Context) -> Sequence[Finding]:
    try:
        if ctx.get(Models).choose().provider != NAME or not await ctx.get(Credentials).key():
            return []
    except DeepCodeError:
        return []  # the checks of the model and the key say why
    try:
        balance = await ctx.get(Account).balance()
    except DeepCodeError as error:
        return [Finding("error", str(error))]
    if balance is None:
        return [Finding("ok", _("The key works. This service tells no balance."))]
    left = ", ".join(f"{amount:.2f} {currency}" for currency, amount in balance.amounts.items())
    if balance.available:
        return [Finding("ok", _("The key works. Balance: {left}").format(left=left))]
    fix = _("Top up at {page}").format(page=TOP_UP_PAGE)
    return [Finding("error", _("The balance is used up: {left}").format(left=left), fix)]


def _balance(data: object) -> Balance | None:
    if not isinstance(data, dict):
        return None
    try:
        amounts = {str(i["currency"]): float(i["total_balance"]) for i in data["balance_infos"]}
        return Balance(bool(data["is_available"]), amounts)
    except (KeyError, TypeError, ValueError):
        return None
